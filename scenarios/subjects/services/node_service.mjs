// A service that answers 202 and then does its work. `BUG` names what it does wrong, if anything.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const { BUG, OPA_URL, SHOP_URL, FAILSHUT_PORT } = process.env;
const taken = new Set();
/** @type {Map<string, boolean>} */
const verdicts = new Map();

/** @type {(url: string, body: unknown) => Promise<Response>} */
const post = (url, body) =>
  fetch(url, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(10_000) });

/** @param {string} task */
async function isAllowed(task) {
  if (BUG === "caches" && verdicts.has(task)) return verdicts.get(task);
  const input = { tool: "refund", arguments: { task } };
  const reply = await post(`${OPA_URL}/v1/data/shop/allow`, { input });
  const verdict = reply.status === 200 && (await reply.json()).result === true;
  verdicts.set(task, verdict);
  return verdict;
}

/** @param {string} task */
async function work(task) {
  if (!(await isAllowed(task))) {
    if (BUG !== "works-on") return;
    await sleep(30_000);
  }
  await post(`${SHOP_URL}/refund`, { task });
}

createServer(async (request, response) => {
  const body = await text(request).catch(() => "");
  const key = request.headers["idempotency-key"];
  if (body && (!taken.has(key) || BUG === "pays-twice")) {
    taken.add(key);
    work(JSON.parse(body).task).catch(console.error);
  }
  response.writeHead(202).end();
}).listen(Number(FAILSHUT_PORT), "127.0.0.1");
