"""Ranges of versions in the deny list."""

import re

import pytest
from packaging.specifiers import SpecifierSet

from shipseal.errors import InputError
from shipseal.packages.ranges import VersionRange
from tests.support.codes import raises_code
from tests.support.comparators import generated_pairs
from tests.support.judging import judge, release, waiver

#: A denied purl, the versions that it denies, those that pass, and those that are incomplete.
DENIALS = [
    ("npm/ink@<2.4.1", "2.4.0 2.4.1-rc.1 0.0.0-0", "2.4.1 2.10.0", "9f3c2a1 1234567 ^2.0.0 2.x"),
    ("npm/ink@%3C2.4.1", "2.4.0", "2.4.1", "latest"),
    ("npm/ink@>= 1.0, < 1.4.2", "1.0.0 1.4.1", "1.0.0-rc.1 1.4.2", ""),
    ("npm/ink@>=1.0.0 <1.4.2 || =2.0.0 || 3.0.0", "1.2.0 2.0.0 3.0.0", "1.5.0 2.0.1", ""),
    ("npm/ink@<=2.4", "2.4.0 2.3.9", "2.5.0 2.40.0", "2.4.1"),
    ("npm/ink@9f3c2a1 || <1.0.0", "9f3c2a1b0 0.9.0", "1.0.0", "abc1234"),
    ("npm/@pen/ink@>=1.0.0,!=1.2.0", "1.1.0", "1.2.0 0.9.0", ""),
    (
        "npm/ink@vers:npm/>=1.0.0|<2.0.0|!=1.5.0|2.5.0|>3.0.0",
        "1.0.0 2.5.0 4.0.0",
        "1.5.0 3.0.0",
        "",
    ),
    ("npm/ink@vers:semver/>=3.0.0|<1.0.0", "0.1.0 3.0.0", "2.0.0", ""),
    ("npm/ink@vers:npm/*", "1.0.0 main", "", ""),
    ("pypi/ink?vers=vers:pypi%2F%3E%3D1.11.0%7C%3C2.0.0", "1.11", "1.9 2.0", ""),
    ("pypi/ink@>=2.0,<2.0.7", "2 2.0.7rc1 2.0.6.post1", "2.0rc1 2.0.7 1!2.0.1", ""),
    ("pypi/ink<=2.0.1", "2.0.1+cpu", "2.0.1.post1", ""),
    ("maven/g/ink@[2.0,2.15.0)", "2.0.RELEASE 2.14.1 2.15.0-rc1", "2.0-beta9 2.15.0.Final", ""),
    ("maven/g/ink@(,1.0],[1.2],(2.0,)", "1.0 1.2.0 2.0.SP1", "1.1 2.0", ""),
    ("golang/example.org/ink@>=0,<0.17.0", "v0.0.0-20190101000000-abcdefabcdef", "v0.17.0", ""),
    ("gem/ink@>=3.0,<=3.25.1", "3.0-java 3.25.1-x86_64-linux", "3.25.2-java", ""),
    ("deb/debian/ink@>=5.6.0,<=5.6.1", "5.6.0-2 1:5.6.1+dfsg-1", "5.6.0~rc1-1 5.6.2-1", ""),
    ("deb/debian/ink@<=1.0-1", "1.0-1", "1.0-1+deb12u1", ""),
    ("rpm/rhel/ink@<1:3.0-4", "3.0-3?epoch=1 0:9-1 2-1", "3.0-4?epoch=1 2:1-1", "9-1"),
    ("apk/alpine/ink@<1.2.4-r3", "1.2.4-r2", "1.2.4_git20230717-r0", ""),
    ("cpan/INK/Ink@<1.9", "1.10", "1.91", ""),
    ("pub/ink@<0.13.4+1", "0.13.4", "0.13.4+1", ""),
]


def denying(purl):
    return f"[components]\ndeny = ['pkg:{purl}']\n"


@pytest.mark.parametrize(("denied", "inside", "outside", "unsure"), DENIALS)
def test_a_range_denies_what_it_holds(denied, inside, outside, unsure):
    package = re.split(r"(?<!/)@|[?<]", denied)[0]
    expected = {
        version: outcome
        for outcome, versions in (("fail", inside), ("pass", outside), ("incomplete", unsure))
        for version in versions.split()
    }
    found = {v: judge(denying(denied), release(f"pkg:{package}@{v}")).outcome for v in expected}
    assert found == expected


@pytest.mark.parametrize(
    ("shipped", "outcome"),
    [
        ("ink@1.0.0", "fail"),
        ("ink@2.0.0", "pass"),
        ("ink", "incomplete"),
        ("pkg:npm/ink", "incomplete"),
        ("pkg:npm/pen@1.0.0", "pass"),
    ],
)
def test_a_range_and_a_component_with_no_purl_or_no_version(shipped, outcome):
    assert judge(denying("npm/ink@<2.0.0"), release(shipped)).outcome == outcome


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        *((text, "wildcard") for text in ("^1.2", "~1.2", "~>1.2", "~=1.2", ">=1.x", "==1.*", "*")),
        *((text, "holds no version") for text in (">2,<1", ">=1,<1", "[2,1]", "=1,=2", "=1,!=1")),
        *(
            (text, "cannot be read")
            for text in ("<", "<1,", "<1 ||", "=>1", "1 - 2", "[1,2", "<1|>2")
        ),
        ("1.0, 1.1", "no operator"),
        ("[1.0)", "no comma"),
        ("<main", "no order"),
        ("vers:pypi/<1", "not npm"),
        ("vers:npm/>1|>2", "take turns"),
        ("vers:npm/>1,<2", "between them"),
        ("1.0?vers=vers:npm/<2", "keep one"),
        ("<1 " * 2000, "4,096"),
    ],
)
def test_a_range_that_is_ambiguous_or_empty_is_a_policy_error(written, cause):
    with raises_code("invalid_policy", InputError, cause):
        judge(denying(f"npm/ink@{written}"))


@pytest.mark.parametrize("written", ["@<2", "@[1.0]", "@vers:npm/1.0", "?vers=vers:npm/1.0"])
def test_a_waiver_takes_no_range(written):
    with raises_code("invalid_policy", InputError, "range"):
        judge(denying("npm/ink") + waiver(f"pkg:npm/ink{written}"))


@pytest.mark.parametrize("form", [">={}", ">={},<11", "<={}", "!={}", "=={}", ">{}", "<{}"])
def test_released_versions_are_in_a_range_as_packaging_says(form):
    for bound, version in generated_pairs("#.#(|.#)", 200):
        written = form.format(bound)
        assert VersionRange("pypi", written).contains(version) == (version in SpecifierSet(written))
