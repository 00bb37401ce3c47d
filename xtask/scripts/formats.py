"""Holds scenarios and reports against their schemas, junit.xml against a JUnit reader,
and report.sarif against the standard's schema.
"""

import json
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator
from junitparser import JUnitXml

root, written, sarif_schema = map(Path, sys.argv[1:])


def validator(name: str) -> Draft7Validator:
    schema = json.loads((root / "schemas" / f"{name}.json").read_text())
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


scenario, report = validator("scenario"), validator("report")
built_in = root / "scenarios"
paths = [*built_in.glob("simulated/*.toml"), *built_in.glob("live/*.toml")]
for path in paths:
    scenario.validate(tomllib.loads(path.read_text()))
assert paths and not scenario.is_valid({"about": "", "on_outgae": "open"})

sarif = Draft7Validator(json.loads(sarif_schema.read_text()))
verdicts = set()
for path in written.glob("**/junit.xml"):
    data = json.loads(path.with_name("report.json").read_text())
    report.validate(data)
    assert not report.is_valid({**data, "verdict": "green"})
    log = json.loads(path.with_name("report.sarif").read_text())
    sarif.validate(log)
    assert not sarif.is_valid({**log, "runs": [{"results": []}]})
    assert bool(log["runs"][0]["results"]) == bool(data["findings"]), path
    is_green = all(case.is_passed for suite in JUnitXml.fromfile(str(path)) for case in suite)
    assert is_green == (data["verdict"] == "pass"), path
    verdicts.add(data["verdict"])
assert verdicts >= {"pass", "fail"}, verdicts
