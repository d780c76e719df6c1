"""The vulnerability rule passes only on recent scans of this release."""

import pytest
from msgspec.structs import replace

from shipseal.model.artifacts import Artifact
from shipseal.model.facts import Report, Scan, Subject, VexProduct, VexStatement
from tests.support.judging import (
    QUILL,
    advisory,
    component,
    earlier,
    judge,
    release,
    sealed,
    waiver,
)

POLICY = "[vulnerabilities]\n"
ONLY_NEW = f"{POLICY}only_new = true\n"
DIGEST = "a" * 64
OLD_QUILL = "pkg:npm/quill@1.0.0"
BULLETIN = advisory("ELSA-1", fixes=("CVE-1", "CVE-2"))


def listing(*purls):
    kinds = tuple(sorted({purl[4:].partition("/")[0] for purl in purls}))
    return Scan("list", kinds, kinds, purls)


def naming(*purls, **more):
    """A scan of npm packages that names only the vulnerable ones."""
    return Scan("names", ("npm",), (), purls, **more)


def dev(purl):
    return replace(component(purl), dev=True)


def many(count, name="p"):
    return [f"pkg:npm/{name}{number}@1" for number in range(count)]


def result(manifest, *scans, policy=POLICY, **facts):
    verdict = judge(policy, manifest, **{"vulnerabilities": (), "scans": scans} | facts)
    (found,) = (one for one in verdict.rules if one.rule == "vulnerabilities")
    return found


@pytest.mark.parametrize(
    ("components", "scans", "key"),
    [
        ([QUILL], [Scan()], "no-packages"),
        ([QUILL], [naming(OLD_QUILL)], f"other-version {QUILL}"),
        ([QUILL, *many(9)], [listing(OLD_QUILL, *many(9))], f"other-version {QUILL}"),
        (["Quill@2.4.1"], [listing(OLD_QUILL)], "other-version Quill@2.4.1"),
        (["ink@1"], [listing(QUILL)], "other-packages"),
        ([QUILL], [listing(*many(1))], "too-few npm"),
        ([QUILL], [listing(*many(1)), naming()], "too-few npm"),
        (many(11), [listing(*many(5))], "too-few npm"),
        ([QUILL, "pkg:pypi/ink@1"], [naming()], "not-covered pypi"),
        ([QUILL, "pkg:pip/ink@1"], [naming()], "not-covered pypi"),
    ],
)
def test_scans_of_something_else_prove_nothing(components, scans, key):
    found = result(release(*components), *scans)
    assert (found.outcome, found.keys) == ("incomplete", (key,))


@pytest.mark.parametrize(
    ("components", "scans", "skipped"),
    [
        ([QUILL], [listing(QUILL, OLD_QUILL)], 0),
        (["pkg:pip/ink@1.2"], [listing("pkg:pypi/ink@1.2")], 0),
        ([QUILL], [listing(QUILL), listing(OLD_QUILL)], 0),
        ([QUILL], [naming("pkg:npm/quill")], 0),
        ([QUILL, OLD_QUILL], [listing(OLD_QUILL)], 1),
        ([dev(QUILL), *many(1)], [listing(OLD_QUILL, *many(1))], 1),
        ([QUILL, *map(dev, many(20))], [listing(QUILL)], 20),
        ([QUILL, dev("pkg:pypi/ink@1")], [listing(QUILL)], 1),
        (many(6), [listing(*many(1))], 5),
        (many(12), [listing(*many(6))], 6),
        ([QUILL, "pkg:generic/busybox@1", "pkg:github/a/b@1", "ink@1"], [naming()], 3),
        ([QUILL, "pkg:nuget/Simple%20Launcher@1.1"], [listing(QUILL)], 1),
        (["pkg:pypi/ink"], [listing("pkg:pypi/ink@2")], 0),
        (["pkg:maven/g/a@UNKNOWN"], [listing("pkg:maven/g/a@1.0")], 0),
        (
            ["pkg:golang/x@v1", "pkg:golang/y@v1"],
            [listing("pkg:golang/x@%28devel%29", "pkg:golang/y@v1")],
            1,
        ),
        (["quill@v2.4.1"], [listing(QUILL)], 0),
        (["pkg:rpm/rhel/tar@2:1.3-4"], [listing("pkg:rpm/redhat/tar@1.3-4")], 0),
        (["pkg:golang/stdlib@1.22.1"], [listing("pkg:golang/stdlib@v1.22.1")], 0),
        (["pkg:gem/ink@1.2-x86_64-linux"], [listing("pkg:gem/ink@1.2")], 0),
    ],
)
def test_sound_scans_pass_and_what_they_skipped_is_listed(components, scans, skipped):
    found = result(release(*components), *scans)
    assert (found.outcome, len(found.notes)) == ("pass", skipped)


def test_a_lock_files_versions_for_other_platforms_do_not_count_against_a_scan():
    forks = [purl.replace("@1", f"@{version}") for purl in many(6) for version in (1, 2, 3)]
    assert result(release(*forks), listing(*many(6))).outcome == "pass"


def test_the_message_says_how_much_was_covered():
    assert (
        "saw 3 of 4 components; 1 skipped" in result(release(*many(4)), listing(*many(3))).message
    )
    assert "may have covered 4" in result(release(*many(4)), naming()).message


def test_another_vulnerable_version_is_no_contradiction_if_the_scan_saw_more():
    without_dev = replace(release(), omit_dev=True)
    assert result(without_dev, naming(OLD_QUILL)).outcome == "pass"
    assert result(without_dev, listing(OLD_QUILL)).outcome == "incomplete"
    image = release(artifacts=(Artifact("shop", "image", DIGEST),))
    reports = (Report("grype.json", "names", subject=Subject(registry_digests=(DIGEST,))),)
    assert result(image, naming(OLD_QUILL), reports=reports).outcome == "pass"
    assert result(image, naming(OLD_QUILL)).outcome == "incomplete"


@pytest.mark.parametrize(
    ("day", "fresh"),
    [("2030-12-18", True), ("2030-12-17", False), ("2031-01-02", True), ("2031-01-03", False)],
)
def test_the_age_of_a_scan_and_of_its_database(day, fresh):
    time = f"{day}T12:00:00Z"
    made = result(release(), naming(), reports=(Report("scan.json", "names", made=time),))
    built = result(release(), naming(database_built=time))
    assert made.keys + built.keys == (() if fresh else ("scan-date names", "database-date names"))


@pytest.mark.parametrize(
    ("scan", "strict", "lenient"),
    [
        (naming(end_of_life="alpine 3.8"), "", "allow_end_of_life = true"),
        (naming(database_built="2030-12-01T00:00:00Z"), "", "max_age_days = 31"),
        (naming(threshold="high"), "fail_on = 'medium'", ""),
    ],
)
def test_the_policy_says_which_scans_will_do(scan, strict, lenient):
    assert result(release(), scan, policy=POLICY + strict).outcome == "incomplete"
    assert result(release(), scan, policy=POLICY + lenient).outcome == "pass"


def test_a_failure_outranks_a_doubt():
    assert result(release(), Scan(), vulnerabilities=(advisory(),)).outcome == "fail"


def test_an_ignored_finding_is_new_once_it_has_a_fix():
    policy, unfixed = f"{ONLY_NEW}ignore_unfixed = true", (advisory(unfixed=True),)
    assert judge(POLICY, vulnerabilities=unfixed).outcome == "fail"
    baseline = sealed(judge(policy, vulnerabilities=unfixed), vulnerabilities=unfixed)
    assert judge(policy, baseline=baseline, vulnerabilities=(advisory(),)).outcome == "fail"


def said(name, status, day=1):
    return VexStatement((name,), status, (VexProduct(QUILL),), f"2030-01-0{day}T00:00:00.000000Z")


@pytest.mark.parametrize(
    ("waived", "vex", "outcome"),
    [
        (["CVE-1"], [], "fail"),
        (["CVE-1", "CVE-2"], [], "pass"),
        (["ELSA-1"], [], "pass"),
        ([], [said("CVE-1", "not_affected")], "fail"),
        (["CVE-2"], [said("CVE-1", "not_affected")], "pass"),
        ([], [said("ELSA-1", "not_affected")], "pass"),
        ([], [said("ELSA-1", "not_affected"), said("CVE-2", "affected", day=2)], "fail"),
    ],
)
def test_a_bulletin_is_excused_by_its_name_or_by_each_cve(waived, vex, outcome):
    policy = POLICY + "".join(map(waiver, waived))
    found = result(release(), policy=policy, vulnerabilities=(BULLETIN,), vex=tuple(vex))
    assert found.outcome == outcome
    assert (found.keys or tuple(one.key for one in found.excused)) == ("ELSA-1 pkg:npm/quill",)


@pytest.mark.parametrize(
    ("before", "now", "outcome"),
    [
        ([BULLETIN], BULLETIN, "pass"),
        ([advisory("ELSA-1", aliases=("CVE-1", "CVE-2"))], BULLETIN, "pass"),
        ([advisory("CVE-1"), advisory("CVE-2")], BULLETIN, "pass"),
        ([BULLETIN], advisory("CVE-2"), "pass"),
        ([advisory("CVE-1")], BULLETIN, "fail"),
        ([BULLETIN], advisory("ELSA-1", fixes=("CVE-1", "CVE-3")), "fail"),
        ([advisory("CVE-1", aliases=("DSA-1",))], advisory("CVE-2", aliases=("DSA-1",)), "fail"),
    ],
)
def test_a_bulletin_is_new_if_one_of_its_flaws_is(before, now, outcome):
    baseline = earlier(vulnerabilities=tuple(before))
    assert judge(ONLY_NEW, baseline=baseline, vulnerabilities=(now,)).outcome == outcome


def test_a_waived_flaw_of_a_bulletin_is_not_inherited():
    facts = {"vulnerabilities": (BULLETIN,)}
    first = earlier(vulnerabilities=(advisory("CVE-1"),))
    second = sealed(judge(ONLY_NEW + waiver("CVE-2"), baseline=first, **facts), **facts)
    assert judge(ONLY_NEW, baseline=second, **facts).outcome == "fail"
