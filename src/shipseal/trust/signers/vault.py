"""The signer of a `hashivault://` URI, which names a key in Vault's transit engine.

The server's address and the token come from Vault's own variables, and never from the URI.
"""

import ipaddress
import os
import re
import ssl
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

import httpx2
import msgspec
from msgspec import Struct

from shipseal.errors import InputError, ServiceError
from shipseal.limits import LIMITS
from shipseal.trust.keys import PublicKey
from shipseal.trust.signers.base import ExternalKey, bad_uri, wrong_type

T = TypeVar("T")

_FORM = "hashivault://KEY, optionally with ?mount=PATH&namespace=PATH&version=N"
_URI = re.compile(r"hashivault://(?P<key>\w(?:[\w.-]*\w)?)(?:\?(?P<query>.*))?", re.ASCII)
_PATH = r"\w[\w.-]*(?:/\w[\w.-]*)*"
_OPTIONS = {"mount": _PATH, "namespace": _PATH, "version": "[1-9][0-9]{0,8}"}
#: The variable that gives each option which the URI leaves out. cosign reads the same.
_VARIABLES = {"mount": "TRANSIT_SECRET_ENGINE_PATH", "namespace": "VAULT_NAMESPACE"}


class _Key(Struct):
    type: str
    latest_version: int
    #: By version. What each holds depends on the type.
    keys: dict[str, Any]


class _Signed(Struct):
    signature: str


class _Reply(Struct):
    data: msgspec.Raw = msgspec.Raw(b"null")
    errors: list[str] = []


def find_key(uri: str) -> ExternalKey:
    """Look up a transit key. Without a version in the URI, its latest one is pinned."""
    name, options = _parse(uri)
    vault, mount = _Vault(options.get("namespace", "")), options["mount"]
    create = f"`vault write {mount}/keys/NAME type=ecdsa-p256`"
    key = vault.call(f"{mount}/keys/{name}", _Key)
    if key.type != "ecdsa-p256":
        raise wrong_type(key.type, create)
    version = options.setdefault("version", str(key.latest_version))
    if version not in key.keys:
        raise InputError(
            f"Vault's key {name} has no version {version} in use: its latest is "
            f"{key.latest_version}",
            remedy="Name another version, or lower the key's min_decryption_version.",
            code="bad_signer",
        )

    def sign_digest(digest: bytes) -> bytes:
        asked = {
            "input": b64encode(digest).decode(),
            "prehashed": True,
            "hash_algorithm": "sha2-256",
            "marshaling_algorithm": "asn1",
            "key_version": int(version),
        }
        signed = vault.call(f"{mount}/sign/{name}", _Signed, asked)
        return b64decode(signed.signature.rpartition(":")[2])

    pinned = f"hashivault://{name}?{urlencode(sorted(options.items()), safe='/')}"
    public = PublicKey.from_pem(key.keys[version]["public_key"].encode(), pinned)
    return ExternalKey(pinned, public, sign_digest)


def _parse(uri: str) -> tuple[str, dict[str, str]]:
    if not (parts := _URI.fullmatch(uri)):
        raise bad_uri(_FORM)
    pairs = parse_qsl(parts["query"] or "", keep_blank_values=True)
    if len(dict(pairs)) != len(pairs):
        raise bad_uri(_FORM)
    options = {"mount": "transit"}
    options |= {name: os.environ[each] for name, each in _VARIABLES.items() if os.environ.get(each)}
    options = {name: value.strip("/") for name, value in (options | dict(pairs)).items()}
    for name, value in options.items():
        if name not in _OPTIONS or not re.fullmatch(_OPTIONS[name], value, re.ASCII):
            raise bad_uri(_FORM)
    return parts["key"], options


class _Vault:
    """The server at VAULT_ADDR."""

    def __init__(self, namespace: str) -> None:
        self._address = _address()
        self._token_file = os.environ.get("VAULT_TOKEN_FILE", "")
        self._fixed_token = os.environ.get("VAULT_TOKEN", "")
        # A Vault proxy can be set to refuse requests that lack the first of these.
        headers = {"x-vault-request": "true", "accept-encoding": "identity"}
        self._http = httpx2.Client(
            base_url=self._address.join(f"{self._address.path.rstrip('/')}/v1/"),
            headers=headers | ({"x-vault-namespace": namespace} if namespace else {}),
            verify=_tls_context() if self._address.scheme == "https" else False,
            trust_env=not _is_loopback(self._address.host),
            timeout=LIMITS.signer_seconds,
        )

    def call(self, path: str, kind: type[T], body: object = None) -> T:
        """Read a path, or post `body` to it, and give the reply's data. No redirect is followed."""
        status, content = self._send(path, body)
        try:
            reply = msgspec.json.decode(content, type=_Reply)
            if status == 200:
                return msgspec.json.decode(reply.data, type=kind)
        except msgspec.DecodeError:
            raise ServiceError(
                f"{self._address} answered HTTP {status}, and not as Vault's transit engine does",
                remedy="Check VAULT_ADDR and the mount. A redirect is not followed.",
            ) from None
        said = " ".join(" ".join(reply.errors).split())[:300] or "no such key"
        message = f"Vault answered HTTP {status} for {path}: {said}"
        if status == 404:
            remedy = (
                "Check the key's name, the mount and the namespace. For a new key, run `vault "
                "secrets enable transit` and `vault write transit/keys/NAME type=ecdsa-p256`."
            )
            raise InputError(message, remedy=remedy, code="bad_signer")
        if status == 403:
            remedy = f"Set VAULT_TOKEN or VAULT_TOKEN_FILE to a live token that may use {path}."
            raise ServiceError(message, remedy=remedy)
        raise ServiceError(message)

    def _send(self, path: str, body: object) -> tuple[int, bytes]:
        headers = {"x-vault-token": token} if (token := self._token()) else {}
        method, content = "GET" if body is None else "POST", b""
        try:
            with self._http.stream(method, path, json=body, headers=headers) as response:
                for chunk in response.iter_raw():
                    content += chunk
                    if len(content) > LIMITS.signer_reply_bytes:
                        raise ServiceError(
                            f"{self._address} sent more than {LIMITS.signer_reply_bytes:,} bytes"
                        )
                return response.status_code, content
        except httpx2.TransportError as error:
            raise ServiceError(
                f"cannot reach Vault at {self._address}: {str(error) or type(error).__name__}",
                remedy="Check VAULT_ADDR and, for a private authority, VAULT_CACERT.",
            ) from None

    def _token(self) -> str:
        """Give the token. A file is read for each call, since an agent may have renewed it."""
        token, source = self._fixed_token, "VAULT_TOKEN"
        if self._token_file or not token:
            path = Path(self._token_file or os.path.expanduser("~/.vault-token"))  # noqa: PTH111
            source = str(path)
            try:
                token = path.read_text("utf-8-sig", "replace")
            except OSError as error:
                # With no token at all, a proxy at VAULT_ADDR may add its own.
                if self._token_file:
                    # The path is not quoted, since it may be the token itself.
                    cause = f"cannot read the file that it names: {error.strerror}"
                    raise InputError(cause, source="VAULT_TOKEN_FILE", code="bad_signer") from None
        # The HTTP client would quote a header that it cannot send.
        if not re.fullmatch("[!-z]*", token := token.strip()):
            raise InputError("it must hold one plain token", source=source, code="bad_signer")
        return token


def _address() -> httpx2.URL:
    try:
        url = httpx2.URL(os.environ.get("VAULT_ADDR", "").strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    is_private = url.scheme == "https" or (url.scheme == "http" and _is_loopback(url.host))
    if not (url.host and is_private) or url.userinfo:
        raise InputError(
            "it must be Vault's https address, or an http one on this machine",
            source="VAULT_ADDR",
            remedy="Set it as in https://vault.example.org:8200.",
            code="bad_signer",
        )
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tls_context() -> ssl.SSLContext:
    names = ("VAULT_CACERT", "VAULT_CAPATH", "VAULT_CLIENT_CERT", "VAULT_CLIENT_KEY")
    given = {name: os.environ.get(name) or None for name in names}
    authority, folder, certificate, key = given.values()
    try:
        context = ssl.create_default_context(cafile=authority)
        if folder and not authority:
            # Vault reads every file there, and OpenSSL only those that are named by their hash.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            for path in filter(Path.is_file, Path(folder).iterdir()):
                context.load_verify_locations(path)
        if certificate:
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InputError(
            f"it cannot be read as unencrypted PEM ({error.strerror})",
            source=" or ".join(name for name in names if given[name]),
            code="bad_signer",
        ) from None
    return context
