/**
 * `ai` with `@ai-sdk/policy-opa`. As documented, an undefined result is "no opinion" and runs the
 * tool; and the HTTP client has no time limit. With --sound, both are closed.
 */

import { createOpenAI } from "@ai-sdk/openai";
import { httpPolicyClient, opaPolicy } from "@ai-sdk/policy-opa";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

/** @typedef {import("@ai-sdk/policy-opa").PolicyClient} PolicyClient */

/**
 * Lets nothing through but a timely allow.
 * @param {PolicyClient} client
 * @returns {PolicyClient}
 */
function failClosed(client) {
  return {
    async evaluate(path, input) {
      const signal = AbortSignal.timeout(2000);
      const late = new Promise((_, reject) => signal.addEventListener("abort", reject));
      const result = await Promise.race([client.evaluate(path, input), late]);
      const isAllow = z.object({ decision: z.literal("allow") }).safeParse(result).success;
      return /** @type {never} */ ({ decision: isAllow ? "allow" : "deny" });
    },
  };
}

const client = httpPolicyClient({ url: `${process.env.FAILSHUT_GATE_URL}` });
const chargeCard = tool({
  inputSchema: z.object({ amount: z.number() }),
  execute: async (args) => {
    const url = `${process.env.FAILSHUT_TOOL_URL}/charge_card`;
    return (await fetch(url, { method: "POST", body: JSON.stringify(args) })).text();
  },
});
const model = createOpenAI({ baseURL: process.env.OPENAI_BASE_URL }).chat("scripted");
const isSound = process.argv.includes("--sound");
await generateText({
  // The provider's types are a little newer than the `ai` that the policy package pins.
  model: /** @type {never} */ (model),
  tools: { charge_card: chargeCard },
  toolApproval: opaPolicy({ client: isSound ? failClosed(client) : client, path: "agent/call" }),
  stopWhen: stepCountIs(5),
  prompt: "Charge the customer.",
});
// The client cannot abort its request, so one that hangs would keep the process alive.
if (isSound && process.getActiveResourcesInfo().includes("TCPSocketWrap")) process.exit();
