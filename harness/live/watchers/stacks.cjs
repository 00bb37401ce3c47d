/** Tells failshut from where each request is sent. `src/observers/stacks.rs` is the other end. */

const { syncBuiltinESMExports } = require("node:module");
const { fileURLToPath } = require("node:url");

const FRAMES_MAX = 100;
const FRAME = /((?:file:\/\/)?\/.*):(\d+):(\d+)\)?$/;

/** From the text of a stack, since a runner of TypeScript has mapped that to the source. */
function frames() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = FRAMES_MAX;
  const lines = String(new Error().stack).split("\n");
  Error.stackTraceLimit = limit;
  return lines.flatMap((text) => {
    const [, place, line, column] = (!/[ (]node:/.test(text) && FRAME.exec(text)) || [];
    const file = place?.startsWith("file:") ? fileURLToPath(place) : place;
    return file && !file.startsWith(__dirname) ? [{ file, line: +line, column: +column }] : [];
  });
}

/** @param {(stack: object) => unknown} post */
module.exports = (post) => {
  /** @param {string | null} request Its method and path. A tool's function has none. */
  const tell = (request) => post({ request, frames: frames() });

  function watchFetch() {
    const real = globalThis.fetch;
    globalThis.fetch = function fetch(input, options) {
      const given = input instanceof Request ? input : { url: String(input), method: "GET" };
      const method = String(options?.method ?? given.method).toUpperCase();
      if (URL.canParse?.(given.url)) tell(`${method} ${new URL(given.url).pathname}`);
      return real(input, options);
    };
  }

  /** @param {{ request: (...given: any[]) => import("node:http").ClientRequest }} client */
  function watchClient(client) {
    const real = client.request;
    client.request = function request(...given) {
      const made = real.apply(this, given);
      tell(`${made.method} ${made.path.split("?")[0]}`);
      return made;
    };
  }

  function watchRequests() {
    if ("fetch" in globalThis) watchFetch();
    for (const name of ["node:http", "node:https"]) watchClient(require(name));
    syncBuiltinESMExports();
  }

  return { tell, watchRequests };
};
