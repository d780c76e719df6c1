"""A VEX statement clears what it names, and no more."""

import json

import pytest

from shipseal.errors import UnusableReportError
from shipseal.files.artifacts import image_artifact
from shipseal.model.facts import InventoryFile, Subject, VexProduct, VexStatement
from shipseal.readers.evidence import read_report
from tests.support.codes import raises_code
from tests.support.judging import QUILL, advisory, judge, release

LIB = "pkg:rpm/redhat/libquill@2.44-3.el9"
REED = "pkg:npm/reed@1.0.0"


def outcome(statements, *found, manifest=None, review=None):
    found = found or (advisory(),)
    given = {"vulnerabilities": found, "vex": tuple(statements), "review": review}
    return judge("[vulnerabilities]", manifest, **given).outcome


def says(status, name, *inside, **more):
    return VexStatement(("CVE-1",), status, (VexProduct(name, inside),), **more)


@pytest.mark.parametrize(
    ("qualifiers", "expected"),
    [
        ("", "pass"),
        ("?arch=x86_64&distro=rhel-9", "pass"),
        ("?arch=src&package-id=0a1b", "pass"),
        ("?arch=aarch64", "fail"),
        ("?distro=redhat-8", "fail"),
        ("?distro=redhat-9.40", "fail"),
        ("?rpmmod=nodejs:20", "fail"),
    ],
)
def test_each_qualifier_must_be_the_findings(qualifiers, expected):
    found = advisory(purl=LIB, qualifiers=("arch=x86_64", "distro=redhat-9.4"))
    assert outcome([says("not_affected", LIB + qualifiers)], found) == expected
    assert outcome([says("not_affected", "shop", LIB + qualifiers)], found) == expected


def test_a_finding_on_two_platforms_is_cleared_on_each():
    found = advisory(purl=LIB, qualifiers=("arch=aarch64", "arch=x86_64"))
    each = [says("not_affected", f"{LIB}?arch={arch}") for arch in ("aarch64", "x86_64")]
    assert (outcome(each[:1], found), outcome(each, found)) == ("fail", "pass")


def test_a_warning_is_heard_unless_it_is_about_another_build():
    both = [says("not_affected", LIB), says("affected", f"{LIB}?arch=aarch64")]
    assert outcome(both, advisory(purl=LIB, qualifiers=("arch=x86_64",))) == "pass"
    assert outcome(both, advisory(purl=LIB)) == "fail"


@pytest.mark.parametrize(
    ("qualifiers", "expected"),
    [
        ("repository_url=registry.example.org/team/shop", "pass"),
        ("repository_url=registry.example.org/other/shop", "fail"),
        ("arch=arm64", "fail"),
    ],
)
def test_the_qualifiers_of_an_image_narrow_it_too(qualifiers, expected):
    image = image_artifact(f"registry.example.org/team/shop@sha256:{'a' * 64}")
    said = [says("not_affected", f"pkg:oci/shop?{qualifiers}")]
    assert outcome(said, manifest=release(artifacts=(image,))) == expected


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        (("pkg:npm/quill",), "fail"),
        (("shop",), "fail"),
        (("shop", "pkg:npm/quill"), "fail"),
        ((QUILL,), "pass"),
        (("shop@2.0.0", "pkg:npm/quill"), "pass"),
    ],
)
def test_fixed_needs_a_version_where_the_scanner_knows_a_later_fix(product, expected):
    assert outcome([says("fixed", *product)], advisory(fixed_in=("2.5.0",))) == expected
    assert outcome([says("fixed", *product)]) == "pass"


def test_with_no_release_named_the_sbom_says_which_application_it_is():
    said, unnamed = [says("not_affected", QUILL, application=("shop@2.0.0",))], release(service="")
    for name, expected in (("shop@2.0.0", "pass"), ("billing@2.0.0", "fail"), ("", "fail")):
        sbom = {"inventories": (InventoryFile("bom.json", Subject(name)),)}
        assert outcome(said, manifest=unnamed, review=sbom) == expected


def read(document):
    return read_report("vex.json", json.dumps(document).encode())


def exported(*states, tool="Dependency-Track"):
    shop = {"bom-ref": "app", "name": "shop", "version": "2.0.0"}
    entries = [
        {
            "id": "CVE-1",
            "affects": [{"ref": "app"}],
            "analysis": state and {"state": state, "lastUpdated": f"2031-01-0{day}T00:00:00Z"},
        }
        for day, state in enumerate(states, 1)
    ]
    metadata = {"tools": [{"name": tool}], "component": shop}
    return read({"bomFormat": "CycloneDX", "metadata": metadata, "vulnerabilities": entries})


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        (("not_affected", "false_positive"), "pass"),
        (("not_affected",), "fail"),
        (("not_affected", None), "fail"),
        (("exploitable", "not_affected"), "fail"),
    ],
)
def test_a_statement_for_each_finding_clears_two_only_if_both_are_cleared(states, expected):
    assert outcome(exported(*states).vex, advisory(), advisory(purl=REED)) == expected


def test_one_statement_about_the_whole_application_clears_all_its_packages():
    assert (
        outcome(exported("not_affected", tool="editor").vex, advisory(), advisory(purl=REED))
        == "pass"
    )


def test_entries_with_no_components_do_not_stand_in_for_a_scan():
    assert exported(None).scan.ecosystems == ()


def csaf(tree, status="final", **products):
    tracking = {"current_release_date": "2031-01-01T00:00:00Z", "status": status}
    document = {"document": {"csaf_version": "2.0", "tracking": tracking}, "product_tree": tree}
    return read(document | {"vulnerabilities": [{"cve": "CVE-1", "product_status": products}]}).vex


def named(product_id, **helper):
    return {"name": product_id, "product_id": product_id, "product_identification_helper": helper}


def branches(name, category, version, **helper):
    leaf = {"category": category, "name": version, "product": named("P", **helper)}
    return {"branches": [{"category": "product_name", "name": name, "branches": [leaf]}]}


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (branches("Shop", "product_version", "2.0.0"), "pass"),
        (branches("Shop", "product_version", "1.0.0"), "fail"),
        (branches("Quill", "product_version", "2.4.1", purl="pkg:npm/quill"), "pass"),
        (branches("Quill", "product_version", "3.0.0", purl="pkg:npm/quill"), "fail"),
        (branches("Quill", "product_version_range", ">=3", purl="pkg:npm/quill"), "fail"),
    ],
)
def test_a_csaf_product_is_what_its_branches_say(tree, expected):
    assert outcome(csaf(tree, known_not_affected=["P"])) == expected
    assert outcome(csaf(tree, "draft", known_not_affected=["P"])) == "fail"


def test_a_csaf_package_in_a_system_is_cleared_on_that_system_alone():
    systems = {f"S{n}": f"cpe:/o:redhat:enterprise_linux:{n}" for n in (8, 9)}
    tree = {
        "full_product_names": [
            named("L", purl="pkg:rpm/redhat/libquill?arch=src"),
            *(named(key, cpe=cpe) for key, cpe in systems.items()),
        ],
        "relationships": [
            {
                "full_product_name": named(f"{key}:L"),
                "product_reference": "L",
                "relates_to_product_reference": key,
            }
            for key in systems
        ],
    }
    said = csaf(tree, known_not_affected=["S9:L"], known_affected=["S8:L"], recommended=["L"])
    assert len(said) == 2
    for distro, expected in (("rhel-9.4", "pass"), ("redhat-8.10", "fail"), ("rocky-9", "fail")):
        assert outcome(said, advisory(purl=LIB, qualifiers=(f"distro={distro}",))) == expected


@pytest.mark.parametrize("products", [{"known_affected": ["Q"]}, {"affected": ["P"]}])
def test_a_csaf_status_or_product_that_is_not_known_is_unusable(products):
    with raises_code("malformed", UnusableReportError, r"vulnerabilities\[0\]"):
        csaf({"full_product_names": [named("P")]}, **products)
