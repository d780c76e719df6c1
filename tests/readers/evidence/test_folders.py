"""Which files in an evidence folder are given to the gate, and which are passed over."""

import base64
import gzip
import io
import tarfile
import zipfile

import pytest

from shipseal.errors import InputError
from shipseal.readers.evidence import read_facts
from shipseal.workflows.evidence import collect_evidence, may_be_report
from tests.support.codes import raises_code
from tests.support.evidence import SAMPLES, encoded, junit
from tests.support.trees import write_tree

GREEN = junit('<testcase name="a"/>')
RED = SAMPLES["junit"][0]
OWN = '<testsuites name="shipseal"><testcase classname="shipseal" name="decision"/></testsuites>'
NO_TESTS = '<testsuite schema="surefire-test-report.xsd" tests="0" errors="0" failures="0"/>'


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, encoded(content))
    return data.getvalue()


def tarred(name, content):
    data, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(content)
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content.encode()))
    return data.getvalue()


def failsafe(attributes="", inner=""):
    return f"<failsafe-summary {attributes}>{inner}</failsafe-summary>"


def signed(statement):
    return {"payloadType": "a", "payload": base64.b64encode(encoded(statement)).decode()}


def collected(folder, files):
    write_tree(folder, {name: encoded(content) for name, content in files.items()})
    return collect_evidence([folder])


def cases(table):
    return pytest.mark.parametrize("name", table)


@cases(SAMPLES)
def test_a_report_is_found_under_any_name(tmp_path, name):
    given = collected(tmp_path, {"deep/output.txt": SAMPLES[name][0]})
    assert [report.format for report in read_facts(given.reports).reports] == [name]


@cases(SAMPLES)
def test_a_report_that_is_cut_short_is_unusable_under_any_name(tmp_path, name):
    given = collected(tmp_path, {"a.xml": GREEN, "output": encoded(SAMPLES[name][0])[:-3]})
    assert read_facts(given.reports).reports[1].problem


OTHERS = {
    "index.html": "<!doctype html><p>1 failure",
    "notes.md": "<b>Note</b> & see lint.sarif",
    "badge.svg": '<?xml version="1.0"?><svg/>',
    "shot.png": b"\x89PNG\0",
    "._junit.xml": b"\0\5\x16\7",
    "output.bin.idx": "",
    "nohup.out": "",
    "shop.CartTest.txt": "-----\nTests run: 1, Failures: 0\n",
    "build.txt": "Step 1\nCompiling the sources\n",
    "maven.log": "[INFO] Building\n",
    "times.log": "[2031-06-30 12:00] Started\n",
    "server.json": '{"level":"error","error":"late"}\n{"level":"info"}\n',
    "status.json": {"format": 5, "files": {}, "errors": []},
    "tsconfig.json": "{\n// No options\n}",
    "testng-failed.xml": "<suite/>",
    "bom.json": {"bomFormat": "CycloneDX", "components": [], "vulnerabilities": []},
    "bom.att": signed({"predicateType": "https://cyclonedx.org/bom"}),
    "requirements.txt": "quill==1.0\n",
    "verdict.xml": OWN,
    "verdict.json": {"outcome": "fail", "rules": [], "warnings": []},
    "failsafe-summary.xml": failsafe('result="254" timeout="false"'),
    "testng-results.xml": '<testng-results failed="0"/>',
    "TEST-Outer.xml": NO_TESTS,
    "out/.last-run.json": {"status": "passed", "failedTests": []},
    "jacoco.exec": b"\1\xc0\xc0\x10\7",
    ".coverage": b"SQLite format 3\0 coverage_schema",
    "unpacked.zip": zipped({"junit.xml": GREEN, "a.json": {"error": "late"}}),
    "trace.zip": zipped({"test.trace": "", "a.json": {"metrics": {"a": 1}}}),
    "shop.seal": zipped({"attestation.sigstore.json": "{}", "a.xml": RED}),
    "log.gz": gzip.compress(b"Started\n"),
}


@cases(OTHERS)
def test_what_is_no_report_is_passed_over_and_listed(tmp_path, name):
    given = collected(tmp_path, {"junit.xml": GREEN, name: OTHERS[name]})
    assert given.reports == [("junit.xml", GREEN.encode())]
    assert [line.partition(" (")[0] for line in given.passed_over] == [name]


UNUSABLE = {
    "empty.xml": ("", "empty"),
    "cover.out": ("", "empty"),
    "noise.json": ("npm ERR! offline\n", "known format"),
    "denied.json": ("<html>Sign in</html>", "known format"),
    "cut.xml": ("<?xml version", "cut short"),
    "scan.json": ({}, "known format"),
    "unknown-json": ({"checks": [{"status": "FAILED"}]}, "known format"),
    "unknown-xml": ('<lint><issue id="a"/></lint>', "known format"),
    "list": ({"items": [{"severity": "HIGH"}]}, "inventory"),
    "vuln.att": (signed({"predicateType": "https://example.org/vuln/v1"}), "not read"),
    "no-tests.xml": (junit(""), "no tests"),
    "timeout": (failsafe('timeout="true"'), "Failsafe"),
    "crash": (failsafe("", "<failureMessage>The fork ended</failureMessage>"), "Failsafe"),
    "lost": (failsafe('result="255"', "<errors>1</errors>"), "Failsafe"),
    "last-run": ({"status": "interrupted", "failedTests": []}, "--reporter=junit"),
    "testng": ('<testng-results failed="1"/>', "junitreports"),
    "zip": (zipped({"a/b": RED}), "Unpack"),
    "nested": (zipped({"a.tgz": tarred("b", RED)}), "Unpack"),
    "gzip": (gzip.compress(RED.encode()), "Unpack"),
    "broken-zip": (zipped({"a": RED})[:50], "Unpack"),
    "xunit": ("<assemblies/>", "--logger trx"),
    "nunit2": ("<test-results/>", "nunit3-console"),
    "tap": ("TAP version 13\nnot ok 1\n", "--test-reporter=junit"),
    "jest": ({"numFailedTests": 0, "testResults": []}, "jest-junit"),
    "mocha": ({"stats": {"passes": 1}}, "--reporter xunit"),
    "playwright": ({"config": {}, "suites": []}, "--reporter=junit"),
    "rspec": ({"examples": [], "summary": {}}, "RspecJunitFormatter"),
    "cucumber": ([{"uri": "a", "elements": []}], "--format junit"),
    "checkstyle": ("<checkstyle/>", "-f sarif"),
    "pmd": ("<pmd/>", "--format sarif"),
    "spotbugs": ("<BugCollection/>", "-sarif"),
    "eslint": ([{"filePath": "a", "messages": []}], "eslint-formatter-sarif"),
    "ruff": ([{"code": "F401", "noqa_row": 1}], "--output-format sarif"),
    "bandit": ({"results": [], "metrics": {"_totals": {}}}, "bandit --format sarif"),
    "gosec": ({"Issues": [], "Stats": {}}, "-fmt sarif"),
    "gitleaks": ([{"RuleID": "key"}], "--report-format sarif"),
    "climate": ([{"fingerprint": "a", "location": {}}], "Code Climate"),
    "opencover": ("<CoverageSession/>", "cobertura"),
    "owasp": ({"reportSchema": "1.1", "dependencies": []}, "--format SARIF"),
    "cargo": ({"database": {}, "lockfile": {}, "vulnerabilities": {}}, "Cargo.lock"),
    "govulncheck": ('{\n"config": {"protocol_version": "v1"}\n}\n{}', "-format sarif"),
    "yarn": ('{"type":"auditAdvisory"}\n{"type":"auditSummary"}\n', "yarn.lock"),
    "k8s": ({"ClusterName": "a", "Resources": []}, "trivy image"),
}


@cases(UNUSABLE)
def test_what_may_hold_a_failure_is_unusable_and_says_why(tmp_path, name):
    content, words = UNUSABLE[name]
    given = collected(tmp_path, {"junit.xml": GREEN, name: content})
    (problem,) = filter(None, (report.problem for report in read_facts(given.reports).reports))
    assert words in problem
    assert not given.passed_over


def test_a_companion_is_passed_over_beside_the_report_that_says_the_same(tmp_path):
    files = {
        "a.xml": RED,
        "b.xml": failsafe('result="255"', "<failures>1</failures>"),
        "c.info": SAMPLES["lcov"][0],
        "d.xml": "<CoverageSession/>",
    }
    assert [name for name, _ in collected(tmp_path, files).reports] == ["a.xml", "c.info"]


def test_raw_coverage_alone_says_how_to_make_a_report(tmp_path):
    given = collected(tmp_path, {"jacoco.exec": OTHERS["jacoco.exec"]})
    assert "jacoco:report" in read_facts(given.reports).reports[0].problem


@pytest.mark.parametrize("start", [b"\x1aE\xdf\xa3", b"Started\n", b'{"traceEvents":[{"a":1},'])
def test_a_huge_file_that_is_no_report_trips_no_limit(tmp_path, start):
    with (tmp_path / "huge").open("wb") as file:
        file.write(start)
        file.truncate(2**33)
    assert len(collected(tmp_path, {"junit.xml": GREEN}).passed_over) == 1


def test_a_named_file_is_given_whatever_it_is_and_only_once(tmp_path):
    write_tree(tmp_path, {"r/a.xml": GREEN.encode(), "r/own": OWN.encode(), "none/a.txt": b"Hi"})
    given = collect_evidence([tmp_path / name for name in ("r", "none", "r/own", "r/a.xml")])
    assert given.passed_over == ("a.txt (a log or other text)",)
    problems = {one.name: one.problem for one in read_facts(given.reports).reports}
    assert list(problems) == ["a.xml", "none/ (holds no report)", "own"]
    assert "empty" in problems["none/ (holds no report)"]
    assert "own verdict" in problems["own"]


def test_a_link_to_a_report_that_is_gone_is_an_error(tmp_path):
    (tmp_path / "junit.xml").symlink_to("gone")
    with raises_code("file_access", InputError, r"junit\.xml: .*no such"):
        collect_evidence([tmp_path])


def test_a_verdict_may_not_replace_a_report_of_any_name(tmp_path):
    write_tree(tmp_path, {"coverage.txt": SAMPLES["go-cover"][0].encode(), "verdict.txt": b"PASS"})
    assert may_be_report(tmp_path / "coverage.txt")
    assert not may_be_report(tmp_path / "verdict.txt")
