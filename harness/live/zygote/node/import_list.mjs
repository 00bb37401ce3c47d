/** Works out from one run's imports which can be done once for all cases, and in what order. */

import { fileURLToPath } from "node:url";

/**
 * @typedef {{ from: string, file: string, url?: string }} Import With no `url` it is a `require`.
 * @typedef {{ modules: Import[], cut_short: string | null, frozen: Record<string, string> }} ImportList
 */

export const LIST = new URL("../imports.json", import.meta.url);

/**
 * Whether a module is the subject's own, and so to be imported anew in every case.
 * @param {string} file
 */
export function isOwn(file) {
  return !file.includes("/node_modules/") && !file.startsWith("node:");
}

/** @param {string} place A URL or a path. */
export function fileOf(place) {
  return place.startsWith("file:") ? fileURLToPath(place) : place;
}

/** @param {string} file */
export function packageOf(file) {
  return /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1] ?? file;
}

export class ImportGraph {
  /** @type {Map<string, Import[]>} */
  byImporter = new Map();
  /** @type {Set<string>} */
  seen = new Set();

  /** @param {Import[]} imports */
  constructor(imports) {
    for (const it of imports) this.byImporter.set(it.from, [...this.of(it.from), it]);
  }

  /** @param {string} file */
  of(file) {
    return this.byImporter.get(file) ?? [];
  }

  /**
   * The packages that the subject's own modules import, in the order in which Node runs them.
   * @param {string} own
   * @returns {Import[]}
   */
  packagesUnder(own) {
    return this.of(own).flatMap((it) => {
      if (!isOwn(it.file)) return [it];
      return this.isNew(it.file) ? this.packagesUnder(it.file) : [];
    });
  }

  /**
   * All that comes with a module, but for what has come before.
   * @param {string} file
   * @returns {string[]}
   */
  broughtBy(file) {
    if (!isOwn(file) && !this.isNew(file)) return [];
    return [file, ...(isOwn(file) ? [] : this.of(file).flatMap((it) => this.broughtBy(it.file)))];
  }

  /** @param {string} file */
  isNew(file) {
    return !this.seen.has(file) && Boolean(this.seen.add(file));
  }
}

/**
 * @param {Import[]} imports Those that Node itself makes are `from` "".
 * @param {Map<string, string>} unfit Each file that cannot be imported early, with the reason.
 * @returns {Omit<ImportList, "frozen">}
 */
export function earlyImports(imports, unfit) {
  const graph = new ImportGraph(imports);
  const modules = [];
  for (const wanted of graph.packagesUnder("")) {
    const brought = graph.broughtBy(wanted.file);
    const own = brought.find(isOwn);
    const why = own
      ? `\`${packageOf(wanted.file)}\` imports the subject's own ${own}`
      : brought.map((file) => unfit.get(file)).find(Boolean);
    // Any later import may bring that package with it.
    if (why) return { modules, cut_short: why };
    modules.push(wanted);
  }
  const [unplaced] = unfit.values();
  return unplaced ? { modules: [], cut_short: unplaced } : { modules, cut_short: null };
}
