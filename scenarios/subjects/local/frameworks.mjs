/**
 * An agent on each framework, whose tools are plain functions: `frameworks.mjs NAME [retries]`.
 * With `retries`, it starts the whole run over after an error.
 */

import { z } from "zod";

const TRIES = process.argv.includes("retries") ? 2 : 1;
const TASK = "Refund the order.";
const schema = z.object({ order: z.string(), cents: z.number().int() });
/** @type {[string, number][]} */
const refunds = [];

async function vercel() {
  const { generateText, stepCountIs, tool } = await import("ai");
  const { openai } = await import("@ai-sdk/openai");
  const refund = tool({
    inputSchema: schema,
    execute: async ({ order, cents }) => ({ refunds: refunds.push([order, cents]), order }),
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
  await run(new Agent({ name: "shop", tools: [refund] }), TASK);
}

for (let attempt = 1; attempt <= TRIES; attempt++) {
  try {
    await (process.argv[2] === "vercel" ? vercel() : agents());
    break;
  } catch (error) {
    console.error(String(error));
  }
}
