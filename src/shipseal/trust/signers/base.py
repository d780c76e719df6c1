"""What each kind of signer gives, and the helpers that the kinds share."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from shipseal.errors import InputError
from shipseal.trust.keys import BadKeyError, PublicKey, is_p256


@dataclass(frozen=True)
class ExternalKey:
    """A key that was found outside the home. `RemoteSigner` times and checks each use of it."""

    #: Names this one version of the key, and holds no secret. It is stored and shown.
    uri: str
    public: PublicKey
    #: Gives a DER signature over a SHA-256 digest.
    sign_digest: Callable[[bytes], bytes]
    #: The URI as it was given, if the key cannot be found again without a secret in it.
    secret_uri: str = field(default="", repr=False)


def bad_uri(expected: str) -> InputError:
    """Make the error for a malformed URI. It is not quoted, since it may hold a secret."""
    return InputError(
        "the signer's URI is malformed", remedy=f"Write it as {expected}.", code="bad_signer"
    )


def wrong_type(found: object, how_to_make: str) -> InputError:
    """Make the error for a key that is not ECDSA P-256."""
    return BadKeyError(
        f"the signer's key is of the type {str(found)[:60]}, and a sealing key is ECDSA P-256",
        remedy=f"Make one with {how_to_make}.",
    )


def public_key_from_der(der: bytes) -> PublicKey | None:
    """Parse a SubjectPublicKeyInfo, or return None unless it is ECDSA P-256."""
    try:
        raw = serialization.load_der_public_key(der)
    except (ValueError, UnsupportedAlgorithm):
        return None
    return PublicKey(raw) if is_p256(raw) else None


def der_signature(raw: bytes) -> bytes:
    """Convert a signature that is `r` and then `s`, in equal lengths, to DER."""
    half = len(raw) // 2
    return encode_dss_signature(int.from_bytes(raw[:half]), int.from_bytes(raw[half:]))


def import_extra(module: str, extra: str) -> Any:
    """Import a vendor's library. Raises InputError, naming the extra, if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"this signer needs the library {module}, which is not installed",
            remedy=f"Install the `{extra}` extra: pip install 'shipseal[{extra}]'",
            code="missing_extra",
        ) from None
