"""What an SBOM is about, the wrappers it comes in, and what must not be read from one."""

import base64
import json

import pytest

from shipseal.errors import InputError
from shipseal.model.facts import Subject
from shipseal.readers.inspection import inspect_file
from shipseal.readers.inventory import read_inventory
from tests.support.codes import raises_code
from tests.support.inventories import COMMIT, encoded, envelope, statement

IMAGE = "registry.example.org/shop"
SERVED, LOCAL = "ab" * 32, "cd" * 32
ALDER = {"purl": "pkg:npm/alder@1"}


def read(content, name="file"):
    return read_inventory(name, encoded(content))


def cyclonedx(root=None, tool="other", component=ALDER):
    metadata = {"tools": {"components": [{"name": tool}]}, "component": root}
    return {"bomFormat": "CycloneDX", "metadata": metadata, "components": [component]}


def properties(*pairs):
    return [{"name": name, "value": value} for name, value in pairs]


def tag_value(root, tool="other"):
    return (
        f"SPDXVersion: SPDX-2.3\nCreator: Tool: {tool}-1.0\n{root}\nSPDXID: SPDXRef-root\n"
        "PackageName: alder\nSPDXID: SPDXRef-a\n"
        "Relationship: SPDXRef-DOCUMENT DESCRIBES SPDXRef-root\n"
    )


def syft_image(name, version):
    purl = f"pkg:oci/shop@sha256%3A{LOCAL}?arch=amd64"
    root = f"PackageName: {name}\nPackageVersion: {version}\nExternalRef: X purl {purl}"
    return tag_value(root, "syft")


TRIVY_IMAGE = {
    "type": "container",
    "name": f"{IMAGE}:2",
    "purl": f"pkg:oci/shop@sha256:{SERVED}?repository_url=registry.example.org%2Fshop",
    "properties": properties(
        ("aquasecurity:trivy:ImageID", f"sha256:{LOCAL}"),
        ("aquasecurity:trivy:DiffID", "sha256:" + "ef" * 32),
        ("aquasecurity:trivy:Labels:org.opencontainers.image.revision", COMMIT),
    ),
}
SUBJECTS = [
    (cyclonedx(), Subject()),
    (cyclonedx({"group": "@wood", "name": "shop", "version": "2"}), Subject("@wood/shop@2")),
    (
        cyclonedx({"name": "shop", "purl": f"pkg:npm/shop?vcs_url=git%2Bhttps://x/y%23{COMMIT}"}),
        Subject("shop", commits=(COMMIT,)),
    ),
    (cyclonedx(TRIVY_IMAGE, "trivy"), Subject("", f"{IMAGE}:2", (SERVED,), (LOCAL,))),
    (
        cyclonedx({"type": "container", "name": "img.tar", "version": f"sha256:{LOCAL}"}, "syft"),
        Subject(image="img.tar", local_digests=(LOCAL,)),
    ),
    (
        f'<bom><metadata><component type="container"><name>{IMAGE}</name><version>sha256:{SERVED}'
        "</version></component></metadata><components><component><name>a</name></component>"
        "</components></bom>",
        Subject("", f"{IMAGE}@sha256:{SERVED}", (SERVED,)),
    ),
    (syft_image(IMAGE, "2"), Subject("", f"{IMAGE}:2", (), (LOCAL,))),
    (
        syft_image("shop", f"sha256:{SERVED}"),
        Subject("", f"shop@sha256:{SERVED}", (SERVED,), (LOCAL,)),
    ),
    (
        tag_value(f"PackageName: shop\nPackageDownloadLocation: git+https://x/y@{COMMIT}"),
        Subject("shop", commits=(COMMIT,)),
    ),
    (
        {
            "@graph": [
                {"type": "software_Sbom", "rootElement": ["root"]},
                {
                    "type": "Package",
                    "spdxId": "root",
                    "name": "shop",
                    "software_packageVersion": "2",
                },
                {"type": "Package", "spdxId": "a", "name": "alder"},
            ]
        },
        Subject("shop@2"),
    ),
    (statement(cyclonedx()), Subject("", IMAGE, (SERVED,))),
    (statement(cyclonedx(), "shop.jar", LOCAL), Subject(local_digests=(LOCAL,))),
    (
        statement(cyclonedx(), "pkg:docker/shop@2?platform=linux%2Famd64", LOCAL),
        Subject(local_digests=(LOCAL,)),
    ),
]


@pytest.mark.parametrize(("content", "expected"), SUBJECTS, ids=range(len(SUBJECTS)))
def test_an_sbom_says_what_it_is_about(content, expected):
    assert read(content).subject == expected


ENVELOPE = envelope(statement(cyclonedx()))
BUNDLE = {"mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json", "dsseEnvelope": ENVELOPE}
PROVENANCE = envelope(statement({"buildDefinition": {}}))
WRAPPED = {
    "envelope": ENVELOPE,
    "lines": f"{json.dumps(PROVENANCE)}\r\n{json.dumps(ENVELOPE)}\r\n",
    "bundle": BUNDLE,
    "gh": json.dumps([{"attestation": {"bundle": BUNDLE}}]),
    "cosign bundle": {"base64Signature": base64.b64encode(encoded(ENVELOPE)).decode()},
    "cosign data": envelope(statement({"Data": cyclonedx(), "Timestamp": ""})),
    "cosign text": envelope(statement({"Data": json.dumps(cyclonedx())})),
}


@pytest.mark.parametrize("content", WRAPPED.values(), ids=WRAPPED)
def test_a_wrapped_sbom_is_that_sbom(content):
    assert read(content) == read(cyclonedx())._replace(subject=Subject("", IMAGE, (SERVED,)))


def test_the_sboms_of_two_images_are_not_merged():
    other = envelope(statement(cyclonedx(), "registry.example.org/till", LOCAL))
    with raises_code("malformed", InputError, "2 images"):
        read(f"{json.dumps(ENVELOPE)}\n{json.dumps(other)}")


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("a.json", {"artifacts": [{"id": "1"}]}, "-o cyclonedx-json"),
        (
            "bun.lockb",
            b"#!/usr/bin/env bun\nbun-lockfile-format-v0\n\xff\0",
            "--save-text-lockfile",
        ),
        ("sums", "example.org/a v1.0.0 h1:AAAA=\n", "go.mod"),
        ("package.json", {"version": "1.0.0", "dependencies": {"a": "^1"}}, "--package-lock-only"),
        ("a.xml", "<project><modelVersion>4.0.0</modelVersion></project>", "makeAggregateBom"),
        ("a.xml", '<RDF xmlns:spdx="http://spdx.org/rdf/terms#"/>', "pyspdxtools"),
        ("mix.lock", '%{\n  "a": {:hex, :a, "1.0.0"},\n}\n', "syft"),
        ("Podfile.lock", "PODS:\n  - A (1.0)\n", "syft"),
        ("a.jsonl", f"{json.dumps(PROVENANCE)}\n" * 2, "--type cyclonedx"),
    ],
)
@pytest.mark.parametrize("reader", [read_inventory, inspect_file])
def test_a_known_format_that_is_not_read_says_what_to_run(reader, name, content, remedy):
    with pytest.raises(InputError) as refusal:
        reader(name, encoded(content))
    assert remedy in refusal.value.remedy


@pytest.mark.parametrize(
    ("marks", "dev"),
    [
        ([("cdx:maven:package:test", "true")], True),
        ([("cdx:maven:package:test", "false")], False),
        ([("cdx:poetry:group", "dev")], True),
        ([("cdx:poetry:group", "dev"), ("cdx:poetry:group", "main")], False),
        ([("cdx:pipenv:category", "develop")], True),
        ([("cdx:pipenv:category", "develop"), ("cdx:pipenv:category", "worker")], False),
    ],
)
def test_each_plugin_marks_development_its_own_way(marks, dev):
    content = cyclonedx(component=ALDER | {"properties": properties(*marks)})
    assert read(content).components[0].dev is dev


@pytest.mark.parametrize(
    "url",
    [
        "git+https://user:hunter2@example.org/a.git#1",
        "git+https://user:hunter2%2Fhunter2@example.org/a.git",
        "git+https://user:p@hunter2@example.org/a.git",
        "git%2Bhttps%3A%2F%2Fuser%3Ahunter2%40example.org%2Fa.git",
        "git%2bhttps%3a//user%3ahunter2%40example.org/a.git",
        "git%252Bhttps%253A%252F%252Fuser%253Ahunter2%2540example.org",
    ],
)
def test_no_password_is_read(url):
    for content in (
        cyclonedx(component={"name": "a", "version": url, "purl": "pkg:npm/a"}),
        cyclonedx(component={"purl": f"pkg:npm/a@{url}"}),
        cyclonedx({"name": url}, component={"name": url}),
        f"name,version\na,{url}\n",
        {"lockfileVersion": 1, "dependencies": {"a": {"version": url}}},
    ):
        assert "hunter2" not in (shown := repr(read(content)))
        assert "example.org" in shown
    with pytest.raises(InputError) as refusal:
        read(cyclonedx(component={"purl": url}))
    assert "hunter2" not in refusal.value.message
