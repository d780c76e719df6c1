"""What scanners' reports show besides their findings, and that none of those is dropped."""

import pytest

from shipseal.model.facts import Finding, Subject
from shipseal.policy.scan_coverage import LANGUAGE_TYPES, SYSTEM_TYPES
from tests.support.codes import raises_code
from tests.support.evidence import facts_of, gitlab_scan, grype, osv, problem, read, snyk, trivy

SERVED, LOCAL = "a" * 64, "b" * 64
CLEAN_GRYPE = {"matches": [], "descriptor": {}}
FLAWS = ["CVE-2031-1", "CVE-2031-2"]


def trivy_results(*results, **report):
    return {"SchemaVersion": 2, "ArtifactName": "app", "Results": list(results), **report}


def test_trivy_gives_its_image_date_system_and_packages():
    packages = [
        {"Name": "zlib", "Identifier": {"PURL": "pkg:rpm/redhat/zlib@1.2-3?epoch=1"}},
        {"Name": "tar", "Version": "1.3", "Release": "4.el7"},
    ]
    reading = read(
        trivy_results(
            {"Class": "os-pkgs", "Type": "redhat", "Packages": packages},
            {"Class": "lang-pkgs", "Type": "jar"},
            ArtifactType="container_image",
            CreatedAt="2031-01-01T02:00:00.123456789+02:00",
            Trivy={"Server": {"VulnerabilityDB": {"UpdatedAt": "2030-12-30T00:00:00Z"}}},
            Metadata={
                "OS": {"Family": "redhat", "Name": "7.9", "EOSL": True},
                "ImageID": f"sha256:{LOCAL}",
                "RepoDigests": [f"app@sha256:{SERVED}"],
                "ImageConfig": {"config": {"Labels": {"vcs-ref": "c" * 40}}},
            },
        )
    )
    assert reading.subject == Subject("", "app", (SERVED,), (LOCAL,))
    assert reading.made == "2031-01-01T00:00:00Z"
    assert reading.scan.packages == ("pkg:rpm/redhat/tar@1.3-4.el7", "pkg:rpm/redhat/zlib@1.2-3")
    assert (reading.scan.ecosystems, reading.scan.listed) == (("rpm",), ("rpm",))
    assert reading.scan.end_of_life == "redhat 7.9"
    assert reading.scan.database_built == "2030-12-30T00:00:00Z"
    assert reading.findings is None


def test_trivy_gives_a_repositorys_commit():
    assert read(trivy_results(Metadata={"Commit": "C" * 40})).subject.commits == ("c" * 40,)


@pytest.mark.parametrize("database", [{"built": "2031-01-01"}, {"status": {"built": "2031-01-01"}}])
def test_grype_gives_its_image_dates_and_end_of_life(database):
    image = {"userInput": "app", "manifestDigest": LOCAL, "repoDigests": [f"app@sha256:{SERVED}"]}
    alert = {"type": "distro-eol", "metadata": {"name": "debian", "version": "9"}}
    reading = read(
        {
            "matches": [],
            "source": {"type": "image", "target": image},
            "alertsByPackage": [{"alerts": [alert]}],
            "descriptor": {"timestamp": "2031-01-02T00:00:00Z", "db": database},
        }
    )
    assert reading.subject == Subject("", "app", (SERVED,), (LOCAL,))
    assert (reading.made[:10], reading.scan.database_built[:10]) == ("2031-01-02", "2031-01-01")
    assert reading.scan.end_of_life == "debian 9"


@pytest.mark.parametrize(
    ("name", "image_id", "manifest", "served"),
    [
        ("example.org/app", "2b1ddccd93267650", f"sha256:{SERVED}", True),
        (f"example.org/app:sha256:{SERVED}", "DocumentRoot-Image-app", LOCAL, True),
        ("example.org/app:2", f"pkg:oci/app@sha256:{SERVED}?arch=arm64", "", True),
        ("localhost/app:2", f"pkg:oci/app@sha256:{SERVED}?arch=arm64", "", False),
        ("example.org/app", "2b1ddccd93267650", "2", False),
        ("example.org/app:2", "DocumentRoot-Image-app", f"sha256:{SERVED}", False),
        ("example.org/app", f"sha256:{LOCAL}", f"sha256:{SERVED}", False),
        ("app.tar", "2b1ddccd93267650", f"sha256:{SERVED}", False),
    ],
)
def test_grype_on_an_sbom_gives_the_digest_that_it_was_made_of(name, image_id, manifest, served):
    image = {"userInput": name, "imageID": image_id, "manifestDigest": manifest, "repoDigests": []}
    reading = read(CLEAN_GRYPE | {"source": {"type": "image", "target": image}})
    assert reading.subject.registry_digests == ((SERVED,) if served else ())


@pytest.mark.parametrize(
    ("report", "ecosystems", "listed"),
    [
        (trivy_results(), (), ()),
        (trivy_results({"Type": "alpine"}, {"Type": "jar"}), ["apk", "maven"], ()),
        (CLEAN_GRYPE, LANGUAGE_TYPES, ()),
        (CLEAN_GRYPE | {"distro": {"name": "ubuntu"}}, {*LANGUAGE_TYPES, "deb"}, ()),
        (
            CLEAN_GRYPE
            | {
                "distro": {"name": "archlinux"},
                "alertsByPackage": [{"alerts": [{"type": "distro-disabled"}]}],
            },
            LANGUAGE_TYPES,
            (),
        ),
        (osv({"id": "A"}), LANGUAGE_TYPES - {"cocoapods"}, ()),
        (osv(deprecated=True), LANGUAGE_TYPES - {"cocoapods"}, ()),
        (osv(), ["npm"], ["npm"]),
        (osv(ecosystem="Red Hat:enterprise_linux:9"), ["rpm"], ["rpm"]),
        ({"auditReportVersion": 2, "metadata": {"dependencies": {"total": 9}}}, ["npm"], ()),
        ({"auditReportVersion": 2, "metadata": {"dependencies": {"total": 0}}}, (), ()),
        ({"advisories": {}, "metadata": {"dependencies": 0, "totalDependencies": 0}}, (), ()),
        ([{"name": "ink", "version": "1", "vulns": []}], ["pypi"], ["pypi"]),
        ([{"name": "ink", "skip_reason": "not on the index"}], (), ()),
        (
            [snyk(), snyk(manager="gradle"), snyk(manager="pip", dependencyCount=0)],
            ["maven", "npm"],
            (),
        ),
        (gitlab_scan("container"), SYSTEM_TYPES, ()),
        (gitlab_scan("dependency", scan={"analyzer": {"id": "gemnasium-maven"}}), ["maven"], ()),
        (gitlab_scan("dependency", version="3.0.0", dependency_files=[]), (), ()),
        (
            gitlab_scan(
                "dependency",
                dependency_files=[
                    {"package_manager": "bundler", "dependencies": [{"package": {"name": "ink"}}]}
                ],
            ),
            ["gem"],
            ["gem"],
        ),
    ],
)
def test_what_a_report_covered(report, ecosystems, listed):
    scan = read(report).scan
    assert (scan.ecosystems, scan.listed) == (tuple(sorted(ecosystems)), tuple(listed))


def test_osv_names_the_installed_package_and_not_its_source():
    report = osv(name="glibc", os_package_name="libc6", ecosystem="Debian:12")
    assert read(report).scan.packages == ("pkg:deb/debian/libc6@1.0.0",)


@pytest.mark.parametrize(
    "report",
    [
        CLEAN_GRYPE | {"ignoredMatches": grype("A")["matches"]},
        trivy_results(
            {
                "Type": "npm",
                "ExperimentalModifiedFindings": [
                    {
                        "Type": "vulnerability",
                        "Finding": trivy("A")["Results"][0]["Vulnerabilities"][0],
                    },
                    {"Type": "license", "Finding": {"Name": "MIT"}},
                ],
            }
        ),
        snyk(filtered={"ignore": snyk({"id": "A"})["vulnerabilities"]}),
        snyk(filtered={"patch": snyk({"id": "A"})["vulnerabilities"]}),
        snyk(manager="deb", applications=[snyk({"id": "A"}, {"id": "B", "type": "license"})]),
    ],
)
def test_findings_that_a_scanner_sets_aside_count(report):
    assert [(one.id, one.purl) for one in read(report).vulnerabilities] == [
        ("A", "pkg:npm/quill@1.0.0")
    ]


def test_trivys_secrets_and_failed_checks_are_findings():
    secret = {"RuleID": "key", "Severity": "CRITICAL", "StartLine": 3, "Match": "KEY=hunter2"}
    check = {"ID": "DS1", "Severity": "MEDIUM", "Status": "FAIL", "CauseMetadata": {"StartLine": 2}}
    results = [
        {"Target": ".env", "Class": "secret", "Secrets": [secret]},
        {
            "Target": "Dockerfile",
            "Class": "config",
            "Misconfigurations": [check | {"ID": "DS2", "Status": "PASS"}],
            "ExperimentalModifiedFindings": [{"Type": "misconfiguration", "Finding": check}],
        },
    ]
    alone = read(trivy_results(*results))
    assert alone.findings == (
        Finding("DS1", "warning", "Dockerfile", 2, "", "Trivy", "medium"),
        Finding("key", "error", ".env", 3, "", "Trivy", "critical"),
    )
    assert (alone.kind, alone.vulnerabilities, alone.scan) == ("findings", None, None)
    both = read(trivy_results(*results, {"Class": "os-pkgs", "Type": "alpine"}))
    assert (both.findings, both.vulnerabilities) == (alone.findings, ())


@pytest.mark.parametrize(
    "report",
    [
        grype("USN-1-1", *FLAWS),
        osv({"id": "USN-1-1", "upstream": [*FLAWS, "UBUNTU-CVE-2031-1"]}),
        osv({"id": "USN-1-1", "related": FLAWS}),
        osv({"id": "USN-1-1", "aliases": [*FLAWS, "GHSA-1"]}),
        snyk({"id": "USN-1-1", "identifiers": {"CVE": FLAWS, "CWE": ["CWE-1"]}}),
        gitlab_scan("dependency", "USN-1-1 CVE-2031-1 CVE-2031-2 CWE-1"),
    ],
)
def test_a_bulletins_flaws_are_no_aliases_and_stay_apart(report):
    others = (trivy(flaw, VendorIDs=["USN-1-1"]) for flaw in FLAWS)
    *flaws, bulletin = facts_of(report, *others).vulnerabilities
    assert [(one.id, one.fixes) for one in flaws] == [(flaw, ()) for flaw in FLAWS]
    assert (bulletin.id, bulletin.aliases, list(bulletin.fixes)) == ("USN-1-1", (), FLAWS)


def test_flaws_that_only_merging_brings_together_are_no_aliases():
    (found,) = facts_of(*(grype("GHSA-1", flaw) for flaw in FLAWS)).vulnerabilities
    assert (found.aliases, list(found.fixes)) == ((), FLAWS)


def test_qualifiers_are_kept():
    purls = (f"pkg:deb/debian/quill@1.0.0?{one}" for one in ("Arch=all&epoch=", "distro=a%2Bb#c"))
    (found,) = facts_of(*(grype("A", purl=purl) for purl in purls)).vulnerabilities
    assert found.qualifiers == ("arch=all", "distro=a+b")


def npm_audit(vulnerable, **package):
    via = {"source": 1, "range": vulnerable}
    return {"auditReportVersion": 2, "vulnerabilities": {"quill": {"via": [via], **package}}}


def osv_events(*events):
    affected = {"package": {"name": "quill"}, "ranges": [{"events": list(events)}]}
    return osv({"id": "A", "affected": [affected]})


@pytest.mark.parametrize(
    ("reports", "unfixed"),
    [
        ([trivy("A")], True),
        ([trivy("A", FixedVersion="2")], False),
        ([trivy("A"), grype("A")], False),
        ([osv({"id": "A"})], False),
        ([osv_events({"introduced": "0"})], True),
        ([osv_events({"introduced": "0"}, {"fixed": "2"})], False),
        ([npm_audit("*")], False),
        ([npm_audit("*", fixAvailable={"name": "editor"})], False),
        ([npm_audit("<=2", fixAvailable=False)], True),
        ([npm_audit("<2", fixAvailable=False)], False),
        ([snyk({"id": "A", "fixedIn": []})], True),
        ([snyk({"id": "A", "fixedIn": [], "isUpgradable": True})], False),
        ([gitlab_scan("dependency", "A")], False),
    ],
)
def test_a_finding_is_unfixed_only_if_every_scanner_says_so(reports, unfixed):
    assert [one.unfixed for one in facts_of(*reports).vulnerabilities] == [unfixed]


def test_snyk_container():
    issue = {"id": "A", "name": "glibc/libc6", "packageManager": "debian:12"}
    binaries = {
        "issuesData": {"B": {"id": "B", "severity": "high", "severityWithCritical": "critical"}},
        "affectedPkgs": {"node": {"pkg": {"name": "node", "version": "8"}, "issues": {"B": {}}}},
    }
    reading = read(
        snyk(
            issue,
            manager="deb",
            projectName="docker-image|team/shop",
            path="team/shop:2.0.0/shop",
            docker={"binariesVulns": binaries},
        )
    )
    assert reading.subject.image == "team/shop:2.0.0"
    assert [(one.purl or one.package, one.severity) for one in reading.vulnerabilities] == [
        ("pkg:deb/debian/libc6@1.0.0", "high"),
        ("node", "critical"),
    ]


def test_gitlab_container():
    location = {"operating_system": "alpine 3.20", "image": f"shop@sha256:{SERVED}"}
    report = gitlab_scan(
        "container", "A", location=location, scan={"end_time": "2031-01-01T09:00:00"}
    )
    report["vulnerabilities"][0]["solution"] = "Upgrade quill from 1.0.0 to 1.0.1"
    reading = read(report)
    (found,) = reading.vulnerabilities
    assert (found.purl, found.fixed_in) == ("pkg:apk/alpine/quill@1.0.0", ("1.0.1",))
    assert (reading.subject.registry_digests, reading.made) == ((SERVED,), "2031-01-01T09:00:00Z")


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ({"ok": False, "error": "Not signed in", "path": "."}, "Not signed in"),
        ([snyk(), {"ok": False, "error": "No lock file", "path": "web"}], "No lock file"),
        ([{"ok": False, "error": "No lock file", "path": "web"}, snyk()], "No lock file"),
        (gitlab_scan("container", scan={"status": "failure"}), "'failure'"),
        (gitlab_scan("dependency", scan={"status": "failure"}), "'failure'"),
    ],
)
def test_a_run_that_failed_is_unusable(report, cause):
    assert cause in problem(report, "tool_failed")


def trivy_of_system(family, name, package="musl", version="1.0", **system):
    """As Trivy 0.69 and later list an image in which they report nothing."""
    packages = [{"Name": package, "Version": version}]
    return trivy_results(
        {"Class": "os-pkgs", "Type": family, "Packages": packages},
        {"Class": "lang-pkgs", "Type": "npm", "Packages": [{"Name": "quill", "Version": "1.0.0"}]},
        Trivy={"Version": "0.69.0"},
        Metadata={"OS": {"Family": family, "Name": name, **system}},
    )


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("fedora", "41"),
        ("centos-stream", "9"),
        ("none", ""),
        ("alpine", "3.10.0"),
        ("debian", "10.13"),
        ("ubuntu", "20.04"),
        ("centos", "7.9.2009"),
    ],
)
def test_a_system_can_show_that_trivys_vulnerability_scanner_was_off(family, name):
    report = trivy_of_system(family, name)
    with raises_code("nothing_measured", match=family):
        read(report)
    secret = {"Target": ".env", "Class": "secret", "Secrets": [{"RuleID": "key"}]}
    reading = read(report | {"Results": [*report["Results"], secret]})
    assert (len(reading.findings), reading.vulnerabilities, reading.scan) == (1, None, None)
    flawed = read(report | {"Results": [*report["Results"], *trivy("A")["Results"]]})
    assert [one.id for one in flawed.vulnerabilities] == ["A"]


@pytest.mark.parametrize(
    "report",
    [
        trivy_of_system("alpine", "3.20.3"),
        trivy_of_system("alpine", "3.10.0", EOSL=True),
        trivy_of_system("alpine", "3.10.0", version="1.2-r10071"),
        trivy_of_system("alpine", "3.10.0", Supplier="rapidfort"),
        trivy_of_system("debian", "12.9"),
        trivy_of_system("debian", "10.13", "seal-zlib"),
        trivy_of_system("debian", "10.13", version="1.2.root.io.1"),
        trivy_of_system("ubuntu", "20.04", extended=True),
        trivy_of_system("debian", "10.13") | {"Trivy": None},
    ],
)
def test_a_clean_trivy_scan_covers_its_system_and_its_libraries(report):
    assert len(read(report).scan.listed) == 2


@pytest.mark.parametrize("kind", ["fedora", "coreos", "conda-pkg", "conda-environment"])
def test_what_trivy_lists_and_never_looks_up_is_not_covered(kind):
    scan = read(trivy_of_system(kind, "41") | {"Trivy": None}).scan
    assert (scan.ecosystems, scan.packages) == (("npm",), ("pkg:npm/quill@1.0.0",))


@pytest.mark.parametrize("files", [[], [{"package_manager": "debian:12 (apt)"}]])
def test_the_package_list_of_gitlabs_container_scanning_covers_nothing(files):
    files = [one | {"dependencies": [{"package": {"name": "tar"}}]} for one in files]
    report = gitlab_scan("dependency", scan={"analyzer": {"id": "gcs"}}, dependency_files=files)
    assert read(report).scan.ecosystems == ()


def test_grype_pointed_at_one_package_covers_no_other():
    def scan_of(kind, target):
        return read(CLEAN_GRYPE | {"source": {"type": kind, "target": target}}).scan

    scan = scan_of("purl", "pkg:npm/quill@1.0.0")
    assert (scan.ecosystems, scan.listed) == (("npm",), ("npm",))
    assert scan.packages == ("pkg:npm/quill@1.0.0",)
    assert scan_of("cpe", "cpe:2.3:a:example:quill:1.0.0:*:*:*:*:*:*:*").ecosystems == ()


def test_scans_that_saw_no_package_leave_the_vulnerabilities_unknown():
    """A rule in CEL would take an empty list for a clean scan."""
    assert facts_of(trivy_results()).vulnerabilities is None
    assert facts_of(trivy_results(), CLEAN_GRYPE).vulnerabilities == ()
