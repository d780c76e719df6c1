"""Flattening, locks, and which way each setting tightens."""

import tomllib

import pytest

from shipseal.errors import InputError
from shipseal.model import facts
from shipseal.policy.layers import Layer, flatten
from shipseal.policy.parse import parse_policy
from shipseal.policy.strictness import weakenings
from shipseal.workflows.policy_files import effective_policy
from tests.support.codes import raises_code
from tests.support.judging import advisory, component, judge, release

EXTENDS = 'extends = "environment"\n'


def flat(above, own=None, service="shop"):
    layers = (None if text is None else Layer("p.toml", text.encode()) for text in (above, own))
    return flatten(*layers, service)


def settings(above, own):
    return tomllib.loads(flat(above, own).content.decode())


def waiver(name, more=""):
    return f'[[waivers]]\nid = "{name}"\nreason = "r"\nowner = "o"\nexpires = 2099-01-01\n{more}\n'


def test_keys_override_and_lists_add_up():
    rule = '[[rules]]\nname = "{}"\nrequire = "true"\n'
    above = '[tests]\nmin_total = 5\nmax_failed = 1\n[licenses]\nallow = ["MIT", "ISC"]\n'
    above += f'deny = ["GPL-3.0-only"]\n{rule.format("a")}{waiver("one")}'
    own = f'{EXTENDS}[tests]\nmin_total = 2\n[licenses]\ndeny = ["ISC"]\n'
    found = settings(above, own + rule.format("b") + waiver("two"))
    assert found["tests"] == {"min_total": 2, "max_failed": 1}
    assert found["licenses"] == {"allow": ["MIT"], "deny": ["GPL-3.0-only", "ISC"]}
    assert [one["name"] for one in found["rules"]] == ["a", "b"]
    assert [one["id"] for one in found["waivers"]] == ["one", "two"]
    with raises_code("invalid_policy", InputError, match="another rule.* 'a'"):
        flat(above, EXTENDS + rule.format("a").replace("true", "1 == 1"))


def test_a_policy_that_needs_no_flattening_stays_byte_for_byte():
    own = "# ours\r\n[tests]\r\nmin_total = 9\r\n" + waiver("t", 'service = "shop"')
    assert flat("[tests]\n[findings]\n", own).content == own.encode()
    assert flat(own).content == own.encode()
    assert flat(own, service="bank").content == b"[tests]\nmin_total = 9\n"


#: A table, a setting, a tighter one and a looser one.
DIRECTIONS = [
    ("tests", 'mode = "warn"', 'mode = "enforce"', 'mode = "off"'),
    ("tests", "min_total = 5", "min_total = 6", "min_total = 4"),
    ("tests", "max_failed = 1", "max_failed = 0", "max_failed = 2"),
    ("tests", "max_flaky = 1", "max_flaky = 0", ""),
    ("coverage", "min_lines = 80", "min_lines = 80.5", "min_lines = 79"),
    *(("findings", f"max_{k} = 1", f"max_{k} = 0", f"max_{k} = 2") for k in ("error", "note")),
    ("findings", "max_warning = 1", "max_warning = 0", ""),
    ("findings", "", 'fail_on_security = "low"', 'fail_on_security = "never"'),
    ("findings", "", "", "only_new = true"),
    ("vulnerabilities", "", 'fail_on = "medium"', 'fail_on = "critical"'),
    ("vulnerabilities", "accept_vex = false", "accept_vex = false", ""),
    ("vulnerabilities", "", "max_age_days = 1", "max_age_days = 15"),
    ("vulnerabilities", "", "accept_vex = false", "ignore_unfixed = true"),
    ("vulnerabilities", "", "", "allow_end_of_life = true"),
    ("licenses", 'allow = ["MIT", "ISC"]', 'allow = ["mit"]', 'allow = ["MIT", "Zlib"]'),
    ("licenses", 'allow = ["MIT"]', 'allow = ["MIT"]\ndeny = ["ISC"]', 'deny = ["ISC"]'),
    ("licenses", 'deny = ["ISC"]', 'deny = ["ISC", "MIT"]', 'deny = ["MIT"]'),
    (
        "licenses",
        'deny = ["GPL-2.0-only"]',
        'deny = ["GPL-2.0-only"]\nallow = ["MIT"]',
        'deny = ["GPL-2.0-only"]\nallow = ["GPL-2.0-only WITH Classpath-exception-2.0"]',
    ),
    ("licenses", 'allow = ["MIT"]', 'allow = ["MIT"]', 'allow = ["MIT"]\ndeclare = { a = "MIT" }'),
    ("components", 'deny = ["pkg:npm/a"]', 'deny = ["pkg:npm/b", "pkg:npm/a"]', "deny = []"),
    ("changes", "", "", "allow_downgrades = true"),
    ("promotion", 'from = "staging"', 'from = "staging"', 'from = "dev"'),
    ("metrics.p", "max = 5", "max = 4\nmin = 1", "min = 1"),
    ("metrics.p", "min = 5", "min = 6", "min = 4"),
    ("metrics.p", *(f"max_increase_percent = {n}" for n in (5, 4, 6))),
    ("approvals", "required = 2", "required = 3", "required = 1"),
    ("approvals", 'when = ["new-license"]', "", 'when = ["waiver-used"]'),
    ("approvals", "from = {a = 1}", "from = {a = 2, b = 1}", "from = {b = 1}"),
    ("exceptions", "approvals = 2", "approvals = 3", ""),
    ("[rules]", *(f'name = "a"\nrequire = "{x}"' for x in ("false", "false", "true"))),
]


@pytest.mark.parametrize(("table", "setting", "tighter", "looser"), DIRECTIONS)
def test_a_locked_table_may_tighten_and_never_loosen(table, setting, tighter, looser):
    def policy(text):
        return f"[metrics.other]\nmin = 1\n[{table}]\n{text}\n"

    above = policy(f"{setting}\nlocked = true")
    assert flat(above, policy(tighter)) == (policy(tighter).encode(), False, ())
    for own in (policy(looser), *([] if table == "exceptions" else ["[metrics.other]\nmin = 1\n"])):
        held = flat(above, own)
        assert held.breaches
        assert not flat(above, held.content.decode()).breaches


def test_a_later_lock_keeps_what_the_service_had_tightened():
    above = "[tests]\nmin_total = 5\nmax_failed = 3\nlocked = true\n"
    own = f"{EXTENDS}[tests]\nmin_total = 1\nmax_failed = 0\nlocked = false\n"
    assert settings(above, own)["tests"] == {"min_total": 5, "max_failed": 0, "locked": True}


@pytest.mark.parametrize("start", [EXTENDS, "[vulnerabilities]\n[findings]\n"])
@pytest.mark.parametrize("name", ["CVE-2024-1", "VENDOR-1"])
def test_a_services_own_waiver_never_lifts_a_locked_rule(start, name):
    def outcome(above, own):
        policy, found = flat(above, own).content.decode(), (advisory(name),)
        verdict = judge(policy, release(component("pkg:npm/a@1.0.0")), vulnerabilities=found)
        return next(one.outcome for one in verdict.rules if one.rule == "vulnerabilities")

    unlocked, locked = (f"[findings]\n[vulnerabilities]\n{x}\n" for x in ("", "locked = true"))
    assert outcome(unlocked, start + waiver(name)) == "pass"
    assert outcome(locked, start + waiver(name)) == "fail"
    assert outcome(locked + waiver(name, 'service = "shop"'), EXTENDS) == "pass"


def test_a_services_own_exceptions_never_lift_a_locked_rule():
    above, own = "[tests]\nlocked = true\n", f"{EXTENDS}[exceptions]\napprovals = 1\n"
    assert flat(above, own).breaches
    assert "exceptions" not in settings(above, own)
    assert settings(f"{above}[exceptions]\napprovals = 2\n", own)["exceptions"] == {"approvals": 2}


def test_a_rule_that_is_off_is_not_judged_and_is_shown():
    found = (facts.Finding(rule="S1", level="error", path="a.py", line=1, message="m", tool="t"),)
    shipped = release(component("pkg:npm/a@1.0.0"))
    assert judge("[approvals]", shipped, findings=found).outcome == "incomplete"
    verdict = judge('[approvals]\n[findings]\nmode = "off"', shipped, findings=found)
    assert (verdict.outcome, verdict.rules) == ("pass", ())
    assert any("findings" in line and "off" in line for line in verdict.warnings)
    with raises_code("invalid_policy", InputError, match="can fail"):
        parse_policy(b'[tests]\nmode = "off"', "p.toml")


def test_weaker_names_only_what_lets_more_pass():
    old = parse_policy(b"[tests]\nmin_total = 5\n[coverage]\nmin_lines = 50\n[findings]", "old")
    new = f"[tests]\nmin_total = 4\n[coverage]\nmin_lines = 60\n{waiver('t')}"
    found = list(weakenings(old, parse_policy(new.encode(), "new")))
    assert [line.split()[0] for line in found] == ["tests.min_total:", "[findings]", "t"]


def test_files_extend_by_path_and_by_their_place_in_a_folder(tmp_path):
    (tmp_path / "production").mkdir()
    (tmp_path / "_base.toml").write_text("[tests]\nmin_total = 3\nlocked = true\n")
    (tmp_path / "production.toml").write_text('extends = "_base.toml"\n[findings]\n')
    own = tmp_path / "production" / "shop.toml"
    own.write_text(f"{EXTENDS}[coverage]\n")
    text = effective_policy(tmp_path, "production", "shop")
    assert tomllib.loads(text.decode()).keys() == {"tests", "findings", "coverage"}
    assert effective_policy(own, "production", "shop") == text
    own.write_text("[coverage]\n")
    for environment, code in (("production", "policy_locked"), ("staging", "no_policy")):
        with pytest.raises(InputError) as refusal:
            effective_policy(tmp_path, environment, "shop")
        assert refusal.value.code == code


@pytest.mark.parametrize(
    ("extends", "cause"),
    [
        ('"0.toml"', "cycle"),
        ('"1.toml"', "too long"),
        ('"gone.toml"', "no file"),
        ("7", "expected"),
        ('"environment"', "no environment"),
    ],
)
def test_a_bad_extends_is_refused(tmp_path, extends, cause):
    for number in range(1, 10):
        (tmp_path / f"{number}.toml").write_text(f'extends = "{number + 1}.toml"\n')
    (tmp_path / "0.toml").write_text(f"extends = {extends}\n[tests]\n")
    with raises_code("invalid_policy", InputError, match=cause):
        effective_policy(tmp_path / "0.toml", "production", "")
