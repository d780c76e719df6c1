"""Public keys of the kinds that builders sign with, and checking an envelope against one."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import product

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

from shipseal.canonical import sha256
from shipseal.model.signed import Envelope
from shipseal.signatures.envelopes import signed_bytes

_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----[^-]++-----END PUBLIC KEY-----")
_CURVE_HASHES = {
    "secp256r1": hashes.SHA256(),
    "secp384r1": hashes.SHA384(),
    "secp521r1": hashes.SHA512(),
}


@lru_cache(maxsize=64)
def read_keys(text: str) -> dict[str, object]:
    """Read one or more public keys in PEM, by their SHA-256. Raises ValueError for other text."""
    if "PRIVATE KEY" in text:
        raise ValueError("`key` holds a private key; give the public one, such as cosign.pub")
    blocks = _PEM.findall(text)
    if not blocks or _PEM.sub("", text).strip():
        raise ValueError(
            "`key` must be the text of a public key, from -----BEGIN PUBLIC KEY----- to its end, "
            "and not a file's name"
        )
    keys: dict[str, object] = {}
    for block in blocks:
        try:
            key = serialization.load_pem_public_key(block.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise ValueError("`key` is damaged; copy the public key again") from None
        if not _algorithms(key):
            raise ValueError(
                "`key` must be ECDSA (P-256, P-384 or P-521), Ed25519, or RSA of at least "
                "2,048 bits"
            )
        der = key.public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        keys[sha256(der)] = key
    return keys


def signature_by(key: object, envelope: Envelope) -> bytes:
    """Return the envelope's signature that this key made, or no bytes if there is none."""
    message = signed_bytes(envelope)
    for signature, algorithm in product(envelope.signatures, _algorithms(key)):
        with suppress(InvalidSignature):
            key.verify(signature, message, *algorithm)  # type: ignore[attr-defined]
            return signature
    return b""


def _algorithms(key: object) -> list[tuple[object, ...]]:
    """The arguments to `verify` for each way to sign with a key. One that is refused has none.

    An envelope names no algorithm, so each that signers use with such a key is tried.
    """
    if isinstance(key, ed25519.Ed25519PublicKey):
        return [()]
    if isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVE_HASHES:
        return [(ec.ECDSA(one),) for one in (_CURVE_HASHES[key.curve.name], hashes.SHA256())]
    if isinstance(key, rsa.RSAPublicKey) and key.key_size >= 2048:
        pss = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.AUTO)
        return [(one, hashes.SHA256()) for one in (padding.PKCS1v15(), pss)]
    return []
