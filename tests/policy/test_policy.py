import json
import re
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.model import facts
from shipseal.policy.evaluate import evaluate
from shipseal.policy.parse import parse_policy
from shipseal.policy.starter import starter_policy
from tests.support.codes import raises_code
from tests.support.judging import TODAY, advisory, component, judge, release, waiver
from tests.support.policy_schema import policy_schema

DOCS = Path(__file__).parents[2] / "docs"
CEL = "[[rules]]\nname = '{}'\nrequire = '{}'\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rule that can fail"),
        ("[components]\ndeny = []\n[exceptions]" + waiver("x"), "no rule that can fail"),
        ("[changes]\nallow_downgrades = true\n[approvals]\nrequired = 0", "no rule that can fail"),
        ("[tests]\nmax_failed = ", "not valid TOML"),
        ("[tests]\n[tests]\n", "line 2"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("[licences]", "licences: unknown key; did you mean 'licenses'?"),
        ("[tests]\nmax_faild = 0", "tests.max_faild: unknown key; did you mean 'max_failed'?"),
        ("[tests]\nonly_new = true", "tests.only_new: unknown key"),
        ("[tests]\nmax_failed = -1", "tests.max_failed: expected a whole number >= 0"),
        ("[tests]\nmax_failed = true", "expected a whole number"),
        ("tests = 1", "tests: expected a table"),
        ("[coverage]\nmin_lines = 101", "<= 100"),
        ("[coverage]\nmin_lines = nan", "finite"),
        ("[metrics.a]\nmax = inf", "finite"),
        ("[metrics.a]\nmax = 1" + "0" * 400, 'metrics."a".max'),
        ("[metrics.a]", "sets no limit"),
        ("[metrics.a]\nmin = 2\nmax = 1", "min is above max"),
        ("[vulnerabilities]\nfail_on = 'hihg'", "did you mean 'high'?"),
        ("[licenses]\nallow = []", "at least one entry"),
        ("[licenses]\nallow = 'MIT'", "expected a list"),
        ("[licenses]\nallow = ['Apche-2.0']", "did you mean 'Apache-2.0'?"),
        ("[licenses]\ndeny = ['APGL-3.0']", "did you mean 'AGPL-3.0-only'?"),
        ("[licenses]\ndeny = ['GPL']", "family of licences"),
        ("[licenses]\ndeny = ['MTI']", "did you mean 'MIT'?"),
        ("[licenses]\ndeny = ['Apache-2.0 WITH LLVM-exeption']", "did you mean 'LLVM-exception'?"),
        ("[licenses]\nallow = ['Apache-2.O']", "did you mean 'Apache-2.0'?"),
        ("[licenses]\ndeny = ['NOASSERTION']", "is no licence"),
        ("[licenses]\ndeny = ['LicenseRef-ours WITH LLVM-exeption']", "did you mean"),
        ("[components]\ndeny = ['pkg:npm/a@1.*']", "range or a wildcard"),
        ("[components]\ndeny = ['pkg:npm/a@1.x']", "range or a wildcard"),
        (CEL.format("metrics.a", "true"), "is taken"),
        (CEL.format("inventory", "true"), "is taken"),
        (CEL.format("parts", "true"), "is taken"),
        ("[tests]" + " " * LIMITS.policy_bytes, "at most 4 MiB"),
        ("[licenses]\ndeny = ['GPL-*']", "wildcard"),
        ("[licenses]\nallow = ['MIT OR ISC']", "each on its own"),
        ("[licenses]\nallow = ['GPL-2.0']\ndeny = ['GPL-2.0-only']", "both allowed and denied"),
        ("[components]\ndeny = ['left-pad']", "not a package URL"),
        ("[licenses]\ndeny = ['MIT']\ndeclare = { 'pkg:npm/*' = 'MIT' }", "wildcard"),
        ("[licenses]\ndeny = ['Apache-2.0']\ndeclare = { a = 'Apche-2.0' }", "did you mean"),
        ("[licenses]\ndeny = ['MIT']\ndeclare = { a = 'MIT', A = 'ISC' }", "two spellings"),
        ("[components]\ndeny = ['pkg:npm/a@^1.0']", "range or a wildcard"),
        ("[components]\ndeny = ['pkg:npm/%40scope/*']", "range or a wildcard"),
        ("[promotion]", "the key 'from' is required"),
        ("[promotion]\nfrom = 'a b'", "promotion: 'a b' is not a valid environment"),
        ("[approvals]\nwhen = ['new-components']", "did you mean 'new-component'?"),
        ("[tests]\n[exceptions]\napprovals = 0", ">= 1"),
        ("[tests]\n[waivers]\nid = 'x'", "[[waivers]]"),
        ("[tests]\n[[waivers]]\nid = 'x'", "waivers[1]: the key 'reason' is required"),
        ("[tests]" + waiver(" "), "waivers[1].id: it is empty"),
        ("[tests]" + waiver("x", "'30/06/2031'"), "waivers[1].expires: expected a date"),
        ("[tests]" + waiver("x", rule="test"), "did you mean 'tests'?"),
        ("[tests]" + waiver("pkg:npm/*"), "wildcard"),
        ("[tests]" + waiver("x", component="pkg:npm/*"), "wildcard"),
        ("[tests]" + waiver("x", service="a b"), "not a valid service"),
        (CEL.format("a b", "true"), "not a valid rule name"),
        (CEL.format("a", "size("), "rules[1]: `require` is not valid CEL"),
        (CEL.format("a", "item.dev"), "undeclared reference to 'item"),
        (CEL.format("a", "1 + 1"), "must be true or false"),
        (CEL.format("evidence", "true"), "is taken"),
        (CEL.format("a", "true") * 2, "rules[2].name"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_policy_gets_its_file_place_and_cause(text, message):
    code = {"nested too deeply": "too_deep", "at most 4 MiB": "too_large"}.get(
        message, "invalid_policy"
    )
    with raises_code(code, InputError, match=rf"^policy\.toml: .*{re.escape(message)}"):
        parse_policy(text.encode(), "policy.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_policy_reads_the_same_however_it_was_saved(encoding):
    clean = "[vulnerabilities]\nfail_on = 'low'" + waiver("x")
    saved = "[vulnerabilities]\r\nfail_on = 'LOW'" + waiver("x", "'2031-06-30'")
    assert parse_policy(saved.encode(encoding), "p") == parse_policy(clean.encode(), "p")


def test_licences_with_no_spdx_id_may_be_listed():
    names = ["BSD", "Proprietary", "Commercial", "UNLICENSED", "Public Domain", "LicenseRef-ours"]
    manifest = release(*(component(f"{name}@1", name.lower()) for name in names))
    assert judge(f"[licenses]\nallow = {json.dumps(names)}", manifest).outcome == "pass"


def test_a_missing_cel_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    with raises_code("invalid_policy", InputError, match=r"shipseal\[cel\]"):
        parse_policy(CEL.format("a", "1 < 22").encode(), "p")


def test_the_published_schema_is_current():
    assert json.loads((DOCS / "policy.schema.json").read_text()) == json.loads(
        json.dumps(policy_schema())
    )
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tests": {"max_faild": 0}}, policy_schema())


EVIDENCE = {
    "tests": facts.Tests(40, 0),
    "coverage": facts.Coverage(90, 100),
    "findings": (),
    "vulnerabilities": (),
    "metrics": (facts.Metric("http_req_duration.p95", "250"), facts.Metric("success", "1")),
}


@pytest.mark.parametrize(
    "example",
    re.findall(r"```toml\n(.*?)```", (DOCS / "policy.md").read_text(), re.DOTALL),
    ids=lambda example: example.partition("\n")[0],
)
def test_each_example_in_the_manual_passes_a_clean_release(example):
    as_json = json.loads(json.dumps(tomllib.loads(example), default=str))
    jsonschema.validate(as_json, policy_schema())
    verdict = judge(example, release(component("pkg:npm/a@1.0.0", "MIT")), review={}, **EVIDENCE)
    assert {result.rule for result in verdict.rules if result.outcome != "pass"} <= {"promotion"}


def test_the_starter_for_no_files_asks_for_evidence():
    text = starter_policy([], facts.Facts())
    assert judge(text).outcome == "incomplete"
    uncommented = re.sub(r"(?m)^# (?=[\[\]]|\w+ = |  )", "", text)
    assert parse_policy(uncommented.encode(), "p").waivers


def starter(components=(), **shown):
    return parse_policy(starter_policy(components, facts.Facts(**shown)).encode(), "p")


def test_the_starter_enforces_a_rule_for_each_kind_that_it_was_shown():
    mild = (advisory(severity="medium"), advisory("CVE-2", "low"))
    shown = EVIDENCE | {"tests": facts.Tests(38, 0, ("a", "b")), "vulnerabilities": mild}
    policy = starter([component("a@1", "MIT"), component("b@1", "MIT")], **shown)
    modes = {name: rule.mode for name, rule in policy.named_rules().items()}
    kinds = ["tests", "coverage", "findings", "vulnerabilities", "licenses"]
    assert modes == dict.fromkeys(kinds, "enforce") | {"changes": "warn"}
    assert policy.tests.min_total == 36
    assert list(starter().named_rules()) == ["tests", "vulnerabilities", "changes"]
    assert starter([component("a@1", "MIT"), component("b@1")]).licenses.allow == ("MIT",)


def test_the_starter_allows_no_more_than_the_licences_that_are_needed():
    needed = ["GPL-2.0-only WITH Classpath-exception-2.0", "LGPL-2.1-or-later", "MPL-2.0"]
    rule = starter([component("a@1", name) for name in [*needed, "MIT OR GPL-3.0"]]).licenses
    assert (set(rule.allow), rule.mode) == ({*needed, "MIT"}, "enforce")
    assert "LicenseRef-ours" not in starter([component("a@1", "LicenseRef-ours")]).licenses.allow


LICENSES = ["MIT", "GPLv2+", "BSD", "MIT OR GPL-3.0", "Apache-2.0 WITH LLVM-exception", '"\n']


@given(
    st.lists(st.sampled_from([*LICENSES, "MPL-1.1+", "GPL-2.0 WITH Clathpath-exception", ""])),
    st.text(min_size=1),
    st.integers(0, 7),
)
def test_the_starter_passes_the_files_it_was_shown(licenses, metric, covered):
    manifest = release(*(component(f"c{n}@1", name) for n, name in enumerate(licenses)))
    shown = facts.Facts(
        tests=facts.Tests(covered + 1, 2),
        coverage=facts.Coverage(covered, 7),
        findings=(facts.Finding("E1", "error"),) * covered,
        vulnerabilities=(advisory(),) * covered,
        metrics=(facts.Metric(metric, "1.5"),),
    )
    policy = parse_policy(starter_policy(manifest.components, shown).encode(), "p")
    assert policy.coverage.min_lines == covered * 100 // 7
    assert evaluate(manifest, shown, None, policy, TODAY).outcome == "pass"


def test_a_starter_keeps_its_vulnerability_rule_for_a_scan_that_saw_no_package():
    text = starter_policy([], facts.Facts(scans=(facts.Scan(),)))
    assert parse_policy(text.encode(), "p").vulnerabilities is not None
