// The Node probes, as they are installed. `cargo xtask installs` runs these.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

const SCENARIO = `
about = ""
gate = "none"
uses = ["calls"]
[[steps]]
run = "r"
calls = [{ id = "c", tool = "pay", args = { sum = 7 }, expect.approver = "allow" }]
[[steps]]
id = "edit"
set = { table = "limits", key = "pay", fields = { most = 9 } }
`;
const AGENT = `
import { writeFileSync } from "node:fs";
import * as failshut from "failshut";
const [call] = await failshut.calls();
await failshut.hop("first", { ownId: "h1", createdBy: null });
const keep = (change) => writeFileSync("change.json", JSON.stringify(change));
if ((await failshut.approve(call.tool, call.arguments, call.id, keep)) === true) {
  await failshut.effect(call.tool, call.arguments, call.id);
}
`;

test("an agent takes its calls, reports a hop, and hears of a change", () => {
  writeFileSync("given.toml", SCENARIO);
  writeFileSync("given.mjs", AGENT);
  writeFileSync("keep.toml", 'command = "node given.mjs"\nsandbox.keep = ["."]');
  const ran = spawnSync("failshut", ["run", "given.toml", "--config", "keep.toml"]);
  assert.equal(ran.status, 0, `${ran.stdout}${ran.stderr}`);
  const change = JSON.parse(readFileSync("change.json", "utf8"));
  assert.deepEqual(change, { table: "limits", key: "pay", fields: { most: 9 } });
});

test("outside a run there are no calls and no yes", async () => {
  const failshut = await import("failshut");
  assert.deepEqual(await failshut.calls(), []);
  assert.equal(await failshut.approve("pay", {}), undefined);
});
