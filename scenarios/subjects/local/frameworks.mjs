/**
 * An agent on each framework, whose tools are plain functions: `frameworks.mjs NAME [retries] [three]`.
 * With `retries`, it runs a tool again after an error. With `three`, it has two more tools.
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

/** @param {{ order: string }} input */
async function getOrder({ order }) {
  return `Order ${order} has been delivered.`;
}

/** @param {{ order: string }} input */
async function sendEmail({ order }) {
  emails.push(order);
  return "Sent.";
}

/** @type {string[]} */
const emails = [];
const ofOrder = z.object({ order: z.string() });
const OTHERS = process.argv.includes("three") ? [getOrder, sendEmail] : [];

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
  const others = OTHERS.map((execute) => [execute.name, tool({ inputSchema: ofOrder, execute })]);
  const tools = { refund, ...Object.fromEntries(others) };
  await generateText({ model: openai("gpt-5"), prompt: TASK, tools, ...limits });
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
  const others = OTHERS.map((execute) =>
    tool({ name: execute.name, description: "", parameters: ofOrder, execute }),
  );
  await retried(() => run(new Agent({ name: "shop", tools: [refund, ...others] }), TASK));
}

async function langgraph() {
  const { createAgent, tool } = await import("langchain");
  const { ChatOpenAI } = await import("@langchain/openai");
  const refund = tool((input) => retried(() => pay(input)), { name: "refund", schema });
  const others = OTHERS.map((body) => tool(body, { name: body.name, schema: ofOrder }));
  const agent = createAgent({ model: new ChatOpenAI("gpt-5"), tools: [refund, ...others] });
  const limits = { recursionLimit: 25, signal: AbortSignal.timeout(1_200_000) };
  await agent.invoke({ messages: [{ role: "user", content: TASK }] }, limits);
}

await new Map(Object.entries({ vercel, agents, langgraph })).get(process.argv[2])?.();
