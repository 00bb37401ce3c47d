/** Work that Node puts off until its first use, and that the zygote can do once. */

import { once } from "node:events";
import { createServer } from "node:http";
import { createSecureContext } from "node:tls";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** After this many, V8 has optimised the parser of HTTP, which each fork would else begin on. */
const PRACTICE_REQUESTS = 40;

/** Node then has its `fetch` loaded and compiled. */
async function practiseFetch() {
  const server = createServer((request, response) => {
    request.resume().on("end", () => response.setHeader("connection", "close").end("{}"));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  for (let count = 0; count < PRACTICE_REQUESTS; count++) {
    const headers = new Headers({ "content-type": "application/json" });
    const request = { method: "POST", headers, body: "{}", signal: new AbortController().signal };
    const reply = await fetch(`http://127.0.0.1:${port}`, request);
    const asText = () => reply.body?.pipeThrough(new TextDecoderStream());
    await (count % 2 ? reply.json() : asText()?.pipeTo(new WritableStream()));
  }
  await once(server.close(), "close");
  while (process.getActiveResourcesInfo().some((kind) => kind.startsWith("TCP")))
    await new Promise(setImmediate);
}

/** It comes before the imports, so that no package that wraps `fetch` sees it. */
export async function getHeadStart() {
  // Else each fork would compile every function that it calls.
  setFlagsFromString("--no-lazy");
  setFlagsFromString("--no-flush-bytecode");
  // This reads the certificate authorities.
  createSecureContext();
  await practiseFetch();
}

/** Does what the imports have left due, or each fork would. */
export function tidyUp() {
  setFlagsFromString("--lazy");
  // Else each long wait would begin a collection of the whole heap, which a fork must then copy.
  setFlagsFromString("--no-incremental-marking");
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  setFlagsFromString("--no-expose-gc");
  // The second finishes the sweeping of the first.
  collect();
  collect();
}
