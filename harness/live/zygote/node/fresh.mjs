/** What a fork must not have from the zygote: its randomness, its id and its standard streams. */

import { randomFillSync, randomInt, randomUUID } from "node:crypto";
import { syncBuiltinESMExports } from "node:module";

/** Node draws this many at a time, and keeps those that it has not used. */
const [UUIDS_KEPT, INTEGERS_KEPT] = [128, 1024];
const STREAMS = /** @type {const} */ (["stdin", "stdout"]);

/** V8's own generator cannot be seeded again. */
function replaceRandom() {
  const pool = new Uint32Array(256);
  let used = pool.length;
  Math.random = function random() {
    if (used === pool.length) {
      randomFillSync(pool);
      used = 0;
    }
    return ((pool[used++] >>> 5) * 2 ** 26 + (pool[used++] >>> 6)) / 2 ** 53;
  };
  return () => {
    used = pool.length;
    for (let count = 0; count < UUIDS_KEPT; count++) randomUUID();
    for (let count = 0; count < INTEGERS_KEPT; count++) randomInt(2);
  };
}

/**
 * To import `node:process` opens the stream, and a case's own is not there yet.
 * @param {(typeof STREAMS)[number]} name
 */
function putOff(name) {
  const real = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(process, name));
  const stream = () => real.get?.call(process);
  const standIn = new Proxy(Object.create(null), {
    get: (_, key) => {
      const value = stream()[key];
      return typeof value === "function" ? value.bind(stream()) : value;
    },
    set: (_, key, value) => Reflect.set(stream(), key, value),
    has: (_, key) => key in stream(),
    getPrototypeOf: () => Object.getPrototypeOf(stream()),
  });
  Object.defineProperty(process, name, { ...real, get: () => standIn });
  return () => Object.defineProperty(process, name, real);
}

/** Is called before the imports, and gives what each fork is to call. */
export function prepareToRefresh() {
  const [folder, steps] = [process.cwd(), [replaceRandom(), ...STREAMS.map(putOff)]];
  return (/** @type {number} */ pid) => {
    Object.defineProperty(process, "pid", { value: pid });
    // The zygote's own is in a layer of the sandbox that has been thrown away.
    process.chdir(folder);
    for (const step of steps) step();
    syncBuiltinESMExports();
  };
}
