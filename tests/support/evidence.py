"""Small reports in every format, and ways to build others."""

import base64
import json

import pytest

from shipseal.errors import UnusableReportError
from shipseal.readers.evidence import read_facts, read_report

CRITICAL_VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"


def encoded(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def read(content):
    return read_report("report", encoded(content))


def facts_of(*contents):
    return read_facts((f"report-{n}", encoded(content)) for n, content in enumerate(contents))


def problem(content, code=None):
    """The message of the refusal to read a report, whose code is checked if one is given."""
    with pytest.raises(UnusableReportError) as caught:
        read(content)
    assert caught.value.source == "report"
    assert code in (None, caught.value.code)
    return caught.value.message


def junit(cases, attributes=""):
    return f'<testsuites><testsuite name="unit" {attributes}>{cases}</testsuite></testsuites>'


def trx(results, summary='<ResultSummary outcome="Completed"/>'):
    return f"<TestRun><Results>{results}</Results>{summary}</TestRun>"


def go_test(*events):
    """Each event is an action, and then a test's name unless it is the package's."""
    rows = (dict(zip(("Action", "Test"), event.split(), strict=False)) for event in events)
    return "".join(json.dumps(row | {"Package": "shop"}) + "\n" for row in rows)


def gitlab_findings(*entries, **scan):
    return {"version": "15.0.0", "vulnerabilities": list(entries), "scan": {"type": "sast"} | scan}


def lcov(path, hits):
    lines = "".join(f"DA:{line},{count}\n" for line, count in hits.items())
    return f"TN:\nSF:{path}\n{lines}end_of_record\n"


def istanbul_summary(files):
    whole = [sum(column) for column in zip(*files.values(), strict=True)]
    return {
        path: {"lines": {"covered": covered, "total": total}}
        for path, (covered, total) in {"total": whole, **files}.items()
    }


def coverage_py(path, statements, executed, missing):
    file = {
        "summary": {"num_statements": statements},
        "executed_lines": executed,
        "missing_lines": missing,
    }
    return {"meta": {"format": 3}, "files": {path: file}, "totals": {}}


def sarif(*results, rules=(), **run):
    tool = {"driver": {"name": "linter", "rules": list(rules)}}
    return {"version": "2.1.0", "runs": [{"tool": tool, "results": list(results), **run}]}


def trivy(advisory, package="quill", version="1.0.0", kind="npm", **fields):
    found = {"VulnerabilityID": advisory, "PkgName": package, "InstalledVersion": version}
    result = {"Target": "lock", "Type": kind, "Vulnerabilities": [found | fields]}
    return {"SchemaVersion": 2, "ArtifactName": "app", "Results": [result]}


def grype(advisory, *aliases, severity="High", **artifact):
    match = {
        "vulnerability": {"id": advisory, "severity": severity},
        "relatedVulnerabilities": [{"id": alias, "severity": "Critical"} for alias in aliases],
        "artifact": {"name": "quill", "version": "1.0.0", "purl": "pkg:npm/quill@1.0.0"} | artifact,
    }
    return {"matches": [match], "descriptor": {"name": "grype"}}


def osv(*advisories, **package):
    entry = {
        "package": {"name": "quill", "version": "1.0.0", "ecosystem": "npm"} | package,
        "vulnerabilities": list(advisories),
    }
    return {"results": [{"source": {"path": "lock"}, "packages": [entry]}]}


def snyk(*issues, manager="npm", **project):
    package = {"name": "quill", "version": "1.0.0", "severity": "high"}
    found = [package | issue for issue in issues]
    return {"vulnerabilities": found, "packageManager": manager, "dependencyCount": 3} | project


def gitlab_scan(kind, *advisories, location=(), scan=(), **report):
    """Each advisory is an entry's identifiers, with spaces between them."""
    dependency = {"package": {"name": "quill"}, "version": "1.0.0"}
    entries = [
        {
            "severity": "High",
            "location": {"dependency": dependency, **dict(location)},
            "identifiers": [{"type": one.split("-")[0], "value": one} for one in names.split()],
        }
        for names in advisories
    ]
    run = {"type": f"{kind}_scanning", "status": "success", **dict(scan)}
    return {"version": "15.0.7", "vulnerabilities": entries, "scan": run} | report


def openvex(*statements, **document):
    return {"@context": "https://openvex.dev/ns", "statements": list(statements), **document}


def cyclonedx(*entries, **document):
    return {"bomFormat": "CycloneDX", "vulnerabilities": list(entries), **document}


def attested(predicate, kind="custom", image=""):
    """A DSSE envelope. `image` is the statement's subject, as `name@sha256:…`."""
    name, _, digest = image.partition("@sha256:")
    about = [{"name": name, "digest": {"sha256": digest}}] if image else []
    statement = {"subject": about, "predicateType": kind, "predicate": predicate}
    payload = base64.b64encode(encoded(statement)).decode()
    return {"payloadType": "application/vnd.in-toto+json", "payload": payload, "signatures": []}


def _counts(critical=0, high=0, medium=0, low=0, unknown=0):
    counts = {"critical": critical, "high": high, "medium": medium, "low": low, "unknown": unknown}
    return {"total": sum(counts.values()), **counts}


_ONE_FAILED = {"total": 2, "passed": 1, "failed": 1, "skipped": 0, "flaky": 0}
_HALF = {"lines_covered": 1, "lines_total": 2}
_VIA = {
    "source": 7,
    "name": "quill",
    "url": "https://example.org/GHSA-aaaa-bbbb-cccc",
    "severity": "moderate",
}
_ADK = {
    "eval_case_results": [
        {
            "final_eval_status": status,
            "overall_eval_metric_results": [{"metric_name": "match", "score": score}],
        }
        for status, score in ((1, 1.0), (2, 0.5))
    ]
}

#: By format, a report and its summary.
SAMPLES = {
    "junit": (
        junit('<testcase name="a"/><testcase classname="b" name="c"><failure/></testcase>'),
        {"total": 2, "passed": 1, "failed": 1, "skipped": 0, "flaky": 0},
    ),
    "trx": (
        trx('<UnitTestResult testName="a" outcome="Passed"/><UnitTestResult testName="b"/>'),
        _ONE_FAILED,
    ),
    "nunit": (
        '<test-run result="Failed"><test-case name="a" result="Passed"/>'
        '<test-case name="b" result="Failed"/></test-run>',
        _ONE_FAILED,
    ),
    "go-test": (go_test("start", "run A", "pass A", "run B", "fail B", "fail"), _ONE_FAILED),
    "gitlab-findings": (
        gitlab_findings({"name": "Weak hash", "severity": "Medium", "location": {"file": "a.py"}}),
        {"error": 0, "warning": 1, "note": 0},
    ),
    "cobertura": (
        '<coverage lines-valid="9"><class filename="a.py"><method><line number="1" hits="2"/>'
        '</method><line number="1" hits="0"/><line number="2" hits="0"/></class></coverage>',
        _HALF,
    ),
    "clover": (
        '<coverage><project><file path="a.js"><line num="1" count="1" type="stmt"/>'
        '<line num="2" count="0" type="cond"/><line num="3" count="1" type="method"/>'
        "</file></project></coverage>",
        _HALF,
    ),
    "jacoco": (
        '<report><package name="a"><sourcefile name="B.java"><line nr="1" mi="2" ci="1"/>'
        '<line nr="2" mi="3" ci="0"/></sourcefile></package></report>',
        _HALF,
    ),
    "lcov": (lcov("a.c", {1: 4, 2: 0}), _HALF),
    "go-cover": (
        "mode: set\nm/a.go:1.1,4.2 3 0\nm/a.go:5.1,6.2 2 0\nmode: set\nm/a.go:1.1,4.2 3 1\n",
        {"lines_covered": 3, "lines_total": 5},
    ),
    "coverage-py": (coverage_py("a.py", 2, executed=[1, 2], missing=[3]), _HALF),
    "istanbul-summary": (istanbul_summary({"/src/b.js": (1, 2)}), _HALF),
    "istanbul": (
        {
            "c.js": {
                "statementMap": {"0": {"start": {"line": 1}}, "1": {"start": {"line": 2}}},
                "s": {"0": 3, "1": 0},
            }
        },
        _HALF,
    ),
    "sarif": (
        sarif(
            {
                "ruleId": "R1",
                "message": {"text": "Unused name"},
                "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.py"}}}],
            },
            rules=[{"id": "R1", "defaultConfiguration": {"level": "error"}}],
        ),
        {"error": 1, "warning": 0, "note": 0},
    ),
    "trivy": (trivy("CVE-2031-1", Severity="LOW"), _counts(low=1)),
    "grype": (grype("GHSA-1", "CVE-2031-1"), _counts(high=1)),
    "osv-scanner": (osv({"id": "OSV-1", "severity": [{"score": CRITICAL_VECTOR}]}), _counts(1)),
    "npm-audit": (
        {
            "auditReportVersion": 2,
            "vulnerabilities": {"quill": {"via": [_VIA]}, "editor": {"via": ["quill"]}},
        },
        _counts(medium=1),
    ),
    "pip-audit": (
        {
            "dependencies": [
                {"name": "Ink_Pot", "version": "2.0", "vulns": [{"id": "PYSEC-1"}]},
                {"name": "own", "skip_reason": "editable"},
            ]
        },
        _counts(unknown=1),
    ),
    "snyk": (snyk({"id": "SNYK-JS-QUILL-1"}), _counts(high=1)),
    "gitlab-dependency-scanning": (
        gitlab_scan("dependency", "CVE-2031-1", location={"file": "yarn.lock"}),
        _counts(high=1),
    ),
    "gitlab-container-scanning": (
        gitlab_scan("container", "CVE-2031-1", location={"operating_system": "debian:12"}),
        _counts(high=1),
    ),
    "cyclonedx": (
        cyclonedx(
            {"id": "CVE-2031-2", "ratings": [{"score": 7.0}], "affects": [{"ref": "q"}]},
            components=[{"bom-ref": "q", "name": "quill", "purl": "pkg:npm/quill@1.0.0"}],
        ),
        _counts(high=1),
    ),
    "openvex": (
        openvex(
            {
                "vulnerability": {"name": "CVE-2031-1"},
                "status": "fixed",
                "products": [{"@id": "a"}],
            },
            timestamp="2031-01-01T00:00:00Z",
        ),
        {"statements": 1},
    ),
    "csaf": (
        {
            "document": {
                "csaf_version": "2.0",
                "tracking": {"current_release_date": "2031-01-01T00:00:00Z"},
            },
            "product_tree": {"full_product_names": [{"name": "shop", "product_id": "P"}]},
            "vulnerabilities": [{"cve": "CVE-2031-1", "product_status": {"fixed": ["P"]}}],
        },
        {"statements": 1},
    ),
    "plain-metrics": ({"metrics": {"start ms": 412.5, "n": 3}}, {"start ms": 412.5, "n": 3}),
    "k6": (
        {
            "metrics": {
                "http_reqs": {"type": "counter", "values": {"count": 9}},
                "wait{status:200}": {"values": {"p(99.9)": 1.5}, "thresholds": {"x": {"ok": True}}},
            }
        },
        {"http_reqs.count": 9, "wait{status:200}.p99.9": 1.5},
    ),
    "attested": (attested(trivy("CVE-1", Severity="HIGH")), _counts(high=1)),
    "slsa": (attested({}, "https://slsa.dev/provenance/v1"), {"statements": 1}),
    "prometheus": (
        '# TYPE jobs counter\njobs{b="y", a="x\\"}",} 1e3 1700000000\nup 1\n',
        {'jobs{a="x\\"}",b="y"}': 1000, "up": 1},
    ),
    "promptfoo": (
        {
            "results": {
                "stats": {"tokenUsage": {"total": 30}},
                "results": [
                    {"success": True, "cost": 0.1, "latencyMs": 10},
                    {"success": False, "cost": 0.2, "latencyMs": 20},
                ],
            }
        },
        {
            "promptfoo.cases": 2,
            "promptfoo.pass_rate": 0.5,
            "promptfoo.cost": 0.3,
            "promptfoo.tokens": 30,
            "promptfoo.latency_ms.avg": 15,
        },
    ),
    "adk-eval": (
        json.dumps(json.dumps(_ADK)),
        {"adk.cases": 2, "adk.pass_rate": 0.5, "adk.match": 0.75},
    ),
}
