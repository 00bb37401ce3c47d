/**
 * Runs failshut from vitest or jest. Anything but a pass fails the test, with what failshut printed.
 * It is CommonJS, since jest by default loads nothing else.
 */

const { spawn } = require("node:child_process");
const { createHash } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");

/**
 * @typedef {object} Options
 * @property {string | string[]} [command] What starts your agent. By default, the settings' `command`.
 * @property {string} [config] A settings file. By default, the nearest `failshut.toml`.
 * @property {Record<string, string>} [env] Your agent's variables, with templates such as `{tool}`.
 * @property {string | string[]} [args] Any other arguments of failshut's.
 * @property {string} [out] The folder of the reports. By default, one of its own under `failshut-out`.
 *
 * @typedef {Record<string, any>} Report What `report.json` holds.
 * @typedef {(name: string, body: () => Promise<void>, timeoutMs: number) => unknown} Test
 */

const [SETTINGS, CASES_FOLDER, OUT] = ["failshut.toml", "failshut-cases", "failshut-out"];
/** failshut has limits of its own, and a runner's five seconds are too few. */
const NO_LIMIT_MS = 2 ** 31 - 1;
/** @type {Record<string, string>} */
const FAILURES = {
  1: "failshut found a violation",
  2: "failshut could not run",
  3: "failshut was inconclusive, which is no pass",
};

/**
 * Searches for a fault that breaks the agent.
 * @param {Options} [options]
 * @returns {Promise<Report>}
 */
function run(options = {}) {
  return judge(["run"], { config: settingsAbove("."), ...options });
}

/**
 * Plays one saved case against the agent.
 * @param {string} file
 * @param {Options} [options]
 * @returns {Promise<Report>}
 */
async function replay(file, options = {}) {
  const config = settingsAbove(path.dirname(file)) ?? settingsAbove(".");
  const report = await judge(["replay", fromHere(file)], { config, ...options });
  if (report.engine !== "live")
    throw new Error(`${file} is a case of the simulator, so your agent never ran`);
  return report;
}

/**
 * Adds a test that calls `run`, with no limit on its time.
 * @param {Test} test Your runner's `test` or `it`.
 * @param {string} name
 * @param {Options} [options]
 */
function testRun(test, name, options = {}) {
  test(
    name,
    async () => void (await run({ out: outFolder(name, options), ...options })),
    NO_LIMIT_MS,
  );
}

/**
 * Adds a test for each case in each `failshut-cases` folder under `folder`.
 * @param {Test} test Your runner's `test` or `it`.
 * @param {Options & { folder?: string }} [options]
 */
function testSavedCases(test, { folder = ".", ...options } = {}) {
  const cases = casesUnder(folder, path.basename(path.resolve(folder)) === CASES_FOLDER);
  if (cases.length === 0)
    throw new Error(`no folder called ${CASES_FOLDER} under ${path.resolve(folder)} has a case`);
  for (const file of cases)
    test(`failshut case ${file}`, async () => void (await replay(file, options)), NO_LIMIT_MS);
}

/**
 * @param {string} folder
 * @param {boolean} holdsCases
 * @returns {string[]}
 */
function casesUnder(folder, holdsCases) {
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  const isSkipped = (/** @type {string} */ name) =>
    name.startsWith(".") || ["node_modules", OUT, SETTINGS].includes(name);
  return entries.flatMap((entry) => {
    const own = path.join(folder, entry.name);
    if (isSkipped(entry.name)) return [];
    if (entry.isDirectory()) return casesUnder(own, holdsCases || entry.name === CASES_FOLDER);
    return holdsCases && path.extname(own).toLowerCase() === ".toml" ? [own] : [];
  });
}

/**
 * @param {string[]} task
 * @param {Options} options
 * @returns {Promise<Report>}
 */
async function judge(task, options) {
  const { command = [], config, env = {}, args = [] } = options;
  const out = options.out ?? outFolder(path.parse(task.at(-1) ?? "").name, [task, options]);
  const { status, printed } = await execute([
    ...task,
    ...wordsOf(args),
    ...(config ? ["--config", fromHere(config)] : []),
    ...Object.entries(env).map(([name, template]) => `--env=${name}=${template}`),
    ...["--out", fromHere(out), "--", ...wordsOf(command)],
  ]);
  if (status !== 0)
    throw new Error(`${FAILURES[status] ?? `failshut ended with status ${status}`}\n\n${printed}`);
  const report = JSON.parse(fs.readFileSync(path.join(out, "report.json"), "utf8"));
  if (report.shard?.count > 1) throw new Error("one shard is no verdict: leave out --shard");
  return report;
}

/** @param {string[]} words */
async function execute(words) {
  const own = path.join(__dirname, "failshut");
  const program = fs.statSync(own, { throwIfNoEntry: false })?.isFile() ? own : "failshut";
  // `node` is then the one that runs the tests.
  const PATH = [path.dirname(process.execPath), process.env.PATH].join(path.delimiter);
  const env = { ...process.env, PATH };
  const child = spawn(program, words, { env, stdio: ["ignore", "pipe", "pipe"] });
  let printed = "";
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => (printed += text));
  const [code, signal] = await once(child, "close");
  return { status: code ?? signal, printed };
}

/**
 * A folder for each test, so that tests may run at once and each keeps its findings.
 * @param {string} name
 * @param {unknown} given What tells it from another of that name.
 */
function outFolder(name, given) {
  const hash = createHash("sha256").update(JSON.stringify([name, given]));
  const words = name.replace(/[^\w-]+/g, "-").slice(0, 60);
  return path.join(OUT, `${words}-${hash.digest("hex").slice(0, 6)}`);
}

/**
 * @param {string} folder
 * @returns {string | undefined}
 */
function settingsAbove(folder) {
  const own = path.resolve(folder);
  if (fs.existsSync(path.join(own, SETTINGS))) return path.join(own, SETTINGS);
  return own === path.dirname(own) ? undefined : settingsAbove(path.dirname(own));
}

/** @param {string | string[]} words */
function wordsOf(words) {
  if (typeof words !== "string") return words;
  if (/["'\\]/.test(words)) throw new TypeError(`this has quotes, so give it as a list: ${words}`);
  return words.split(/\s+/).filter(Boolean);
}

/**
 * Short, as it is shown in the replay line. The dot keeps it from reading as a flag.
 * @param {string} file
 */
function fromHere(file) {
  const relative = path.relative(".", file) || ".";
  return relative.startsWith("-") ? `./${relative}` : relative;
}

module.exports = { run, replay, testRun, testSavedCases };
