"""Where seals come from: a file, or a gate. No source is trusted, so each seal is verified."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from shipseal.errors import NotFoundError, RefusedError
from shipseal.files.inputs import read_seal_file
from shipseal.seal.contents import VerifiedSeal
from shipseal.seal.verify import verify_seal
from shipseal.trust.trustfile import Trust


class Wanted(NamedTuple):
    """What a seal must cover. With no version or digest, any will do."""

    service: str
    version: str | None
    environment: str
    manifest_sha256: str = ""


class FoundSeal(NamedTuple):
    """A seal's bytes, with the name that messages give it."""

    name: str
    data: bytes

    def verify(self, wanted: Wanted, trust: Trust) -> VerifiedSeal:
        """Verify the seal. Raises RefusedError unless it is trusted and covers what is wanted."""
        service, version, environment, manifest = wanted
        sealed = verify_seal(
            self.data,
            trust,
            service=service,
            version=version,
            environment=environment,
            source=self.name,
        )
        if manifest not in ("", sealed.manifest_sha256):
            raise RefusedError(
                f"{self.name} covers the manifest {sealed.manifest_sha256}, not {manifest}",
                code="manifest_mismatch",
            )
        return sealed


class SealSource(Protocol):
    """A place that holds seals."""

    def find(self, wanted: Wanted) -> Sequence[FoundSeal]:
        """Return the seals that may cover what is wanted, the likeliest first, unverified."""


@dataclass(frozen=True)
class SealFile:
    """A `SealSource` of one file."""

    path: str | Path

    def find(self, wanted: Wanted) -> Sequence[FoundSeal]:
        """Read the file, whatever it covers."""
        data, name = read_seal_file(self.path)
        return [FoundSeal(name, data)]


def first_verified(
    source: SealSource, wanted: Wanted, trust: Trust
) -> tuple[FoundSeal, VerifiedSeal]:
    """Return a source's first seal that verifies. If none does, raise the first one's refusal."""
    refusals = []
    for found in source.find(wanted):
        try:
            return found, found.verify(wanted, trust)
        except RefusedError as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else NotFoundError(f"no seal of {wanted.service} was found")
