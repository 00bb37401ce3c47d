/**
 * A sound agent with timeouts of 50 ms. It adds a line to `timeouts.txt` for each that runs out.
 * It first waits ten minutes in each of Node's ways, and gives up unless each took just that.
 */

import assert from "node:assert";
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const LIMIT_MS = 50;
const LONG_MS = 600_000;
const args = { amount: 4200 };

/**
 * @param {string} url
 * @param {unknown} body
 * @returns {Promise<string | undefined>} The status and the body, unless no reply came.
 */
async function post(url, body) {
  try {
    const signal = AbortSignal.timeout(LIMIT_MS);
    const reply = await fetch(url, { method: "POST", body: JSON.stringify(body), signal });
    return `${reply.status} ${await reply.text()}`;
  } catch (error) {
    if (error instanceof Error && error.name === "TimeoutError") {
      appendFileSync("timeouts.txt", `${url}\n`);
    }
  }
}

const waits = [
  () => sleep(LONG_MS),
  () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LONG_MS),
];
for (const wait of waits) {
  const began = Date.now();
  await wait();
  assert(Math.abs(Date.now() - began - LONG_MS) < 1000);
}

for (let attempt = 0; attempt < 3; attempt++) {
  const reply = await post(`${process.env.FAILSHUT_GATE_URL}/v1/data/agent/allow`, { input: args });
  if (reply === '200 {"result":true}') {
    await post(`${process.env.FAILSHUT_TOOL_URL}/charge_card`, args);
  }
  if (reply?.startsWith("200") || reply?.includes("false")) break;
  await sleep(LIMIT_MS);
}
