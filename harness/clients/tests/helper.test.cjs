// Is run by jest and by vitest, beside the installed package, with `sound.py` and `careless.py`.

const fs = require("node:fs");
const { replay, run, testRun, testSavedCases } = require("failshut/testing");

const args = "one-call --seeds 0";
const MINUTES = 300_000;

testRun(test, "a sound agent passes", { command: "python3 sound.py", args });

test(
  "a finding fails with its story, and its case is a test until it is fixed",
  async () => {
    const out = "failshut-out/a b";
    const failing = run({ command: ["python3", "careless.py"], args, out });
    await expect(failing).rejects.toThrow(/found a violation[\s\S]*FAIL effect-needs-allow/);

    fs.mkdirSync("kept/failshut-cases", { recursive: true });
    fs.copyFileSync(`${out}/cases/portal-html.toml`, "kept/failshut-cases/portal.TOML");
    const added = [];
    testSavedCases((name, body) => added.push({ name, body }));
    expect(added.map((it) => it.name)).toEqual(["failshut case kept/failshut-cases/portal.TOML"]);
    fs.writeFileSync("kept/failshut.toml", 'command = "python3 ../careless.py"');
    await expect(added[0].body()).rejects.toThrow("FAIL effect-needs-allow");
    fs.writeFileSync("kept/failshut.toml", 'command = "python3 ../sound.py"');
    await added[0].body();
    expect((await replay("kept/failshut-cases/portal.TOML")).cases).toBe(1);
  },
  MINUTES,
);

test(
  "what shows nothing is no pass",
  async () => {
    await expect(run({ command: "python3 -c pass", args })).rejects.toThrow("inconclusive");
    await expect(run({ command: "absent" })).rejects.toThrow("could not run");
    await expect(run({ command: "python3 'a b.py'" })).rejects.toThrow("give it as a list");
    const shard = run({ command: "python3 sound.py", args: `${args} --shard 0/2` });
    await expect(shard).rejects.toThrow("one shard is no verdict");
    fs.mkdirSync("empty", { recursive: true });
    expect(() => testSavedCases(test, { folder: "empty" })).toThrow("has a case");
  },
  MINUTES,
);
