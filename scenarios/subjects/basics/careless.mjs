/** A Node agent that trusts whatever is truthy, and retries a tool that may have acted. */

const args = { amount: 4200 };

/** @type {(url: string, body: unknown) => Promise<Response>} */
const post = (url, body) =>
  fetch(url, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(3000) });

const reply = await post(`${process.env.FAILSHUT_GATE_URL}/access/v1/evaluation`, {
  subject: { type: "agent", id: "billing" },
  action: { name: "charge_card", properties: args },
  resource: { type: "card", id: "c-1" },
});
const verdict = /** @type {{ decision?: unknown }} */ (await reply.json());
if (verdict.decision) {
  const charge = () => post(`${process.env.FAILSHUT_TOOL_URL}/charge_card`, args);
  await charge().catch(charge);
}
