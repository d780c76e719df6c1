"""No credential stays in a kept inventory, and a file without one is kept byte for byte."""

import base64
import gzip
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.readers.inventory import read_inventory
from shipseal.screening.inventories import holds_secret, without_secrets
from shipseal.screening.literals import possible_literals
from shipseal.workflows.inventories import read_and_copy
from tests.support.inventories import SAMPLES, envelope, statement, workbook

SECRET = "s3cr3tV4lue99"
ADDRESSES = {
    f"https://bob:{SECRET}@example.org/a.tgz": "https://example.org/a.tgz",
    f"https://{SECRET}@example.org/a.tgz": "https://example.org/a.tgz",
    f"https://{SECRET}:@example.org/a.tgz": "https://example.org/a.tgz",
    f"https://:{SECRET}@example.org/a.tgz": "https://example.org/a.tgz",
    f"https://bob@example.org:p@{SECRET}@example.org/a": "https://example.org/a",
    f"git+ssh://git:{SECRET}@example.org/a.git@v1": "git+ssh://example.org/a.git@v1",
    f"https://example.org/a?token={SECRET}&v=1": "https://example.org/a?token=&v=1",
    f"https://example.org/a?v=1&X-Amz-Signature={SECRET}#x": (
        "https://example.org/a?v=1&X-Amz-Signature=#x"
    ),
}
SPELLINGS = {
    "plain": lambda url: url,
    "escaped slashes": lambda url: url.replace("/", r"\/"),
    "as Go writes it": lambda url: url.replace("&", r"\u0026"),
    "in a purl": lambda url: f"pkg:npm/a@1?download_url={quote(url, safe='')}&arch=x",
    "in a purl with slashes": lambda url: f"pkg:npm/a@1?vcs_url={quote(url)}",
    "encoded twice": lambda url: quote(quote(url, safe=""), safe=""),
}


def sbom(text):
    return (
        '{"bomFormat":"CycloneDX","specVersion":"1.5","components":[{"name":"é","version":"1",'
        f'"externalReferences":[{{"url":"{text}","comment":"ann@example.org"}}]}}]}}\r\n'
    )


def kept(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    listed, [(entry, copy)] = read_and_copy([tmp_path / name])
    return entry.kept, copy, listed


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_only_the_credential_is_removed(spelling, encoding):
    for leaky, wanted in ADDRESSES.items():
        before, after = (sbom(SPELLINGS[spelling](url)).encode(encoding) for url in (leaky, wanted))
        assert without_secrets(before) == after, leaky


@pytest.mark.parametrize(
    "text",
    [
        "git+ssh://git@example.org:team/a.git#v1",
        "ssh://deploy@example.org/a.git",
        "https://example.org:8443/@scope/a/-/a-1.tgz",
        "https://example.org/@scope%2fa",
        "https://${USER}:${TOKEN}@example.org/simple?token=${TOKEN}",
        "https://example.org",
        "git+https://ann@example.org/ann/a.git",
        "https://example.org,ann@example.org",
        r"https://example.org:80\nann@example.org",
        "https://example.org/licence?code=MIT&author=ann@example.org",
        f"docker://alpine:3@sha256:{'a' * 64}",
        "pkg:oci/a@sha256%3Aab?repository_url=example.org:5000%2Fa",
        "pkg:npm/a@1?download_url=https%3A%2F%2Fexample.org%2F%40scope%2Fa",
        "Reads password = secret, and a Bearer token: see task-runner-for-everything-and-more",
    ],
)
def test_harmless_text_stays(text):
    data = sbom(text).encode()
    assert without_secrets(data) == data


def test_each_format_is_kept_as_given_or_cleaned(tmp_path):
    for name, data, _ in SAMPLES:
        state, copy, _ = kept(tmp_path, name.rpartition("/")[2], data)
        assert (state, copy) == ("given", data) or (state, b"@" in data) == ("cleaned", True), name


def test_a_repository_without_a_scheme_and_xml_lose_their_credentials():
    purl = "<purl>pkg:maven/a/b@1?repository_url={}example.org/m&amp;type=jar</purl>"
    assert without_secrets(purl.format(f"bob:{SECRET}@").encode()) == purl.format("").encode()
    url = "<url>https://example.org/a?v=1&amp;access_token={}</url>"
    assert without_secrets(url.format(SECRET).encode()) == url.format("").encode()


def unremovable():
    url = f"https://bob:{SECRET}@example.org/a"
    signed = envelope(statement(json.loads(sbom(url))))
    attached = base64.b64encode(f"See {url}".encode()).decode()
    return {
        "attestation": json.dumps(signed).encode(),
        "bundle in UTF-16": json.dumps({"dsseEnvelope": signed}).encode("utf-16"),
        "workbook": workbook(parts=[("name", "version", "from"), ("a", "1", url)]),
        "attachment": sbom(f'x","content":"{attached}').encode(),
        "escaped at": sbom(url.replace("@", r"\u0040")).encode(),
        "slash in the password": sbom(f"https://bob:a/{SECRET}@example.org/a").encode(),
        "token outside an address": sbom("ghp_" + "a1" * 18).encode(),
    }


@pytest.mark.parametrize("case", unremovable())
def test_no_copy_is_kept_of_a_file_whose_secret_cannot_be_removed(tmp_path, case):
    state, copy, listed = kept(tmp_path, "sbom", unremovable()[case])
    assert (state, copy) == ("holds_secret", b"")
    assert SECRET not in repr(listed)


def test_gzip_is_looked_into_and_what_cannot_be_opened_is_not_kept():
    assert holds_secret(gzip.compress(f"https://bob:{SECRET}@example.org".encode()))
    assert not holds_secret(gzip.compress(b"https://example.org"))
    assert holds_secret(b"PK\x03\x04 cut short")


def test_a_token_in_a_version_that_is_an_address_stays_out_of_the_manifest(tmp_path):
    item = {"name": "a", "version": f"https://example.org/a.tgz?private_token={SECRET}"}
    state, copy, listed = kept(tmp_path, "items.json", json.dumps({"items": [item]}).encode())
    assert state == "cleaned"
    assert SECRET not in repr((copy, listed))
    assert [read_inventory("items.json", copy)] == list(listed.values())


@given(st.binary(), st.text(st.characters(codec="ascii")), st.binary())
def test_a_literal_that_a_file_holds_in_any_case_is_never_ruled_out(before, literal, after):
    data = before + literal.swapcase().encode() + after
    assert possible_literals(data, [literal]) == {literal}


def test_a_literal_that_a_file_lacks_is_ruled_out():
    assert possible_literals(b'{"name": "ghost"}', ["ghp_", "ghost"]) == {"ghost"}
