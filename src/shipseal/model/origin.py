"""What a build's recorder knows of its files, beyond their content."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from shipseal.canonical import sha256
from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.model.facts import InventoryFile
from shipseal.redaction import redact, redact_all


class ResolvedImage(Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """An image whose manifest the recorder fetched, by SHA-256. Only an index has platforms."""

    sha256: str
    platforms: tuple[str, ...]


class Origin(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where the files of a build, or of one part of it, came from."""

    inventories: tuple[InventoryFile, ...] = ()
    #: The folders that stand for the repository's root in the reports.
    checkouts: tuple[str, ...] = ()
    #: The files in the evidence folders that are no reports.
    passed_over: tuple[str, ...] = ()
    resolved: tuple[ResolvedImage, ...] = ()
    #: The indexes among those, byte for byte. Unlike `resolved`, they prove their platforms.
    indexes: tuple[bytes, ...] = ()


class _Listed(Struct):
    digest: str
    platform: dict[str, object] | None = None


class _Index(Struct):
    manifests: tuple[_Listed, ...]


def read_index(index: bytes) -> ResolvedImage:
    """Give an OCI index's digest and those of its platforms. Any other content has none."""
    try:
        listed = msgspec.json.decode(index, type=_Index).manifests
    except (ValueError, RecursionError):
        listed = ()
    # BuildKit puts its attestations there too, under no system.
    images = (each.digest for each in listed if (each.platform or {}).get("os") != "unknown")
    return ResolvedImage(sha256(index), tuple(each.partition(":")[2] for each in images))


def joined(origins: Iterable[Origin]) -> Origin:
    """Give the origin of a whole build, from those of its parts."""
    parts = list(origins)
    return Origin(
        tuple(sorted({one for part in parts for one in part.inventories})),
        tuple(sorted({one for part in parts for one in part.checkouts})),
        tuple(sorted({one for part in parts for one in part.passed_over})),
        tuple(sorted({one for part in parts for one in part.resolved})),
        tuple(sorted({one for part in parts for one in part.indexes})),
    )


def checked_origin(origin: Origin) -> Origin:
    """Sort an origin and take out its secrets. Raises InputError if it is past a limit."""
    if len(origin.checkouts) > LIMITS.checkouts:
        raise InputError(
            f"a build may name at most {LIMITS.checkouts:,} checkouts", code="too_large"
        )
    platforms = sum(1 + len(image.platforms) for image in origin.resolved)
    if max(len(origin.inventories), len(origin.passed_over), platforms) > LIMITS.reports:
        raise InputError(
            f"a build may name at most {LIMITS.reports:,} files of each kind", code="too_large"
        )
    resolved = set(origin.resolved)
    indexes = tuple(
        index
        for index in origin.indexes
        # One that lost a secret would no longer match its digest, so it is left out.
        if read_index(index) in resolved and redact(text := index.decode("latin-1")) == text
    )
    return joined([redact_all(msgspec.structs.replace(origin, indexes=indexes))])
