"""The SBOMs here have the shapes that syft 1.44 and Trivy write for a folder."""

import pytest

from shipseal.readers.inventory import merge_inventories, read_inventory
from tests.support.inventories import encoded

MIT = {"licenses": [{"license": {"id": "MIT"}}]}
FETCHED = {"externalReferences": [{"type": "distribution", "url": "registry+https://example.org"}]}


def found(purl, path="", *needs, **more):
    place = [{"name": "syft:location:0:path", "value": path}]
    return {"bom-ref": purl, "purl": f"pkg:{purl}", "properties": place, "needs": needs, **more}


def scanned(path, *needs):
    mark = [{"name": "aquasecurity:trivy:Class", "value": "lang-pkgs"}]
    return {
        "bom-ref": path,
        "type": "application",
        "name": path,
        "properties": mark,
        "needs": needs,
    }


def dropped(tool, *components, root="file"):
    sbom = {
        "bomFormat": "CycloneDX",
        "metadata": {"tools": [{"name": tool}], "component": {"type": root, "name": "."}},
        "components": [*components, {"purl": "pkg:deb/debian/other@1"}],
        "dependencies": [{"ref": one["bom-ref"], "dependsOn": one["needs"]} for one in components],
    }
    inventory = read_inventory("sbom.json", encoded(sbom))
    kept = merge_inventories([inventory], service="shop", version="2.0.0")
    return [each.purl.removeprefix("pkg:") for each in inventory.components if each not in kept]


NPM = "/package-lock.json"
ALDER = found("npm/alder@1", NPM, **MIT)
CRATES = (
    found("cargo/till@0.1", "/Cargo.lock", "cargo/till-core@0.1", "cargo/shop@2.0.0"),
    found("cargo/till-core@0.1", "/Cargo.lock"),
    found("cargo/shop@2.0.0", "/Cargo.lock", **FETCHED),
)
OWN = {
    "npm root": ("syft", [found("npm/shop@2.0.0", NPM, **MIT)], ["npm/shop@2.0.0"]),
    "private root": ("syft", [found("npm/shop@0", NPM, "npm/alder@1"), ALDER], ["npm/shop@0"]),
    "npm member": ("syft", [found("npm/ui@1", NPM), found("npm/ui", NPM)], ["npm/ui", "npm/ui@1"]),
    "crates": ("syft", CRATES, ["cargo/till@0.1", "cargo/till-core@0.1"]),
    "uv": (
        "syft",
        [found("pypi/shop@0", "/uv.lock", "pypi/idna@3"), found("pypi/idna@3", "/uv.lock")],
        ["pypi/shop@0"],
    ),
    "jar": ("syft", [found("maven/a/shop@2.0.0", "/app/shop.jar")], ["maven/a/shop@2.0.0"]),
    "go binary": ("syft", [found("golang/a.org/shop/v2", "/shop")], ["golang/a.org/shop/v2"]),
    "go.mod": (
        "trivy",
        [scanned("go.mod", "golang/a.org/till"), found("golang/a.org/till")],
        ["golang/a.org/till"],
    ),
}
THIRD_PARTY = {
    "needed": ("syft", [found("npm/a@1", NPM, "npm/shop@2.0.0"), found("npm/shop@2.0.0", NPM)]),
    "wrapped by a nameless project": (
        "syft",
        [found("npm/shop@5", NPM, "npm/alder@1", **MIT), ALDER],
    ),
    "other version": ("syft", [found("pypi/shop@5", "/site-packages/shop-5.dist-info/METADATA")]),
    "required": ("syft", [found("pypi/shop@2.0.0", "/requirements.txt")]),
    "of the system": ("syft", [found("apk/alpine/shop@2.0.0", "/lib/apk/db/installed")]),
    "vendored": (
        "trivy",
        [scanned("vendor/till/go.mod", "golang/a.org/till"), found("golang/a.org/till")],
    ),
    "direct in trivy": ("trivy", [scanned(NPM, "npm/shop@2.0.0"), found("npm/shop@2.0.0")]),
    "by another tool": ("cdxgen", [found("npm/shop@2.0.0", NPM)]),
}


@pytest.mark.parametrize(("tool", "components", "expected"), OWN.values(), ids=OWN)
def test_the_releases_own_packages_are_not_its_dependencies(tool, components, expected):
    assert sorted(dropped(tool, *components)) == sorted(expected)


@pytest.mark.parametrize(("tool", "components"), THIRD_PARTY.values(), ids=THIRD_PARTY)
def test_a_third_partys_package_stays_whatever_its_name(tool, components):
    assert dropped(tool, *components) == []


def test_a_project_file_in_an_image_may_be_anybodys():
    assert dropped("syft", *CRATES, root="container") == []
