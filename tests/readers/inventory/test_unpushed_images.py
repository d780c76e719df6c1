"""Trivy's SBOM of an image that Podman built, whose digest a push may change."""

import json

import pytest

from shipseal.readers.inventory import read_inventory

DIGEST = "a" * 64


@pytest.mark.parametrize(("host", "served"), [("localhost", ()), ("example.org", (DIGEST,))])
def test_only_a_pushed_image_has_a_registrys_digest(host, served):
    root = {
        "type": "container",
        "name": f"{host}/app:ci",
        "purl": f"pkg:oci/app@sha256%3A{DIGEST}?repository_url={host}%2Fapp",
        "properties": [
            {"name": "aquasecurity:trivy:RepoDigest", "value": f"{host}/app@sha256:{DIGEST}"}
        ],
    }
    sbom = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "metadata": {"tools": [{"name": "trivy"}], "component": root},
        "components": [{"type": "library", "name": "click", "purl": "pkg:pypi/click@8.2.0"}],
    }
    assert read_inventory("bom.json", json.dumps(sbom).encode()).subject.registry_digests == served
