import pytest

from shipseal.model.facts import Finding, Subject
from tests.support.evidence import facts_of, gitlab_findings, problem, read, sarif

RULES = [
    {"id": "N", "defaultConfiguration": {"level": "note"}},
    {"id": "E", "guid": "g", "defaultConfiguration": {"level": "error"}},
]


def levels(log):
    return [finding.level for finding in read(log).findings]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"ruleId": "unlisted"}, ["warning"]),
        ({"ruleId": "E"}, ["error"]),
        ({"ruleId": "E/variant"}, ["error"]),
        ({"ruleIndex": 1}, ["error"]),
        ({"ruleId": "E", "ruleIndex": 0}, ["error"]),
        ({"ruleIndex": -1}, ["warning"]),
        ({"rule": {"guid": "g"}}, ["error"]),
        ({"ruleId": "E", "level": "note"}, ["note"]),
        ({"level": "none"}, []),
        ({"kind": "pass", "level": "error"}, []),
        ({"baselineState": "absent"}, []),
        ({"suppressions": [{"kind": "inSource"}]}, []),
        ({"suppressions": [{"status": "accepted"}]}, []),
        ({"suppressions": []}, ["warning"]),
        ({"suppressions": [{"status": "rejected"}, {"state": "underReview"}]}, ["warning"]),
    ],
)
def test_the_level_of_a_result(result, expected):
    assert levels(sarif(result, rules=RULES)) == expected


@pytest.mark.parametrize(
    "result",
    [
        {"rule": {"index": 0, "toolComponent": {"index": 0}}},
        {"ruleIndex": 0, "rule": {"toolComponent": {"name": "pack"}}},
        {"ruleId": "E"},
    ],
)
def test_a_rule_may_live_in_an_extension(result):
    log = sarif(result, rules=RULES[:1])
    log["runs"][0]["tool"]["extensions"] = [{"name": "pack", "rules": RULES[1:]}]
    assert levels(log) == ["error"]


def test_an_invocation_overrides_a_default():
    override = {"descriptor": {"index": 0}, "configuration": {"level": "error"}}
    invocations = [{"executionSuccessful": True, "ruleConfigurationOverrides": [override]}]
    assert levels(sarif({"ruleId": "N"}, rules=RULES, invocations=invocations)) == ["error"]


def test_place_and_message_are_looked_up():
    place = {"artifactLocation": {"index": 0}, "region": {"startLine": 7}}
    log = sarif(
        {
            "ruleIndex": 0,
            "message": {"id": "default", "arguments": ["x"]},
            "locations": [{"physicalLocation": place}],
        },
        rules=[{"id": "R", "messageStrings": {"default": {"text": "{0} is unused"}}}],
        artifacts=[{"location": {"uri": "tests/../src/a%20b.py"}}],
    )
    assert read(log).findings == (
        Finding("R", "warning", "src/a b.py", 7, "x is unused", "linter"),
    )


def test_a_clean_run_differs_from_no_run():
    assert facts_of(sarif()).findings == ()
    assert facts_of().findings is None


@pytest.mark.parametrize(
    ("log", "code", "fact"),
    [
        ({"version": "2.1.0", "runs": []}, "nothing_measured", ""),
        ({"version": "2.1.0", "runs": None}, "nothing_measured", ""),
        ({"version": "1.0.0", "runs": [{"results": []}]}, "unread_format", "2.1.0"),
        (sarif(results=None), "tool_failed", "results"),
        (sarif({}, invocations=[{"executionSuccessful": False}]), "tool_failed", "$.runs[0]"),
        (sarif(externalPropertyFileReferences={"results": [{}]}), "unread_format", "$.runs[0]"),
        (sarif({"level": "critical"}), "malformed", "$.runs[0].results[0].level"),
        (sarif({"kind": "failed"}), "malformed", "$.runs[0].results[0].kind"),
    ],
)
def test_unusable_logs(log, code, fact):
    assert fact in problem(log, code)


@pytest.mark.parametrize(
    ("own", "of_rule", "level", "expected"),
    [
        (None, "9.0", "warning", [("warning", "critical")]),
        (7, "9.0", "note", [("note", "high")]),
        ("4.0", None, "none", [("note", "medium")]),
        ("3.9", None, "error", [("error", "low")]),
        ("High", None, "note", [("note", "high")]),
        ("0.0", None, "none", []),
        (None, None, "error", [("error", "")]),
    ],
)
def test_security_severity_rates_a_finding(own, of_rule, level, expected):
    log = sarif(
        {"ruleId": "R", "level": level, "properties": {"security-severity": own}},
        rules=[{"id": "R", "properties": {"security-severity": of_rule}}],
    )
    assert [(one.level, one.security) for one in read(log).findings] == expected


@pytest.mark.parametrize("kind", ["toolExecutionNotifications", "toolConfigurationNotifications"])
def test_a_notification_of_an_error_makes_the_report_unusable(kind):
    def log(**notice):
        made = sarif(invocations=[{kind: [{"message": {"text": "no parse"}, **notice}]}])
        made["runs"][0]["tool"]["driver"]["notifications"] = RULES
        return made

    assert "no parse" in problem(log(level="error"), "tool_failed")
    assert "no parse" in problem(log(descriptor={"id": "E"}), "tool_failed")
    assert levels(log()) == levels(log(descriptor={"index": 1}, level="warning")) == []


def test_an_analysis_of_no_code_is_unusable():
    assert problem(sarif(properties={"metrics": {"_totals": {"loc": 0}}}), "nothing_measured")


@pytest.mark.parametrize(
    ("uri", "base", "path"),
    [
        ("a.py", "SRCROOT", "a.py"),
        ("a.py", "API", "api/a.py"),
        ("a.py", "%UNDEFINED%", "a.py"),
        ("a.py", "LOOP", "a.py"),
        ("a.h", "SDK", "/opt/sdk/a.h"),
        ("file:///C:/shop/api/a.py", None, "api/a.py"),
        ("file:///c%3A/shopping/a.py", None, "C:/shopping/a.py"),
        ("d:\\other\\a.py", None, "D:/other/a.py"),
        ("file:/work/a.py", None, "/work/a.py"),
    ],
)
def test_a_path_is_relative_to_the_root_that_the_run_names(uri, base, path):
    bases = {
        "SRCROOT": {"uri": "file:///c:/shop/"},
        "API": {"uri": "api/", "uriBaseId": "SRCROOT"},
        "SDK": {"uri": "file:///opt/sdk/"},
        "LOOP": {"uriBaseId": "LOOP"},
    }
    place = {"physicalLocation": {"artifactLocation": {"uri": uri, "uriBaseId": base}}}
    assert read(sarif({"locations": [place]}, originalUriBaseIds=bases)).findings[0].path == path


def test_a_log_says_what_it_is_about_and_when_it_was_made():
    checkout = {"repositoryUri": "https://example.org/shop", "revisionId": "A" * 40}
    image = {"imageName": "shop:2", "imageID": "sha256:" + "b" * 64, "repoDigests": ["c" * 64]}
    log = sarif(
        versionControlProvenance=[checkout],
        properties=image,
        invocations=[{"endTimeUtc": "2031-06-30T12:00:00Z"}],
    )
    reading = read(log)
    assert reading.made == "2031-06-30T12:00:00Z"
    assert reading.subject == Subject("", "shop:2", ("c" * 64,), ("b" * 64,), ("a" * 40,))
    log["runs"] += sarif(versionControlProvenance=[checkout | {"revisionId": "d" * 40}])["runs"]
    assert "two commits" in problem(log)


def test_gitlab_findings_are_rated_and_keep_no_secret():
    entry = {
        "category": "secret_detection",
        "message": "Key opensesame found",
        "raw_source_code_extract": "opensesame",
        "severity": "Critical",
        "identifiers": [{"value": "key"}, {"value": 798}],
        "location": {"file": "a.env", "start_line": 3},
    }
    found = Finding("key", "error", "a.env", 3, "Key [redacted] found", "", "critical")
    assert read(gitlab_findings(entry, type="secret_detection")).findings == (found,)
    assert read({"version": "2.0", "vulnerabilities": [entry]}).findings == (found,)
    assert levels(gitlab_findings({"severity": "Unknown"}, {"severity": "Info"})) == [
        "error",
        "note",
    ]
    assert "'failure'" in problem(gitlab_findings(status="failure"), "tool_failed")
