/** Watches one run of the subject, to learn what can be done once for all cases. */

import { subscribe } from "node:diagnostics_channel";
import { writeFileSync } from "node:fs";
import Module from "node:module";
import { earlyImports, fileOf, isOwn, LIST, packageOf } from "./import_list.mjs";
import { clearLog, note, readLog } from "./import_log.mjs";

const REQUESTS = ["undici:request:create", "http.client.request.start"];

/** The innermost module of someone else's that is being imported just now. */
function importing() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, {
    prepareStackTrace: (/** @type {Error} */ _, /** @type {unknown} */ sites) => sites,
    stackTraceLimit: Number.POSITIVE_INFINITY,
  });
  const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const tops = sites.filter(
    (it) => it.getEnclosingLineNumber() === 1 && it.getEnclosingColumnNumber() === 1,
  );
  const files = tops.map((it) => fileOf(it.getFileName() ?? ""));
  return files.find((file) => file.startsWith("/") && !isOwn(file));
}

/** Notes the first use of a variable that would go otherwise in the zygote. */
class Variables {
  /** @type {Map<string, string>} Each file that cannot be imported early, with the reason. */
  unfit = new Map();
  /** @type {Map<string, string>} Each variable that was read during an import, with the package. */
  readers = new Map();
  /** @type {Set<string>} */
  readOutsideImports = new Set();
  /** @type {Set<string | undefined>} Those that go through all, and have no use for failshut's. */
  listers = new Set();

  /** @param {Set<string>} changing Those that are not as the zygote has them. */
  constructor(changing) {
    this.changing = changing;
  }

  /** @param {string} name */
  noteRead(name) {
    const file = importing();
    if (!file) this.readOutsideImports.add(name);
    else if (name.startsWith("FAILSHUT_") && this.listers.has(file)) return;
    else if (this.changing.has(name)) this.ruleOut(file, `reads ${name} as it is imported`);
    else this.readers.set(name, packageOf(file));
  }

  /** @param {string} name */
  noteWrite(name) {
    const file = importing();
    if (!file) this.changing.add(name);
    else if (this.readOutsideImports.has(name))
      this.ruleOut(file, `sets ${name} after the subject has read it`);
  }

  /**
   * @param {string} file
   * @param {string} why
   */
  ruleOut(file, why) {
    if (!this.unfit.has(file)) this.unfit.set(file, `\`${packageOf(file)}\` ${why}`);
  }

  watch() {
    process.env = new Proxy(process.env, {
      get: (all, name) => {
        this.noteRead(String(name));
        return Reflect.get(all, name);
      },
      set: (all, name, value) => {
        if (Reflect.get(all, name) !== String(value)) this.noteWrite(String(name));
        return Reflect.set(all, name, value);
      },
      deleteProperty: (all, name) => {
        if (name in all) this.noteWrite(String(name));
        return Reflect.deleteProperty(all, name);
      },
      ownKeys: (all) => {
        this.listers.add(importing());
        return Reflect.ownKeys(all);
      },
    });
  }

  frozen() {
    return Object.fromEntries([...this.readers].filter(([name]) => !this.changing.has(name)));
  }
}

function watchRequires() {
  const real = Module.prototype.require;
  Module.prototype.require = function (/** @type {string} */ name) {
    try {
      if (!Module.isBuiltin(name))
        note({ from: this.filename, file: Module.createRequire(this.filename).resolve(name) });
    } catch {
      // The real one gives the error.
    }
    return real.call(this, name);
  };
}

/** @param {Set<string>} changing */
export function learn(changing) {
  const variables = new Variables(changing);
  clearLog();
  watchRequires();
  Module.register("./import_log.mjs", import.meta.url);
  variables.watch();

  // Under a fault a later import may never come, and an import can change anything.
  /** @type {import("./import_list.mjs").Import[] | undefined} */
  let beforeRequests;
  for (const channel of REQUESTS) subscribe(channel, () => (beforeRequests ??= readLog()));
  process.on("exit", () => {
    const early = earlyImports(beforeRequests ?? readLog(), variables.unfit);
    writeFileSync(LIST, JSON.stringify({ ...early, frozen: variables.frozen() }));
  });
  // That is how a service is stopped, and a chat that outlasts its input.
  process.on("SIGTERM", () => process.exit());
}
