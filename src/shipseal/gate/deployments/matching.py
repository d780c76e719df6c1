"""Which sealed releases a cluster's images are of. An image is its digest, whatever its name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from shipseal.model.deployments import PodImage
from shipseal.model.review import Standing
from shipseal.store import blobs, seals, search, search_entries
from shipseal.store.database import DbConnection
from shipseal.store.seals import SealedRelease


class Candidate(NamedTuple):
    """A sealed release, and those of its images that the cluster has."""

    #: Higher for a later seal.
    number: int
    sealed: SealedRelease
    standing: Standing
    present: frozenset[str]


class SealedImages:
    """The seals of one environment that cover any of a cluster's images."""

    def __init__(
        self, db: DbConnection, tenant: str, environment: str, images: Iterable[PodImage]
    ) -> None:
        self._images = tuple(images)
        self._read = cache(lambda name: search_entries.images_of(blobs.get(db, name)))
        digests = {digest for image in self._images for digest in image.digests}
        self._indexes = search.indexes_listing(db, tenant, digests)
        digests.update(*self._indexes.values())
        self._by_digest: dict[str, list[Candidate]] = defaultdict(list)
        standings: dict[tuple[str, bool], Standing] = {}
        for number, sealed, present in search.sealed_with(db, tenant, environment, digests):
            alike = (sealed.key_id, sealed.revocation is not None)
            if alike not in standings:
                standings[alike] = seals.standing(db, sealed)
            candidate = Candidate(number, sealed, standings[alike], frozenset(present))
            for digest in present:
                self._by_digest[digest].append(candidate)

    def images_of(self, sealed: SealedRelease) -> frozenset[str]:
        """Give the digests of a release's images, from its sealed manifest."""
        return self._read(sealed.manifest_sha256)

    def seal_of(self, image: PodImage) -> tuple[str, Candidate] | None:
        """Give the first of an image's digests that is sealed, with its best seal.

        One platform's image that has no seal of its own has that of an index which lists it.
        """
        indexes = {index for digest in image.digests for index in self._indexes.get(digest, ())}
        for digests in (*([digest] for digest in image.digests), sorted(indexes)):
            found = [(one, each) for one in digests for each in self._by_digest.get(one, ())]
            found.sort(key=lambda pair: (pair[1].standing != "standing", -pair[1].number))
            for digest, candidate in found:
                # The search only finds a seal. The manifest, which the log pins, decides.
                if digest in self.images_of(candidate.sealed):
                    return digest, candidate
        return None

    def releases(self, known: Mapping[tuple[str, str], int]) -> list[Candidate]:
        """Choose the releases that explain the images, where several have sealed the same one.

        The release with the most images present comes first, then the one that is `known` to have
        begun last, by service and version, then one that stands, then the last sealed.
        """

        def recency(each: Candidate) -> int:
            return known.get((each.sealed.service, each.sealed.version), -1)

        digests = {found[0] for found in map(self.seal_of, self._images) if found}
        numbered = {each.number: each for digest in digests for each in self._by_digest[digest]}
        ranked = sorted(
            (each._replace(present=each.present & digests) for each in numbered.values()),
            key=lambda c: (-len(c.present), -recency(c), c.standing != "standing", -c.number),
        )
        chosen: list[Candidate] = []
        explained: set[str] = set()
        of_service: dict[str, set[str]] = defaultdict(set)
        for each in ranked:
            present, service = each.present, each.sealed.service
            if present <= of_service[service] or not present <= self.images_of(each.sealed):
                continue
            # A sidecar that another service's release explains is no sign that this one runs.
            is_shared = present <= explained and present != self.images_of(each.sealed)
            if is_shared and (recency(each) < 0 or any(present < c.present for c in chosen)):
                continue
            chosen.append(each)
            explained |= present
            of_service[service] |= present
        return chosen
