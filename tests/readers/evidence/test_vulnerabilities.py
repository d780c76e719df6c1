import pytest

from shipseal.model.facts import Vulnerability
from shipseal.model.severity import rate
from tests.support.evidence import (
    CRITICAL_VECTOR,
    SAMPLES,
    facts_of,
    grype,
    osv,
    problem,
    read,
    trivy,
)


@pytest.mark.parametrize(
    ("label", "score", "vector", "severity"),
    [
        ("MODERATE", 9.8, None, "medium"),
        ("Negligible", None, None, "low"),
        ("Unknown", 3.9, None, "low"),
        (None, 4.0, None, "medium"),
        (None, 7.0, None, "high"),
        (None, 9.0, None, "critical"),
        (None, 0, None, "unknown"),
        (None, None, "AV:N/AC:L/Au:N/C:P/I:P/A:P", "high"),
        (None, 0, CRITICAL_VECTOR, "critical"),
        (None, None, "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:N/VA:N/SC:N/SI:N/SA:N", "high"),
        ("severe", None, "CVSS:3.1/AV:?", "unknown"),
    ],
)
def test_severity(label, score, vector, severity):
    assert rate(label, [(score, vector)]) == severity


def test_a_chain_of_aliases_is_one_finding_across_scanners():
    merged = facts_of(
        trivy("CVE-2031-1", Severity="LOW", FixedVersion="1.0.1, 2.0.0"),
        osv({"id": "OSV-1", "aliases": ["GHSA-1"]}),
        grype("GHSA-1", "CVE-2031-1"),
    )
    assert merged.vulnerabilities == (
        Vulnerability(
            "CVE-2031-1",
            "high",
            "quill",
            "1.0.0",
            "pkg:npm/quill@1.0.0",
            aliases=("GHSA-1", "OSV-1"),
            fixed_in=("1.0.1", "2.0.0"),
            paths=("lock",),
        ),
    )


@pytest.mark.parametrize(
    "reports",
    [
        (
            trivy("A", "m/x", "v1.2.0", "gomod"),
            osv({"id": "A"}, name="m/x", version="1.2.0", ecosystem="Go"),
        ),
        (trivy("A", "Ink_Pot", kind="pip"), osv({"id": "A"}, name="ink-pot", ecosystem="PyPI")),
        (trivy("A", "g:a", kind="jar"), grype("A", name="a", purl="pkg:maven/g/a@1.0.0")),
        (trivy("A", kind="debian"), grype("A", purl="pkg:deb/debian/quill@1.0.0?arch=all")),
    ],
)
def test_scanners_spell_one_package_differently(reports):
    (finding,) = facts_of(*reports).vulnerabilities
    assert finding.purl


def test_another_version_ecosystem_or_advisory_is_another_finding():
    reports = trivy("A"), trivy("A", version="1.0.1"), trivy("A", kind="pip"), trivy("B")
    assert len(facts_of(*reports).vulnerabilities) == 4


def test_a_bulletin_does_not_join_the_flaws_that_it_covers():
    reports = [trivy(advisory, VendorIDs=["DSA-1"]) for advisory in ("CVE-1", "CVE-2")]
    assert len(facts_of(*reports).vulnerabilities) == 2


def test_a_finding_with_no_version_stays_apart_and_learns_its_aliases():
    merged = facts_of(SAMPLES["npm-audit"][0], grype("CVE-2031-1", "GHSA-aaaa-bbbb-cccc"))
    assert {(one.id, one.version) for one in merged.vulnerabilities} == {
        ("CVE-2031-1", ""),
        ("CVE-2031-1", "1.0.0"),
    }


def test_older_shapes():
    results = SAMPLES["trivy"][0]["Results"]
    assert read(results) == read({"SchemaVersion": 2, "Results": results})
    assert read(SAMPLES["pip-audit"][0]["dependencies"]) == read(SAMPLES["pip-audit"][0])
    advisory = {
        "module_name": "quill",
        "severity": "high",
        "cves": ["CVE-2031-1"],
        "findings": [{"version": "1.0.0"}, {"version": "1.0.0"}, {"version": "1.1.0"}],
    }
    found = read({"advisories": {"7": advisory}, "metadata": {}}).vulnerabilities
    assert [one.purl for one in found] == ["pkg:npm/quill@1.0.0", "pkg:npm/quill@1.1.0"]


def test_a_commit_stands_in_for_a_version():
    (found,) = read(osv({"id": "A"}, name="", version="", commit="abc")).vulnerabilities
    assert (found.package, found.version) == ("lock", "abc")


@pytest.mark.parametrize(
    "report",
    [
        {"SchemaVersion": 2, "ArtifactName": "app"},
        {"SchemaVersion": 2, "Results": [{"Class": "os-pkgs"}, {"Class": "secret"}]},
        {"matches": [], "descriptor": {}},
        {"results": None, "experimental_config": {}},
        {"auditReportVersion": 2, "vulnerabilities": {}},
        {"dependencies": [], "fixes": []},
    ],
)
def test_a_clean_scan(report):
    assert read(report).vulnerabilities == ()


@pytest.mark.parametrize(
    ("report", "code", "fact"),
    [
        ({"SchemaVersion": 2, "Results": [{"Class": "license"}]}, "nothing_measured", ""),
        (trivy(" "), "malformed", "no id"),
        ({"results": [{"check_id": "a"}]}, "malformed", "source"),
        ({"auditReportVersion": 3}, "unread_format", "$.auditReportVersion"),
        (
            {"auditReportVersion": 2, "vulnerabilities": {"a": {"via": ["b"]}}},
            "malformed",
            "advisories",
        ),
    ],
)
def test_unusable_scans(report, code, fact):
    assert fact in problem(report, code)
