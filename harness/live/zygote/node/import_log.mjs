/** Notes each import in a file, since Node runs `resolve` in a thread of its own. */

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { fileOf } from "./import_list.mjs";

const LOG = new URL("../imports.log", import.meta.url);

export function clearLog() {
  writeFileSync(LOG, "");
}

/** @param {import("./import_list.mjs").Import} made */
export function note(made) {
  appendFileSync(LOG, `${JSON.stringify(made)}\n`);
}

/** @returns {import("./import_list.mjs").Import[]} */
export function readLog() {
  const lines = readFileSync(LOG, "utf8").split("\n").filter(Boolean);
  return lines.map((line) => JSON.parse(line));
}

/** @type {import("node:module").ResolveHook} */
export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  // For an `--import`, Node gives the current folder.
  const from = context.parentURL?.endsWith("/") ? "" : fileOf(context.parentURL ?? "");
  if (!context.importAttributes?.type) note({ from, file: fileOf(found.url), url: found.url });
  return found;
}
