"""Releases that look acceptable only because two tools spell one thing differently."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.errors import InputError
from shipseal.model.artifacts import Artifact
from shipseal.model.facts import Finding, VexProduct, VexStatement
from shipseal.model.verdict import Baseline
from shipseal.packages.components import Component
from shipseal.search.terms import Term
from tests.support.codes import raises_code
from tests.support.evidence import cyclonedx, facts_of
from tests.support.judging import QUILL, advisory, component, earlier, judge, release, waiver

SPELLINGS = [
    ("pkg:npm/JSONStream", "pkg:npm/jsonstream"),
    ("pkg:npm/@Team/Quill", "pkg:npm/%40team/quill"),
    ("pkg:golang/github.com/BurntSushi/toml", "pkg:golang/github.com/burntsushi/toml"),
    ("pkg:pypi/Ink_Pot.Core", "pkg:pypi/ink-pot-core"),
    ("pkg:cargo/Ink_Pot", "pkg:cargo/ink-pot"),
    ("pkg:nuget/Ink.Pot", "pkg:nuget/ink.pot"),
]
EACH_SPELLING = pytest.mark.parametrize(
    ("written", "found"), SPELLINGS + [pair[::-1] for pair in SPELLINGS]
)


def denying(entry, found):
    return judge(f"[components]\ndeny = ['{entry}']", release(found)).outcome


@EACH_SPELLING
def test_a_policy_reaches_a_package_in_either_spelling(written, found):
    found += "@1.0.0"
    assert denying(written, found) == denying(f"{written}@1.0.0", found) == "fail"
    assert denying(f"{written}@1.0.1", found) == denying(f"{written}s", found) == "pass"

    declared = f"[licenses]\ndeny = ['MIT']\ndeclare = {{ '{written}' = 'MIT' }}"
    assert judge(declared, release(found)).outcome == "fail"
    assert judge(declared + waiver(written), release(found)).outcome == "pass"

    flaws = (advisory(purl=component(found).purl),)
    policy = "[vulnerabilities]" + waiver("CVE-1", component=written)
    assert judge(policy, vulnerabilities=flaws).outcome == "pass"
    said = (VexStatement(("CVE-1",), "fixed", (VexProduct(written),)),)
    assert judge("[vulnerabilities]", vulnerabilities=flaws, vex=said).outcome == "pass"


@EACH_SPELLING
def test_a_change_of_spelling_hides_no_downgrade(written, found):
    verdict = judge("[changes]", release(f"{found}@1.0.0"), earlier(f"{written}@1.1.0"))
    assert verdict.outcome == "fail"


def test_where_case_matters_a_denial_ignores_it_and_a_waiver_does_not():
    policy = "[components]\ndeny = ['pkg:maven/org.ink/pot']" + waiver("pkg:maven/org.ink/pot")
    assert judge(policy, release("pkg:maven/org.ink/Pot@1")).outcome == "fail"


@pytest.mark.parametrize(
    ("waived", "shipped"),
    [
        ("quill", QUILL),
        ("pkg:npm/ink-pot", "pkg:npm/ink_pot@1"),
        ("pkg:npm/ink@1.0.0-rc", "pkg:npm/ink@1.0.0-RC"),
    ],
)
def test_a_waiver_does_not_reach_a_lookalike(waived, shipped):
    assert judge("[licenses]\nallow = ['MIT']" + waiver(waived), release(shipped)).outcome != "pass"


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("ink@1.0-rc", "Ink@1.0-RC"),
        ("pkg:golang/example.org/m@1.2.3", "pkg:golang/example.org/m@v1.2.3"),
        ("pkg:golang/example.org/m@v1.2.3", "pkg:golang/example.org/m@1.2.3"),
    ],
)
def test_a_declared_licence_reaches_its_version_in_either_spelling(written, found):
    policy = f"[licenses]\ndeny = ['MIT']\ndeclare = {{ '{written}' = 'MIT' }}"
    assert judge(policy, release(found, "other@1")).outcome == "fail"


def test_a_component_with_no_purl_is_waived_by_its_name_in_any_case():
    policy = "[licenses]\nallow = ['MIT']" + waiver("Ink")
    assert judge(policy, release("INK@1")).outcome == "pass"


@pytest.mark.parametrize(
    ("entry", "found", "outcome"),
    [
        ("pkg:deb/debian/xz@5.6.0", "pkg:deb/debian/xz@5.6.0-0.2", "fail"),
        ("pkg:deb/debian/xz@5.6.0", "pkg:deb/debian/xz@1:5.6.0+dfsg-1", "fail"),
        ("pkg:deb/debian/xz@5.6.0-1", "pkg:deb/debian/xz@5.6.0-2", "pass"),
        ("pkg:apk/alpine/xz@5.6.0", "pkg:apk/alpine/xz@5.6.0-r1", "fail"),
        ("pkg:deb/xz", "pkg:deb/ubuntu/xz@5.6.0", "fail"),
        ("pkg:pypi/ink@2.0.1", "pkg:pypi/ink@2.0.1+cpu", "fail"),
        ("pkg:pypi/ink@2.0.1+gpu", "pkg:pypi/ink@2.0.1+cpu", "pass"),
        ("pkg:npm/ink@2.0.1", "pkg:npm/ink@2.0.1-rc.1", "pass"),
        ("pkg:npm/ink@2.0.1", "pkg:npm/ink@%5E2.0.0", "incomplete"),
        ("pkg:npm/ink@2.0.1", "pkg:npm/ink@2.x", "incomplete"),
        ("pkg:npm/ink@2.0.1", "ink@latest", "incomplete"),
        ("pkg:github/a/ink@9f3c2a1", "pkg:github/a/ink@abc1234", "pass"),
        ("pkg:github/a/ink@9f3c2a1", "pkg:github/a/ink@9f3c2a1" + "b" * 33, "fail"),
        ("pkg:github/a/ink@9f3c2a1" + "b" * 33, "pkg:github/a/ink@9F3C2A1", "fail"),
        ("pkg:github/a/ink@1234567", "pkg:github/a/ink@1234567" + "b" * 33, "fail"),
        ("pkg:generic/ink@2031063", "pkg:generic/ink@20310630", "pass"),
        ("pkg:github/a/ink@9f3c2a1", "pkg:github/a/ink", "incomplete"),
        ("pkg:deb/debian/xz@5.6.0-1", "pkg:deb/debian/xz@5.6.0-1", "fail"),
        ("pkg:deb/debian/xz@1:5.6.0", "pkg:deb/debian/xz@5.6.0", "fail"),
        ("pkg:deb/debian/xz@5.6-beta", "pkg:deb/debian/xz@5.6-beta-1", "fail"),
        ("pkg:deb/debian/xz@5.6.0", "pkg:deb/debian/xz@5.6.0+dfsg+really-1", "fail"),
        ("pkg:pypi/ink@2.0.1+cpu", "pkg:pypi/ink@2.0.1+cpu", "fail"),
        ("pkg:maven/org/ink/pot", "pot@1", "fail"),
        ("pkg:deb/debian/xz", "xz@5.6.0", "fail"),
        ("pkg:deb/xz", "xz@5.6.0", "fail"),
    ],
)
def test_a_denied_version_in_the_forms_that_inventories_give_it(entry, found, outcome):
    assert denying(entry, found) == outcome


def test_a_denial_goes_by_the_purl_whatever_name_a_manifest_gives():
    assert denying(QUILL, Component("harmless", "2.4.1", QUILL)) == "fail"


def test_a_maven_denial_that_could_match_nothing_is_an_error():
    with raises_code("invalid_policy", InputError, match="pkg:maven/GROUP/"):
        denying("pkg:maven/log4j-core", QUILL)


def test_an_inventory_as_baseline_does_not_outlive_a_waiver():
    shipped = component(QUILL, "GPL-3.0-only")
    policy = "[licenses]\nallow = ['MIT']\nonly_new = true"
    inventory = Baseline(release(shipped, service="", version=""))

    def outcome(waivers):
        return judge(policy + waivers, release(shipped), inventory).outcome

    assert outcome("") == outcome(waiver("pkg:npm/other", "2030-01-01")) == "pass"
    assert outcome(waiver("pkg:npm/quill", "2030-01-01")) == "fail"


def with_bom(subject, service="shop", state="not_affected", **target):
    entry = {"id": "CVE-1", "analysis": {"state": state}, "affects": [{"ref": QUILL} | target]}
    said = facts_of(cyclonedx(entry, metadata={"component": subject})).vex
    return judge(
        "[vulnerabilities]", release(service=service), vulnerabilities=(advisory(),), vex=said
    )


@pytest.mark.parametrize(
    ("subject", "outcome"),
    [
        ({"name": "shop", "version": "2.0.0"}, "pass"),
        ({"name": "Storefront", "purl": "pkg:npm/shop"}, "pass"),
        ({"name": "."}, "pass"),
        ({"name": "quill", "bom-ref": QUILL, "purl": QUILL}, "pass"),
        ({"name": "shop", "version": "1.0.0"}, "fail"),
        ({"name": "billing"}, "fail"),
    ],
)
def test_the_analysis_in_another_applications_bom_clears_nothing(subject, outcome):
    verdict = with_bom(subject)
    assert verdict.outcome == outcome
    assert [subject["name"] in text for text in verdict.warnings] == [True] * (outcome == "fail")


def test_an_unnamed_release_cannot_rely_on_an_applications_analysis():
    verdict = with_bom({"name": "billing"}, service="")
    assert verdict.outcome == "fail"
    assert "billing" in verdict.warnings[0] and "--release" in verdict.warnings[0]


def test_a_fix_in_the_next_version_does_not_clear_this_one():
    versions = [
        {"version": "2.4.1", "status": "affected"},
        {"version": "2.4.2", "status": "unaffected"},
    ]
    verdict = with_bom(None, state="resolved", ref="pkg:npm/quill", versions=versions)
    assert verdict.outcome == "fail"


def test_a_finding_with_no_version_hears_a_warning_about_any_version():
    cleared = VexStatement(("CVE-1",), "not_affected", (VexProduct("pkg:npm/quill"),), "2030")
    warned = VexStatement(("CVE-1",), "affected", (VexProduct("pkg:npm/quill@3.0.0"),), "2031")

    def outcome(purl):
        flaws = (advisory(purl=purl),)
        return judge("[vulnerabilities]", vulnerabilities=flaws, vex=(cleared, warned)).outcome

    assert (outcome("pkg:npm/quill"), outcome(QUILL)) == ("fail", "pass")


def test_check_does_not_pass_a_rule_on_artifacts_that_it_never_saw():
    policy = "[[rules]]\nname = 'small'\nfor_each = 'artifacts'\nrequire = 'item.size < 9'"
    assert judge(policy).outcome == "incomplete"
    assert judge(policy, review={}).outcome == "pass"


def joined(*names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)


@given(
    st.lists(joined("a", "ab", "a*", "*b", "?b", "a*b", "*", "**"), min_size=1, max_size=5),
    joined("a", "ab", "b", "aab"),
)
def test_what_a_waiver_covers_does_not_depend_on_the_others(patterns, path):
    def passes(*some):
        waivers = "".join(waiver("R", path=pattern) for pattern in some)
        found = (Finding("R", "error", path),)
        return judge("[findings]" + waivers, findings=found).outcome == "pass"

    assert passes(*patterns) == any(map(passes, patterns))


@pytest.mark.parametrize("inside", [(), (QUILL,)])
@pytest.mark.parametrize(
    ("product", "version", "outcome"),
    [
        ("shop@2.0.0", "", "fail"),
        ("shop@2.0.0", "3.0.0", "pass"),
        ("billing@2.0.0", "", "pass"),
        (f"pkg:oci/shop@sha256:{'0' * 64}", "2.0.0", "fail"),
        (f"pkg:oci/billing@sha256:{'0' * 64}", "2.0.0", "pass"),
    ],
)
def test_a_warning_about_what_may_be_this_release_is_heard(product, version, outcome, inside):
    cleared = VexStatement(("CVE-1",), "not_affected", (VexProduct(QUILL),), "2030")
    warned = VexStatement(("CVE-1",), "affected", (VexProduct(product, inside),), "2031")
    facts = {"vulnerabilities": (advisory(),), "vex": (cleared, warned)}
    assert judge("[vulnerabilities]", release(version=version), **facts).outcome == outcome


def test_a_warning_about_another_image_is_not_heard_by_a_release_that_names_its_own():
    cleared = VexStatement(("CVE-1",), "not_affected", (VexProduct(QUILL),), "2030")
    warned = VexStatement(("CVE-1",), "affected", (VexProduct(f"shop@sha256:{'0' * 64}"),), "2031")
    shipped = release(artifacts=(Artifact(f"shop@sha256:{'1' * 64}", "image", "1" * 64),))
    facts = {"vulnerabilities": (advisory(),), "vex": (cleared, warned)}
    assert judge("[vulnerabilities]", shipped, **facts).outcome == "pass"


@pytest.mark.parametrize(
    ("loose", "standard"),
    [
        ("pkg:pip/Ink_Pot.Core", "pkg:pypi/ink-pot-core"),
        ("pkg:go/example.org/ink", "pkg:golang/example.org/ink"),
        ("pkg:rubygems/ink", "pkg:gem/ink"),
        ("pkg:gradle/org.example/ink", "pkg:maven/org.example/ink"),
        ("pkg:debian/ink", "pkg:deb/debian/ink"),
    ],
)
def test_a_tools_name_for_a_purl_type_hides_no_package(loose, standard):
    for written, found in ((loose, standard), (standard, loose)):
        assert denying(written, f"{found}@1.5") == "fail"
        assert denying(f"{written}@<2", f"{found}@1.5") == "fail"
        assert denying(f"{written}@>=2", f"{found}@1.5") == "pass"
        assert Term(written).is_component(component(f"{found}@1.5"))
    assert denying(loose, "pkg:npm/ink@1.5") == "pass"
