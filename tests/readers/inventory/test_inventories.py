import subprocess
import sys

import pytest
from msgspec.structs import replace

from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.readers import inventory
from shipseal.readers.inventory import read_inventories, read_inventory
from tests.support.codes import raises_code
from tests.support.inventories import (
    CARGO,
    PNPM,
    POETRY,
    SAMPLES,
    SPDX,
    UV,
    YARN_BERRY,
    describe,
    encoded,
    workbook,
)
from tests.support.inventory_fuzz import fuzz

EACH_SAMPLE = pytest.mark.parametrize(
    ("name", "data", "expected"), SAMPLES, ids=[name for name, _, _ in SAMPLES]
)


def described(content, name="file"):
    return [describe(each) for each in sorted(read_inventory(name, encoded(content)).components)]


@EACH_SAMPLE
def test_each_format_is_told_by_content_and_counted(name, data, expected):
    assert read_inventory("file", data).format == name
    assert described(data) == expected
    if name != "workbook":
        for encoding in ("utf-8-sig", "utf-16"):
            assert described(data.decode().replace("\n", "\r\n").encode(encoding)) == expected
        assert described(data.replace(b"\n", b"\r")) == expected


def test_a_lock_file_is_also_told_by_its_name():
    assert described("a@1:\n  version 1.0\n", "web/yarn.lock") == ["pkg:npm/a@1.0"]


def test_yarn_needs_no_heading():
    assert described('a@1:\n  version "1.0"\n') == ["pkg:npm/a@1.0"]


@pytest.mark.parametrize("separator", ",;\t|")
def test_tables_take_any_usual_separator(separator):
    rows = [["Components, all"], [], ["", "NAME ", "version"], ["", "a", "1.10"], ["", "", ""]]
    assert described("\n".join(separator.join(row) for row in rows)) == ["a@1.10"]


def test_spdx_keeps_packages_that_are_all_described_or_alone():
    assert len(described(SPDX | {"documentDescribes": ["a"]})) == 3
    assert described(SPDX | {"packages": SPDX["packages"][:1]}) == ["shop@"]


def test_a_graph_with_gaps_marks_nothing_as_development():
    gapped = PNPM.replace("    devDep", "    optionalDependencies: {absent: '1'}\n    devDep")
    assert not any(line.endswith("dev") for line in described(gapped))


#: For each code: a file's name, its content, and a pattern of the place and the facts to be named.
REFUSALS = {
    "cut_short": [
        ("file", " \n", ""),
        ("file", "<bom><components><component><name>a</name></component>", "line 1"),
        ("file", "SPDXVersion: 2\nPackageName: a\nComment: <text>open", "line 3: "),
        ("file", PNPM.partition("snapshots")[0], ""),
        ("file", POETRY.partition("[metadata]")[0], "metadata"),
        ("file", UV.rpartition("[[package]]")[0], "'alder'"),
        ("Cargo.lock", CARGO.rpartition("[[package]]")[0], r"'alder 1.0.0\+zlib'"),
        ("file", YARN_BERRY.partition('"@wood/birch@')[0], "'@wood/birch'"),
        ("go.mod", "module a\nrequire (\n b v1", ""),
    ],
    "malformed": [
        ("file", {"items": [{"name": "a", "version": 1.1}]}, r"\$.items\[0\].version: .*`str"),
        ("file", {"items": [{"name": "a"}, {"version": "1"}]}, r"\$.items\[1\]: .* name"),
        (
            "file",
            {
                "bomFormat": "CycloneDX",
                "components": [{"name": "a", "components": [{"purl": "b"}]}],
            },
            r"\$.components\[0\].components\[0\]: 'b'",
        ),
        ("file", PNPM + "packages: {}\n", "'packages'"),
        ("yarn.lock", 'a@1:\n  version "1"\nb@1:\n', "line 3: .* version"),
        ("yarn.lock", 'a@1:\n  version "1.1', "line 1: .* version"),
        ("yarn.lock", '<<<<<<< ours\na@1:\n  version "1"', "line 1"),
        ("go.mod", "module a\nrequire b", "line 2: 'require b'"),
        ("requirements.txt", "a==1\nb 2", "line 2: 'b 2'"),
        ("a.csv", "a,1\nb,2", "header"),
        ("a.csv", 'name,version\n"a,1\nb,2\n', "line 2: "),
        ("a.csv", "name,version\na,1,10\n", "line 2: .* cells"),
        ("a.csv", "name,version\na,1\n,2\n", "line 3: .* name"),
        ("file", workbook(A=[["name", "version"], ["a", 1.1]]), "sheet 'A', row 2: .* 1.1"),
        ("file", workbook(A=[["name"]])[:-40], "workbook"),
    ],
    "not_pinned": [
        ("requirements.txt", "a==1\nb>=2\nc\nd==1.*", r"line 2: .*'b>=2', 'c', 'd==1.\*'"),
        ("requirements.txt", "a @ git+https://u:secret@example.org/a@main", "//example.org/a@"),
        ("requirements.txt", "a==1\n-r base.txt", "line 2: '-r base.txt'"),
    ],
    "nothing_measured": [("file", {"bomFormat": "CycloneDX", "components": []}, "cyclonedx-json")],
    "too_deep": [("file", "lockfileVersion: " + "[" * 300 + "]" * 300, str(LIMITS.nesting))],
    "too_large": [("file", workbook(A={1: ["name"], 1_000_000: ["x"] * 26}), "cells")],
    "unknown_format": [("file", "some notes", "")],
    "unread_format": [
        ("file", "lockfileVersion: &a 9\nb: *a", "line 2: YAML aliases"),
        ("go.sum", "a v1 h1:x", "go.sum"),
    ],
    "wrong_kind": [("file", '<testsuite><testcase name="a"/></testsuite>', "junit")],
}


@pytest.mark.parametrize(
    ("code", "name", "content", "facts"),
    [
        pytest.param(code, *refusal, id=f"{code}-{number}")
        for code, refusals in REFUSALS.items()
        for number, refusal in enumerate(refusals)
    ],
)
def test_a_refusal_has_a_code_and_names_file_place_and_facts(code, name, content, facts):
    with pytest.raises(InputError, match=f"^{name}: .*{facts}") as refusal:
        described(content, name)
    assert (refusal.value.code, refusal.value.exit_code) == (code, 2)


@pytest.mark.parametrize("limit", ["inventory_bytes", "components"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(inventory, "LIMITS", replace(LIMITS, **{limit: 1}))
    with pytest.raises(InputError) as refusal:
        described(POETRY)
    assert refusal.value.code == "too_large"


def test_omit_dev_keeps_what_any_file_needs_at_run_time():
    files = [("poetry.lock", POETRY.encode()), ("requirements.txt", b"Birch==2")]
    assert len(read_inventories(files, omit_dev=False)) == 3
    assert {each.name for each in read_inventories(files, omit_dev=True)} == {"Birch", "Moss_Table"}


def test_an_inventory_that_omit_dev_empties_is_refused():
    with pytest.raises(
        InputError, match="development", check=lambda error: error.code == "nothing_measured"
    ):
        read_inventories(
            [("file", encoded({"items": [{"name": "a", "dev": True}]}))], omit_dev=True
        )


def test_a_damaged_file_is_read_or_refused():
    read, refused = fuzz(rounds=60, seed=1)
    assert min(read, refused) > 100


def test_reading_json_loads_no_other_formats_library():
    code = """
import sys
from shipseal.readers.inventory import read_inventory
read_inventory("file", b'{"bomFormat": "CycloneDX", "components": [{"purl": "pkg:npm/a@1"}]}')
print({"defusedxml", "packageurl", "packaging", "python_calamine", "yaml"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_header_that_comes_again_is_no_component():
    assert described("Name,Version,Owner\na,1,web\nname,version\nb,2\n") == ["a@1", "b@2"]


def test_a_package_may_be_called_null():
    assert described({"items": [{"name": "null", "version": "1"}]}) == ["null@1"]


def test_an_old_cargo_lock_keeps_its_first_crate_apart():
    root = '[root]\nname = "core"\nversion = "1"\ndependencies = ["alder 1.0.0+zlib"]\n'
    lock = root + CARGO.replace('["alder', '["core 1", "alder')
    assert described(lock) == described(CARGO)
    with raises_code("cut_short", match=r"'alder 1\.0\.0\+zlib'"):
        described(root, "Cargo.lock")
