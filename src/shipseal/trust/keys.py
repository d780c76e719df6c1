"""ECDSA P-256 keys, which cosign, JWTs (ES256) and signed notes all accept."""

from typing import TypeGuard

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from shipseal.canonical import sha256
from shipseal.errors import InputError

_ECDSA = ec.ECDSA(hashes.SHA256())
_SPKI = serialization.PublicFormat.SubjectPublicKeyInfo
_REMEDY = "Make a key with `shipseal key generate`."


class BadKeyError(InputError):
    """A key that cannot be read, or is not ECDSA P-256."""

    code = "bad_key"


def is_p256(raw: object) -> TypeGuard[ec.EllipticCurvePublicKey]:
    """Tell whether a parsed public key is ECDSA P-256."""
    return isinstance(raw, ec.EllipticCurvePublicKey) and isinstance(raw.curve, ec.SECP256R1)


class PublicKey:
    """The public half of a key. Its id is the SHA-256 of its DER form."""

    def __init__(self, raw: ec.EllipticCurvePublicKey) -> None:
        self.raw = raw
        self.id = sha256(raw.public_bytes(serialization.Encoding.DER, _SPKI))

    @classmethod
    def from_pem(cls, data: bytes, source: str) -> "PublicKey":
        """Parse a public key. Raises InputError, naming `source`, unless it is ECDSA P-256."""
        try:
            raw = serialization.load_pem_public_key(data)
        except (ValueError, UnsupportedAlgorithm):
            raise BadKeyError("it is not a public key in PEM form", source=source) from None
        if not is_p256(raw):
            raise BadKeyError("it is not an ECDSA P-256 key", source=source, remedy=_REMEDY)
        return cls(raw)

    @property
    def pem(self) -> str:
        """Give the key as PEM text."""
        return self.raw.public_bytes(serialization.Encoding.PEM, _SPKI).decode()

    def verifies(self, signature: bytes, data: bytes) -> bool:
        """Tell whether this key made a DER signature over the SHA-256 of `data`."""
        try:
            self.raw.verify(signature, data, _ECDSA)
        except InvalidSignature:
            return False
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PublicKey) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"PublicKey(id={self.id!r})"


class SigningKey:
    """A private key that is held in memory. It is a `Signer`."""

    def __init__(self, raw: ec.EllipticCurvePrivateKey) -> None:
        self.raw = raw
        self.public = PublicKey(raw.public_key())

    @classmethod
    def generate(cls) -> "SigningKey":
        """Make a new random key."""
        return cls(ec.generate_private_key(ec.SECP256R1()))

    @classmethod
    def from_pem(cls, data: bytes, source: str) -> "SigningKey":
        """Parse a private key without a password. Raises InputError, which never quotes it."""
        # The library's own messages can quote bytes of the key, so none is passed on.
        try:
            raw = serialization.load_pem_private_key(data, password=None)
        except TypeError:
            raise BadKeyError("the key needs a password", source=source, remedy=_REMEDY) from None
        except (ValueError, UnsupportedAlgorithm):
            raise BadKeyError(
                "it is not a private key in PEM form", source=source, remedy=_REMEDY
            ) from None
        if not (isinstance(raw, ec.EllipticCurvePrivateKey) and is_p256(raw.public_key())):
            raise BadKeyError("it is not an ECDSA P-256 key", source=source, remedy=_REMEDY)
        return cls(raw)

    @property
    def pem(self) -> bytes:
        """Give the private key as unencrypted PEM."""
        return self.raw.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )

    def sign(self, data: bytes) -> bytes:
        """Return a DER signature over the SHA-256 of `data`."""
        return self.raw.sign(data, _ECDSA)

    def __repr__(self) -> str:
        return f"SigningKey(id={self.public.id!r})"
