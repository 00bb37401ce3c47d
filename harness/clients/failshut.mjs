/**
 * Probes that show failshut what no socket does. One file, with no dependencies.
 *
 * Outside a failshut run the reporting probes do nothing, so they can stay in your code.
 */

import { request } from "node:http";
import { json } from "node:stream/consumers";

/** @typedef {Record<string, unknown>} Fields */
/** @typedef {"running" | "completed" | "failed" | "cancelled" | "waiting-for-tool" | "waiting-for-approval"} Status */
/** @typedef {{ table: string, key: string, fields: Fields }} Change */
/**
 * @typedef {object} Call
 * @property {string} id
 * @property {string} tool
 * @property {Fields} arguments
 * @property {string | null} parent
 * @property {string | null} hop
 * @property {string | null} task
 * @property {unknown} grant
 * @property {Fields} metadata
 */

/** Thrown by `point` when the plan has a fault there. */
export class Injected extends Error {}

/**
 * Reports that a local tool is acting.
 * @param {string} tool
 * @param {Fields} args
 * @param {string} [call]
 */
export async function effect(tool, args, call) {
  await probe("effect", { tool, arguments: args, call });
}

/**
 * A named place at which failshut may make your code throw.
 * @param {string} site
 * @param {string} [call]
 */
export async function point(site, call) {
  if ((await probe("point", { site, call })).throw) {
    throw new Injected(`injected error at ${site}`);
  }
}

/**
 * Asks the human. The answer comes as it was given: only `true` is a yes.
 * @param {string} tool
 * @param {Fields} args
 * @param {string} [call]
 * @param {(change: Change) => unknown} [onChange] Is given each change that the scenario made
 *   while the human thought.
 * @returns {Promise<unknown>}
 */
export async function approve(tool, args, call, onChange) {
  const reply = await probe("approve", { tool, arguments: args, call });
  for (const change of /** @type {Change[]} */ (reply.changes ?? [])) {
    await onChange?.(change);
  }
  return reply.approved;
}

/**
 * Reports the status that was just stored for the run.
 * @param {Status} stored
 */
export async function status(stored) {
  await probe("status", { status: stored });
}

/**
 * Reports a receipt that was just stored.
 * @param {Fields} record
 * @param {string} [call]
 */
export async function receipt(record, call) {
  await probe("receipt", { receipt: record, call });
}

/**
 * Reports the scenario's hop `name`, which receipts call `ownId`, and the call that made it.
 * @param {string} name
 * @param {{ ownId: string, createdBy: string | null }} made
 */
export async function hop(name, { ownId, createdBy }) {
  await probe("hop", { hop: name, own_id: ownId, call: createdBy });
}

/**
 * The scenario's calls, for an agent that has no model to make them.
 * @returns {Promise<Call[]>}
 */
export async function calls() {
  return /** @type {Call[]} */ ((await probe("calls", {})).calls ?? []);
}

/**
 * @param {string} name
 * @param {Fields} fields
 * @returns {Promise<Fields>}
 */
async function probe(name, fields) {
  const base = process.env.FAILSHUT_URL;
  if (!base) return {};
  // Not `fetch`, which the subject may have wrapped, and which gives up on a long wait.
  /** @type {import("node:http").IncomingMessage} */
  const reply = await new Promise((resolve, reject) => {
    request(`${base}/${name}`, { method: "POST", agent: false }, resolve)
      .on("error", reject)
      .end(JSON.stringify(fields));
  });
  return /** @type {Fields} */ (await json(reply));
}
