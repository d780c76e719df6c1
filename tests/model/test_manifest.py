import json

import pytest
import rfc8785
from msgspec.structs import replace

from shipseal.canonical import canonical
from shipseal.errors import InputError
from shipseal.limits import Limits
from shipseal.model import manifest
from shipseal.model.artifacts import Artifact, Differences, compare_artifacts
from shipseal.model.manifest import Manifest, normalise, read_manifest, union
from shipseal.packages.components import Component
from tests.support.codes import raises_code

SUM = "a" * 64
APP, LINK = Artifact("app", "file", SUM, 7), Artifact("latest", "link", target="app")
IMAGE = Artifact(f"shop@sha256:{SUM}", "image", SUM)
OLD, NEW = Component("lib", "1.0"), Component("lib", "2.0")
WHOLE = Manifest(
    service="shop",
    version="1.4.0",
    components=(OLD, NEW),
    artifacts=(APP, LINK, IMAGE),
    exclude=("*.log", "ț*"),
    omit_dev=True,
)
DATA = canonical(WHOLE)


def test_order_and_repetition_do_not_show():
    fields = ("components", "artifacts", "exclude")
    jumbled = replace(WHOLE, **{name: getattr(WHOLE, name)[::-1] * 2 for name in fields})
    assert normalise(jumbled) == WHOLE
    assert rfc8785.dumps(json.loads(DATA)) == DATA
    assert read_manifest(DATA) == WHOLE


@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({"service": "../shop"}, "invalid_name", r"'\.\./shop'.* service"),
        ({"version": "1 0"}, "invalid_name", "'1 0'.* version"),
        ({"components": (OLD, Component(" "))}, "invalid", "component.* name"),
        ({"artifacts": (APP, replace(APP, sha256="b" * 64))}, "invalid", "'app'.* differ"),
        ({"artifacts": (APP, replace(LINK, name="app"))}, "invalid", "'app'.* differ"),
    ],
)
def test_a_bad_draft_is_refused(fields, code, named):
    with raises_code(code, InputError, named):
        normalise(replace(WHOLE, **fields))


@pytest.mark.parametrize(
    "artifact",
    [
        replace(APP, name=""),
        replace(APP, size=-1),
        replace(APP, size=2**53),
        replace(APP, target="other"),
        *(replace(APP, sha256=text) for text in ("", SUM[1:], SUM.upper(), f"{SUM}\n")),
        replace(IMAGE, sha256=""),
        replace(LINK, target=""),
        replace(LINK, sha256=SUM),
    ],
)
def test_an_artifact_must_be_fully_described(artifact):
    assert normalise(replace(WHOLE, artifacts=(replace(APP, size=2**53 - 1),))).artifacts
    with raises_code("invalid", InputError, f"{artifact.name!r}.* described"):
        normalise(replace(WHOLE, artifacts=(artifact,)))


@pytest.mark.parametrize(("what", "count"), [("components", 2), ("artifacts", 3)])
def test_the_limits(monkeypatch, what, count):
    monkeypatch.setattr(manifest, "LIMITS", Limits(**{what: count}))
    assert normalise(WHOLE) == WHOLE
    monkeypatch.setattr(manifest, "LIMITS", Limits(**{what: count - 1}))
    with raises_code("too_large", InputError, match=f" {count - 1} {what}"):
        normalise(WHOLE)


OTHER_BYTES = {
    "padded": DATA + b"\n",
    "unsorted": canonical(replace(WHOLE, components=(NEW, OLD))),
    "repeated artifact": canonical(replace(WHOLE, artifacts=(APP, APP))),
    "repeated key": DATA.replace(b"{", b'{"service":"billing",', 1),
    "unknown key": DATA.replace(b"{", b'{"approved":true,', 1),
    "other schema": DATA.replace(b"release.v1", b"release.v2"),
    "no schema": DATA.replace(b'"schema":"shipseal.release.v1",', b""),
    "float": DATA.replace(b":7", b":7.0"),
    "not UTF-8": DATA.replace(b"lib", b"\xff"),
    "cut short": DATA[:-1],
    "deep": b'{"components":' + b"[" * 99_999,
}


@pytest.mark.parametrize("what", OTHER_BYTES)
def test_only_the_canonical_bytes_are_read(what):
    with pytest.raises(InputError, match=r"^the manifest: "):
        read_manifest(OTHER_BYTES[what])


def test_a_union_holds_all_that_any_part_holds_or_left_out():
    first = replace(WHOLE, components=(NEW,), artifacts=(APP, IMAGE), exclude=("ț*",))
    second = replace(WHOLE, artifacts=(APP, LINK), exclude=("*.log",), omit_dev=False)
    assert union([first, second]) == union([second, first]) == union([WHOLE]) == WHOLE
    assert not union([second, second]).omit_dev
    with raises_code("invalid", InputError, "'app'.* differ"):
        union([first, replace(second, artifacts=(replace(APP, size=8),))])


@pytest.mark.parametrize(
    ("found", "differences"),
    [
        ((IMAGE, LINK, APP, APP), Differences()),
        ((APP, LINK), Differences(missing=(IMAGE.name,))),
        ((APP, LINK, IMAGE, replace(APP, name="b")), Differences(extra=("b",))),
        ((APP, LINK, IMAGE, replace(APP, size=8)), Differences(changed=("app",))),
        ((APP, replace(LINK, target="b"), IMAGE), Differences(changed=("latest",))),
        ((APP, LINK, Artifact("shop@sha256:b", "image", "b")), Differences(changed=("shop",))),
        (
            (APP, LINK, replace(APP, name="shop")),
            Differences(missing=(IMAGE.name,), extra=("shop",)),
        ),
    ],
)
def test_artifacts_in_hand_against_the_sealed_ones(found, differences):
    assert compare_artifacts(WHOLE.artifacts, found) == differences
