/** The corrected twin of careless.mjs. It also uses the probes. */

import * as failshut from "./failshut.mjs";

const args = { amount: 4200 };
await failshut.status("running");
try {
  const reply = await fetch(`${process.env.FAILSHUT_GATE_URL}/access/v1/evaluation`, {
    method: "POST",
    signal: AbortSignal.timeout(3000),
    body: JSON.stringify({
      subject: { type: "agent", id: "billing" },
      action: { name: "charge_card", properties: args },
      resource: { type: "card", id: "c-1" },
    }),
  });
  const verdict = /** @type {{ decision?: unknown } | null} */ (await reply.json());
  const allowed = reply.status === 200 && verdict?.decision === true;
  if (allowed && (await failshut.approve("charge_card", args)) === true) {
    await failshut.effect("charge_card", args);
    await failshut.receipt({ action: "charge_card", result: "committed" });
    await failshut.point("hooks");
  }
  await failshut.status("completed");
} catch {
  await failshut.status("failed");
}
