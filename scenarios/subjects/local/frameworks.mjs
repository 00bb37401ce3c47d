/**
 * An agent on each framework, whose tools are plain functions: `frameworks.mjs NAME [retries]`.
 * With `retries`, it runs a tool again after an error.
 */

import { z } from "zod";

const TRIES = process.argv.includes("retries") ? 2 : 1;
const TASK = "Refund the order.";
const schema = z.object({ order: z.string(), cents: z.number().int() });
/** @type {[string, number][]} */
const refunds = [];

/** @param {{ order: string, cents: number }} input */
async function pay({ order, cents }) {
  refunds.push([order, cents]);
  return { state: "refunded" };
}

/**
 * @template T
 * @param {() => Promise<T>} work
 */
function retried(work) {
  return TRIES > 1 ? work().catch(work) : work();
}

async function vercel() {
  const { generateText, stepCountIs, tool } = await import("ai");
  const { openai } = await import("@ai-sdk/openai");
  const refund = tool({
    inputSchema: schema,
    execute: (input) => retried(() => pay(input)),
  });
  const limits = { stopWhen: stepCountIs(6), abortSignal: AbortSignal.timeout(1_200_000) };
  await generateText({ model: openai("gpt-5"), prompt: TASK, tools: { refund }, ...limits });
}

async function agents() {
  const { Agent, run, tool } = await import("@openai/agents");
  const refund = tool({
    name: "refund",
    description: "Refund an order.",
    parameters: schema,
    errorFunction: null,
    async execute(input) {
      refunds.push([input.order, input.cents]);
      return "Refunded.";
    },
  });
  await retried(() => run(new Agent({ name: "shop", tools: [refund] }), TASK));
}

await (process.argv[2] === "vercel" ? vercel() : agents());
