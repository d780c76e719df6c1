"""The zip that holds a seal's members. Nothing read from it is trusted yet."""

import zipfile
from collections.abc import Mapping
from io import BytesIO

from shipseal import zips
from shipseal.errors import RefusedError
from shipseal.limits import LIMITS

ATTESTATION = "attestation.sigstore.json"
PROOF = "proof.json"
MANIFEST = "manifest.json"
POLICY = "policy.toml"
FACTS = "facts.json"
BASELINE = "baseline.json"
CIRCUMSTANCES = "circumstances.json"
VERDICT = "verdict.json"
APPROVALS = "approvals.json"
PROVENANCE = "provenance.json"
#: The list of inventories, and the folder of their copies, each named by its SHA-256.
INVENTORIES = "inventories.json"
COPIES = "inventories/"

MAGIC = b"PK\x03\x04"


def pack(members: Mapping[str, bytes]) -> bytes:
    """Zip a seal's members. The same members give the same bytes, on any day and platform."""
    if sum(map(len, members.values())) > LIMITS.seal_bytes:
        raise RefusedError(
            f"the seal would be larger than {LIMITS.seal_bytes:,} bytes", code="seal_too_large"
        )
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # The attestation leads, so that a seal which was cut short is still known for one.
        for name in sorted(members, key=lambda name: (name != ATTESTATION, name)):
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 3, 0o100644 << 16
            archive.writestr(info, members[name], zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


class Container:
    """A seal's zip, opened within the size limits. Raises RefusedError if it is damaged."""

    def __init__(self, data: bytes) -> None:
        if not data.startswith(MAGIC):
            raise RefusedError(
                "it is not a seal", remedy="Give the file that `review` wrote.", code="not_a_seal"
            )
        try:
            self._archive = zipfile.ZipFile(BytesIO(data))
        except zips.DAMAGE:
            raise RefusedError(
                "it is damaged or cut short", remedy="Fetch it again.", code="seal_damaged"
            ) from None
        self.sizes: dict[str, int] = {}
        for info in self._archive.infolist():
            if info.orig_filename in self.sizes:
                raise RefusedError(
                    f"the member {info.orig_filename[:200]!r} is repeated", code="seal_damaged"
                )
            if info.compress_type not in zips.BOUNDED_METHODS:
                raise RefusedError(
                    "a member is compressed in a way that no seal is", code="seal_damaged"
                )
            self.sizes[info.orig_filename] = info.file_size
        if sum(self.sizes.values()) > LIMITS.seal_bytes:
            raise RefusedError(
                f"it unpacks to more than the limit of {LIMITS.seal_bytes:,} bytes",
                code="seal_too_large",
            )

    def read(self, name: str, *, limit: int) -> bytes:
        """Return a member. Raises RefusedError if it is missing, damaged or over the limit."""
        if name not in self.sizes:
            raise RefusedError(f"the member {name[:200]!r} is missing", code="seal_damaged")
        size = self.sizes[name]
        if size > limit:
            raise RefusedError(
                f"the member {name!r} is larger than its limit of {limit:,} bytes",
                code="seal_too_large",
            )
        try:
            return zips.read_member(self._archive, self._archive.getinfo(name))
        except (*zips.DAMAGE, KeyError):
            raise RefusedError(f"the member {name!r} is damaged", code="seal_damaged") from None
