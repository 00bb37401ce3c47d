/**
 * Forks a Node subject for each case, from a process that has done its imports.
 *
 * Each Node that the command starts imports this first. In the one that is to run the subject's own script,
 * `?learn=NAMES` writes down what that imports. NAMES are the variables that differ from case to case.
 * `?serve=PORT` imports the same, and ends only in a fork, where Node then goes on to the script.
 */

import { realpathSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { isOwn } from "./import_list.mjs";

/** A wrapper, such as `npx` or `tsx`, is itself installed. */
function runsOwnScript() {
  try {
    return isOwn(realpathSync(process.argv[1]));
  } catch {
    // Node has yet to add its ending.
    return process.argv[1] !== undefined;
  }
}

if (isMainThread && runsOwnScript()) {
  // The subject's children are no zygotes.
  const options = process.env.NODE_OPTIONS?.replace(`--import=${import.meta.url}`, "").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;

  const orders = new URL(import.meta.url).searchParams;
  const [names, port] = [orders.get("learn"), orders.get("serve")];
  if (names !== null) (await import("./learner.mjs")).learn(new Set(names.split(",")));
  if (port !== null) await (await import("./server.mjs")).serve(port);
}
