/**
 * Tells failshut when the function behind a tool is entered and left. `src/subject/watchers/` puts the
 * calls into that function, and `src/observers/functions.rs` is the other end.
 */

const fs = require("node:fs");

/** The preloaded library opens this as a connection to failshut, which Node can then wait on. */
const LINE = "/dev/failshut-line";
/** Stands for a value that has no form in JSON, or is past a limit. */
const OPAQUE = "\0";
const DEPTH_MAX = 8;
const VALUES_MAX = 600;
const REPORTS_MAX = 400;
/** Of one function, where all are wanted. `src/survey/call_path/functions.rs` has its twin. */
const VISITS_MAX = 50;

/**
 * @typedef {{ throw?: string, message?: string, sleep?: number, replace?: boolean, result?: unknown, inside?: Answer }} Answer
 * @typedef {{ place: object, body: object, isNamed: boolean, isAsync: boolean }} About
 * @typedef {{ error: string } | { result: unknown }} Outcome
 * @typedef {{ keys: string[], values: unknown[], is_for_all: boolean }} Search
 */

/** @type {{ search?: Search | null, tells_stacks?: boolean }} */
const { search, tells_stacks: tellsStacks } = JSON.parse(process.env.FAILSHUT_FUNCTIONS || "{}");
let count = 0;
/** @type {Map<string, number>} */
const visits = new Map();

/**
 * If failshut cannot be reached, the function goes on as it would have.
 * @param {object} message
 * @returns {Answer}
 */
function tell(message, observer = "function") {
  const body = JSON.stringify(message);
  const head = `POST /${observer} HTTP/1.1\r\nconnection: close\r\ncontent-length: ${Buffer.byteLength(body)}`;
  let line;
  try {
    line = fs.openSync(LINE, "r");
    fs.writeFileSync(line, `${head}\r\n\r\n${body}`);
    const reply = fs.readFileSync(line, "utf8");
    return JSON.parse(reply.slice(reply.indexOf("\r\n\r\n")));
  } catch {
    return {};
  } finally {
    if (line !== undefined) fs.closeSync(line);
  }
}

/**
 * The value as JSON. No getter is run.
 * @param {unknown} value
 * @returns {unknown}
 */
function plain(value, depth = DEPTH_MAX, budget = { left: VALUES_MAX }) {
  if (budget.left-- <= 0 || depth === 0) return OPAQUE;
  if (value === undefined || value === null) return null;
  if (typeof value === "string") return Buffer.from(value).toString();
  if (typeof value === "boolean" || Number.isFinite(value)) return value;
  if (typeof value !== "object" || ArrayBuffer.isView(value)) return OPAQUE;
  const inner = (/** @type {unknown} */ item) => plain(item, depth - 1, budget);
  if (Array.isArray(value)) return value.slice(0, VALUES_MAX).map(inner);
  const keys = Object.keys(value).slice(0, VALUES_MAX);
  if (keys.length === 0 && Object.getPrototypeOf(value) !== Object.prototype) return OPAQUE;
  const member = (/** @type {string} */ key) => Object.getOwnPropertyDescriptor(value, key)?.value;
  return Object.fromEntries(keys.map((key) => [key, inner(member(key))]));
}

/**
 * @param {unknown} handed
 * @param {Search} wanted
 * @returns {boolean}
 */
function holdsCall(handed, wanted) {
  if (typeof handed !== "object" || handed === null) return wanted.values.includes(handed);
  const hasKeys = wanted.keys.length > 0 && wanted.keys.every((key) => key in handed);
  return hasKeys || Object.values(handed).some((item) => holdsCall(item, wanted));
}

/** @param {Answer} answer */
function throwIfTold(answer) {
  if (!answer.throw) return;
  const lost = answer.throw === "lost" && { name: "TimeoutError", code: "ECONNRESET" };
  throw Object.assign(new Error(answer.message), lost);
}

/** One run of a watched function's body, with the fault that failshut gives it. */
class Visit {
  id = `${process.pid}-${require("node:worker_threads").threadId}-${count++}`;
  /** @type {{ error: unknown } | undefined} */
  failure;
  /** @type {Set<number>} */
  steps = new Set();
  /** @type {Answer} */
  innerFault = {};

  /** @param {About} about */
  constructor(about) {
    this.about = about;
  }

  beginWork() {
    throwIfTold(this.innerFault);
  }

  /** @param {unknown} error */
  fail(error) {
    this.failure = { error };
  }

  /**
   * @param {unknown} result
   * @returns {{ value: unknown } | undefined} What the function is to return instead, if anything.
   */
  leave(result) {
    if (!this.failure && result instanceof Promise) {
      const onError = (/** @type {unknown} */ error) => {
        this.fail(error);
        return this.endLater(this.report(undefined), undefined);
      };
      return { value: result.then((it) => this.endLater(this.report(it), it), onError) };
    }
    const answer = this.report(result);
    if (answer.sleep && this.about.isAsync) return { value: this.endLater(answer, result) };
    if (answer.sleep)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, answer.sleep * 1000);
    throwIfTold(answer);
    return answer.replace ? { value: this.end(answer, result) } : undefined;
  }

  /** @param {unknown} result */
  report(result) {
    const error = this.failure?.error;
    const told = error instanceof Error ? `${error.name}: ${error.message}` : typeof error;
    /** @type {Outcome} */
    const outcome = this.failure ? { error: String(plain(told)) } : { result: plain(result) };
    return tell({ leave: { id: this.id, outcome, steps: [...this.steps] } });
  }

  /**
   * @param {Answer} answer
   * @param {unknown} result
   */
  async endLater(answer, result) {
    const { sleep } = answer;
    if (sleep) await new Promise((wake) => setTimeout(wake, sleep * 1000));
    return this.end(answer, result);
  }

  /**
   * @param {Answer} answer
   * @param {unknown} result
   */
  end(answer, result) {
    throwIfTold(answer);
    if (answer.replace) return answer.result ?? "done";
    if (this.failure) throw this.failure.error;
    return result;
  }
}

/**
 * @param {Search} wanted
 * @param {About} about
 * @param {unknown} handed
 */
function isReported(wanted, about, handed) {
  if (!wanted.is_for_all)
    return count < REPORTS_MAX && (about.isNamed || holdsCall(handed, wanted));
  const place = JSON.stringify(about.place);
  const number = (visits.get(place) ?? 0) + 1;
  visits.set(place, number);
  return number <= VISITS_MAX;
}

/**
 * @param {About} about
 * @param {Record<string, unknown>} given
 * @returns {Visit | undefined}
 */
function enter(about, given) {
  const handed = Object.fromEntries(Object.entries(given).map(([name, it]) => [name, plain(it)]));
  if (search && !isReported(search, about, handed)) return;
  const visit = new Visit(about);
  const { place, body } = about;
  if (tellsStacks) stacks.tell(null);
  const answer = tell({ enter: { id: visit.id, place, body, arguments: handed } });
  throwIfTold(answer);
  visit.innerFault = answer.inside ?? {};
  return visit;
}

const stacks = require("./stacks.cjs")((/** @type {object} */ stack) => tell(stack, "stack"));
if (tellsStacks) stacks.watchRequests();

Object.defineProperty(globalThis, "__failshut", { value: enter, configurable: true });
