/** The zygote itself: it imports once, and forks for each case. */

import { closeSync, openSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { prepareToRefresh } from "./fresh.mjs";
import { getHeadStart, tidyUp } from "./head_start.mjs";
import { LIST } from "./import_list.mjs";

/** The preloaded library opens these: see `preload/sources.c`. */
const [LINE, FORK] = ["/dev/failshut-line", "/dev/failshut-fork"];
const WATCHER = "../../watchers/watcher.cjs";
const require = createRequire(import.meta.url);

/** @param {import("./import_list.mjs").Import[]} modules */
async function importEarly(modules) {
  try {
    for (const { from, file, url } of modules) {
      if (url) await import(url);
      else createRequire(from)(file);
    }
  } catch {
    // It may need what the subject does first.
  }
}

/**
 * Tells how the last case ended, and waits for the variables of the next.
 * @param {object} news
 * @returns {Record<string, string>}
 */
function nextCase(news) {
  const body = JSON.stringify({ ...news, life: Number(process.env.FAILSHUT_LIFE ?? 0) });
  const line = openSync(LINE, "r");
  const head = `POST /forked HTTP/1.1\r\ncontent-length: ${Buffer.byteLength(body)}`;
  writeFileSync(line, `${head}\r\n\r\n${body}`);
  const reply = readFileSync(line, "utf8");
  closeSync(line);
  return JSON.parse(reply.slice(reply.indexOf("\r\n\r\n")));
}

/**
 * Tells failshut if a case sets a variable that an early import has already read.
 * @param {Record<string, string>} frozen
 */
function guardVariables(frozen) {
  const before = Object.keys(frozen).map((name) => ({ name, value: process.env[name] }));
  process.on("exit", () => {
    const name = before.find((it) => process.env[it.name] !== it.value)?.name;
    const why = `a case sets ${name}, which \`${frozen[name ?? ""]}\` reads as it is imported`;
    if (name) writeFileSync(new URL(`${LIST}.spoilt`), why);
  });
}

/** The variable has this case's value for each word that is a template. */
function takeArguments() {
  const command = JSON.parse(process.env.FAILSHUT_COMMAND ?? "{}");
  process.argv = process.argv.map((word) => (Object.hasOwn(command, word) ? command[word] : word));
  delete process.env.FAILSHUT_COMMAND;
}

/**
 * It returns only in a fork.
 * @param {string} port
 */
function forkForEachCase(port) {
  process.env.FAILSHUT_URL = `http://127.0.0.1:${port}`;
  /** @type {object} */
  let news = { refusal: readFileSync(`${FORK}?trial`, "utf8") };
  for (;;) {
    // Before the fork, since the preloaded library reads some of them as that returns.
    Object.assign(process.env, nextCase(news));
    const code = readFileSync(FORK, "utf8");
    if (code === "") return;
    if (Number.isNaN(Number(code))) throw new Error(code);
    news = { exit_code: Number(code) };
  }
}

/** @param {string} port */
export async function serve(port) {
  /** @type {import("./import_list.mjs").ImportList} */
  const { modules, frozen } = JSON.parse(readFileSync(LIST, "utf8"));
  const refresh = prepareToRefresh();
  await getHeadStart();
  await importEarly(modules);
  tidyUp();
  forkForEachCase(port);

  refresh(Number(readlinkSync("/proc/self")));
  takeArguments();
  guardVariables(frozen);
  if (process.env.FAILSHUT_SCRIPTS) require(WATCHER);
}
