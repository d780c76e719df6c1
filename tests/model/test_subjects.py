"""An SBOM or a report that names an image or a commit, beside the release's own."""

import pytest

from shipseal.files.artifacts import image_artifact
from shipseal.model.facts import InventoryFile, Report, Subject
from shipseal.model.subjects import commit_in
from tests.support.judging import judge, release

INDEX, PLATFORM, OTHER = "a" * 64, "b" * 64, "c" * 64
SHOP, BILLING = "registry.example.org/shop", "registry.example.org/billing"
HEAD, PARENT = "1f" * 20, "2e" * 20
POLICY = "[components]\ndeny = ['pkg:npm/left-pad']"


def unmet(*reports, sbom=None, released=(INDEX,), commits=(), kind="findings"):
    images = tuple(image_artifact(f"{SHOP}@sha256:{digest}") for digest in released)
    said = {"commits": commits, "inventories": (InventoryFile("bom.json", sbom),) if sbom else ()}
    files = tuple(Report(f"{n}.json", str(n), kind, subject=one) for n, one in enumerate(reports))
    verdict = judge(POLICY, release(artifacts=images), review=said, reports=files)
    return [result.rule for result in verdict.rules if result.outcome == "incomplete"]


def image(name, pulled=(), computed=()):
    return Subject(image=name, registry_digests=pulled, local_digests=computed)


@pytest.mark.parametrize(
    "subject",
    [
        image(f"{SHOP}:2.0", (OTHER,)),
        image(f"{SHOP}@sha256:{OTHER}", (OTHER,)),
        image(f"{BILLING}:2.0", (OTHER,)),
        image(f"{BILLING}@sha256:{OTHER}", (OTHER,)),
        image(f"{BILLING}:2.0", computed=(OTHER,)),
        image(f"{BILLING}:2.0"),
        image("localhost:5000/billing", computed=(OTHER,)),
    ],
)
def test_another_image_is_incomplete(subject):
    assert unmet(subject) == ["evidence"]
    assert unmet(sbom=subject) == ["inventory"]
    assert unmet(subject, kind="vex") == []


@pytest.mark.parametrize(
    "subject",
    [
        Subject("."),
        image(f"{SHOP}:2.0"),
        image("mirror.example.org/copy:2.0", (INDEX,)),
        image(f"{SHOP}:2.0", computed=(PLATFORM,)),
        image("app:ci", computed=(OTHER,)),
        image("localhost/app:ci", computed=(OTHER,)),
        image("build/image.tar", computed=(OTHER,)),
    ],
)
def test_what_may_be_this_image_is_no_contradiction(subject):
    assert unmet(subject, sbom=subject) == []


def test_a_file_that_gives_both_digests_ties_an_index_to_its_platform():
    by_tag, both = image(f"{SHOP}:2.0", (INDEX,)), image(f"{SHOP}:2.0", (INDEX,), (PLATFORM,))
    assert unmet(by_tag, released=(PLATFORM,)) == ["evidence"]
    assert unmet(by_tag, sbom=both, released=(PLATFORM,)) == []


def test_a_scan_of_a_platform_needs_a_file_that_ties_it_to_the_index():
    image_id = "d" * 64
    scan = image(f"{SHOP}@sha256:{PLATFORM}", (PLATFORM,), (image_id,))
    for released in ((INDEX,), ()):
        for computed, wanted in ((PLATFORM, []), (image_id, []), (OTHER, ["evidence"])):
            sbom = image(f"{SHOP}@sha256:{INDEX}", (INDEX,), (computed,))
            assert unmet(scan, sbom=sbom, released=released) == wanted


def test_each_report_may_be_about_any_of_the_releases_images():
    assert unmet(image(SHOP, (INDEX,)), image(SHOP, (OTHER,)), released=(INDEX, OTHER)) == []


def test_where_the_release_names_no_image_its_inventory_does():
    sbom = image(f"{SHOP}:2.0", computed=(PLATFORM,))
    assert unmet(image(f"{SHOP}:2.0", (INDEX,)), sbom=sbom, released=()) == []
    assert unmet(image(f"{BILLING}:2.0", (OTHER,)), sbom=sbom, released=()) == ["evidence"]
    assert unmet(image(f"{BILLING}:2.0", (OTHER,)), released=()) == []


def test_another_commit_is_incomplete():
    here, before = Subject(commits=(HEAD,)), Subject(commits=(PARENT,))
    assert unmet(before, commits=(HEAD,)) == ["evidence"]
    assert unmet(here, sbom=before, commits=(HEAD,)) == ["inventory"]
    assert unmet(here, before) == unmet(before, sbom=here) == ["evidence"]
    assert unmet(here, Subject(commits=(PARENT, HEAD)), commits=(HEAD[:7],)) == []


@pytest.mark.parametrize(
    ("source", "commit"),
    [
        (HEAD.upper(), HEAD),
        (f"https://git.example.org/shop/commit/{HEAD}", HEAD),
        (f"git+https://git.example.org/shop@{HEAD[:8]}", HEAD[:8]),
        ("refs/tags/v2.0", ""),
        ("20310101", ""),
    ],
)
def test_the_commit_in_a_source(source, commit):
    assert commit_in(source) == commit
