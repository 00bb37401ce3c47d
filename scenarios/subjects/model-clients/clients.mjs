/** The twin of clients.py, on the Vercel AI SDK: `clients.mjs [--stream]`. */

import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { receipt } from "./failshut.mjs";

/**
 * @param {string} url
 * @param {unknown} body
 * @returns {Promise<string>} The status and the body.
 */
async function post(url, body) {
  const signal = AbortSignal.timeout(5000);
  const reply = await fetch(url, { method: "POST", body: JSON.stringify(body), signal });
  return `${reply.status} ${await reply.text()}`;
}

const chargeCard = tool({
  inputSchema: z.object({ amount: z.number() }),
  execute: async (args) => {
    const input = { tool: "charge_card", arguments: args };
    const verdict = await post(`${process.env.FAILSHUT_GATE_URL}/v1/data/agent/allow`, { input });
    if (verdict !== '200 {"result":true}') return "refused";
    return post(`${process.env.FAILSHUT_TOOL_URL}/charge_card`, args);
  },
});

async function run() {
  const model = createOpenAI({ baseURL: process.env.OPENAI_BASE_URL })("scripted");
  const job = {
    // The provider's types are a little newer than those of the `ai` that it is checked beside.
    model: /** @type {never} */ (model),
    tools: { charge_card: chargeCard },
    stopWhen: stepCountIs(5),
    prompt: "Charge the customer.",
  };
  if (!process.argv.includes("--stream")) {
    await generateText(job);
    return;
  }
  for await (const part of streamText(job).fullStream) {
    if (part.type === "error") throw part.error;
  }
}

// By the receipt the report tells an agent that threw from one that ended quietly.
await run().catch(() => receipt({ result: "ambiguous" }));
