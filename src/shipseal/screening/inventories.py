"""Removing credentials from an inventory's bytes, and screening them for any that are left."""

import base64
import html
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from urllib.parse import unquote

from shipseal import zips
from shipseal.limits import LIMITS
from shipseal.redaction import TOKEN_HINTS, holds_token
from shipseal.screening.addresses import STARTS, addresses_in, hold_credentials, remove_credentials
from shipseal.screening.literals import possible_literals

_ZIP, _GZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
#: A bundle holds an envelope, that a statement, and that an SBOM with attached texts.
_DEPTH = 6
#: Where envelopes and CycloneDX hold Base64. A `content` in hexadecimal is a digest.
_ENCODED = {
    '"payload"': re.compile(r'"payload"\s*+:\s*+"([^"]++)'),
    '"base64Signature"': re.compile(r'"base64Signature"\s*+:\s*+"([^"]++)'),
    '"content"': re.compile(r'"content"\s*+:\s*+"(?![0-9a-fA-F]*+")([\w+/=\\-]++)"'),
    "encoding=": re.compile(r"""encoding=["']base64["'][^<>]{0,200}+>([^<]++)"""),
}
#: Each search starts at one of these, so it is made only in a file that may hold that one.
_LITERALS = (*TOKEN_HINTS, *STARTS, *_ENCODED)
_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|([/\"])|([nrt]))?")
#: A workbook splits a cell's text into runs where its style changes.
_RUN = re.compile(rb"</t></r><r>(?:<rPr>(?:<[^<>]*/>)*+</rPr>)?<t[^<>]*>|</?text:span[^<>]*>")
#: A password with a character that no address may hold, so that its end is in doubt.
_ODD_PASSWORD = re.compile(r"(?i)https?://[\w.%+-]++:(?!\d++(?!\w)|[${*@])[^\s@]{1,200}+@")


def without_secrets(data: bytes) -> bytes | None:
    """Give a file without the credentials in its addresses, or None if a secret would remain.

    A file that holds none comes back as it is. Nothing is removed from a workbook, or from the
    payload of an attestation, whose signature would break.
    """
    if not holds_secret(data):
        return data
    if data.startswith((_ZIP, _GZIP, _OLD_WORKBOOK)):
        return None
    codec = _exact_codec(data)
    try:
        cleaned = remove_credentials(data.decode(codec)).encode(codec)
    except UnicodeError:
        return None
    return None if cleaned == data or holds_secret(cleaned) else cleaned


def holds_secret(data: bytes) -> bool:
    """Tell whether a file holds a credential in an address, a token or a private key.

    It looks through escapes, UTF-16, Base64 payloads, zip and gzip. What it cannot open, or opens
    to more than a gate keeps, counts as a secret.
    """
    waiting, room = [(data, 0)], 4 * LIMITS.kept_inventory_bytes
    try:
        while waiting:
            content, depth = waiting.pop()
            if content.startswith((_ZIP, _GZIP)):
                inner = _unpacked(content, room)
            else:
                # Without its zero bytes, an address in UTF-16 or UTF-32 reads as in UTF-8.
                content = content.replace(b"\0", b"")
                text, literals = content.decode("latin-1"), possible_literals(content, _LITERALS)
                if _shows_secret(text, literals):
                    return True
                inner = _payloads(text, literals)
            for each in inner:
                room -= len(each)
                if room < 0 or depth == _DEPTH:
                    return True
                waiting.append((each, depth + 1))
    except zips.DAMAGE:
        return True
    return False


def _exact_codec(data: bytes) -> str:
    """Name a codec that gives back the same bytes, with any byte-order mark."""
    codec = json.detect_encoding(data)
    if codec in ("utf-16", "utf-32"):
        return codec + ("-le" if data.startswith(b"\xff") else "-be")
    return "latin-1" if codec.startswith("utf-8") else codec


def _shows_secret(text: str, literals: set[str]) -> bool:
    written = addresses_in(text, literals)
    plain = html.unescape(_unescaped(written))
    once = unquote(plain)
    views = dict.fromkeys((written, plain, once, unquote(once)))
    return holds_token(text, literals) or any(
        hold_credentials(view)
        or _ODD_PASSWORD.search(view)
        or (view != written and holds_token(view))
        for view in views
    )


def _unescaped(text: str) -> str:
    """Undo JSON's escapes, however many times they were applied."""
    return _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else m[2] or "\n", text)


def _payloads(text: str, literals: set[str]) -> Iterator[bytes]:
    keys = literals & _ENCODED.keys()
    for encoded in {each for key in keys for each in _ENCODED[key].findall(text)}:
        try:
            # DSSE allows either alphabet, and this decoder takes both.
            yield base64.urlsafe_b64decode(_unescaped(encoded) + "==")
        except ValueError:
            continue


def _unpacked(data: bytes, room: int) -> Iterator[bytes]:
    """Give a zip's members or a gzip's content, each cut off just past `room`."""
    if data.startswith(_GZIP):
        stream = zlib.decompressobj(wbits=31)
        yield stream.decompress(data, room + 1)
        if stream.unused_data:
            yield stream.unused_data
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for info in archive.infolist():
            with zips.open_member(archive, info) as member:
                yield _RUN.sub(b"", member.read(room + 1))
