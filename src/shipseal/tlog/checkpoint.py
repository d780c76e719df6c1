"""The log's size and root as a signed note (C2SP tlog-checkpoint, signature type 0x02)."""

import re
from base64 import b64decode, b64encode

from msgspec import Struct

from shipseal.errors import InputError, RefusedError
from shipseal.trust.signer import Signer
from shipseal.trust.trustfile import Trust

_NAME = r"[^\s+\x00-\x1f\ud800-\udfff]+"
# Only base64 whose spare bits are zero, so that one value has one spelling.
_DIGIT = "[A-Za-z0-9+/]"
_BASE64 = rf"(?:{_DIGIT}{{4}})+(?:{_DIGIT}[AQgw]==|{_DIGIT}{{2}}[AEIMQUYcgkosw048]=)?"
_SIGNATURE = rf"\N{{EM DASH}} ({_NAME}) ({_BASE64})\n"
_NOTE = re.compile(
    rf"(?P<text>(?P<origin>{_NAME})\n(?P<size>0|[1-9][0-9]{{0,18}})\n(?P<root>{_BASE64})\n)"
    rf"\n(?P<signatures>(?:{_SIGNATURE}){{1,64}})"
)
_KEY_ID_BYTES = 4


class Checkpoint(Struct, frozen=True):
    """What a checkpoint says: the log's name, its size and its root hash."""

    origin: str
    size: int
    root: bytes


def sign_checkpoint(origin: str, size: int, root: bytes, key: Signer) -> str:
    """Sign a log's size and root, and return the note."""
    if not re.fullmatch(_NAME, origin):
        raise InputError(f"{origin!r} cannot name a log: it is empty, or has a space or a plus")
    text = f"{origin}\n{size}\n{b64encode(root).decode()}\n"
    signature = bytes.fromhex(key.public.id)[:_KEY_ID_BYTES] + key.sign(text.encode())
    return f"{text}\n\N{EM DASH} {origin} {b64encode(signature).decode()}\n"


def read_checkpoint(note: str) -> Checkpoint | None:
    """Return what a checkpoint says, or None if the text is none. No signature is checked."""
    parts = _NOTE.fullmatch(note)
    return _said(parts) if parts else None


def size_of(note: str) -> int:
    """Return the number of entries that a checkpoint signs, or 0 if the text is none."""
    point = read_checkpoint(note)
    return point.size if point else 0


def open_checkpoint(note: str, trust: Trust) -> Checkpoint:
    """Verify a checkpoint's signature, and return what it says. Raises RefusedError.

    A checkpoint has no time, so a retired key still verifies one. A revoked key does not.
    """
    parts = _NOTE.fullmatch(note)
    if parts is None:
        raise RefusedError("the checkpoint is not a signed note", code="bad_checkpoint")
    if parts["origin"] != trust.origin:
        raise RefusedError(
            f"the checkpoint is of the log {parts['origin'][:200]!r}, not of {trust.origin!r}",
            code="bad_checkpoint",
        )
    signed = [
        b64decode(encoded)
        for name, encoded in (line.split(" ")[1:] for line in parts["signatures"].splitlines())
        if name == trust.origin
    ]
    # Other signatures, such as a witness's, are skipped, as the format demands.
    results = [
        trust.key(key.id, "seal").verifies(signature[_KEY_ID_BYTES:], parts["text"].encode())
        for signature in signed
        for key in trust.keys
        if key.use == "seal" and bytes.fromhex(key.id)[:_KEY_ID_BYTES] == signature[:_KEY_ID_BYTES]
    ]
    if not results:
        raise RefusedError(
            "no key of the trust file signed the checkpoint",
            remedy="If the gate's key was replaced, get a new `shipseal trust export`.",
            code="bad_checkpoint",
        )
    if not all(results):
        raise RefusedError("the checkpoint was changed after it was signed", code="bad_checkpoint")
    return _said(parts)


def _said(parts: re.Match[str]) -> Checkpoint:
    return Checkpoint(parts["origin"], int(parts["size"]), b64decode(parts["root"]))
