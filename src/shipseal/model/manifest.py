"""A release's manifest: what is in it and what ships, in one canonical order."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Final, Literal

import msgspec
from msgspec import Struct

from shipseal.canonical import canonical
from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.model.artifacts import Artifact
from shipseal.model.names import check_name, check_version
from shipseal.packages.components import Component, merge_components, sort_components

SCHEMA: Final = "shipseal.release.v1"
_SHA256 = re.compile(r"[0-9a-f]{64}")


class Manifest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A release's components and artifacts."""

    schema: Literal["shipseal.release.v1"] = SCHEMA
    service: str
    version: str
    components: tuple[Component, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    #: What was left out on purpose, so that the seal says so.
    exclude: tuple[str, ...] = ()
    omit_dev: bool = False


def normalise(draft: Manifest) -> Manifest:
    """Validate a manifest and put it in canonical order, so that equal content has one digest."""
    check_name("service", draft.service)
    check_version(draft.version)
    if len(draft.components) > LIMITS.components:
        raise InputError(
            f"a release may have at most {LIMITS.components:,} components", code="too_large"
        )
    if not all(component.name.strip() for component in draft.components):
        raise InputError("a component has no name")
    return msgspec.structs.replace(
        draft,
        components=sort_components(merge_components(draft.components)),
        artifacts=_distinct(draft.artifacts),
        exclude=tuple(sorted(set(draft.exclude))),
    )


def read_manifest(data: bytes) -> Manifest:
    """Accept only the very bytes that `normalise` and `canonical` would have made."""
    try:
        manifest = msgspec.json.decode(data, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise InputError(str(error), source="the manifest") from None
    if canonical(normalise(manifest)) != data:
        raise InputError("it is not in canonical form", source="the manifest")
    return manifest


def union(parts: Sequence[Manifest]) -> Manifest:
    """Merge the manifests of a build's parts."""
    if len(parts) == 1:
        return parts[0]
    return normalise(
        Manifest(
            service=parts[0].service,
            version=parts[0].version,
            components=tuple(component for part in parts for component in part.components),
            artifacts=tuple(artifact for part in parts for artifact in part.artifacts),
            exclude=tuple(pattern for part in parts for pattern in part.exclude),
            omit_dev=any(part.omit_dev for part in parts),
        )
    )


def _distinct(artifacts: Iterable[Artifact]) -> tuple[Artifact, ...]:
    ordered = tuple(sorted(set(artifacts)))
    if len(ordered) > LIMITS.artifacts:
        raise InputError(
            f"a release may have at most {LIMITS.artifacts:,} artifacts", code="too_large"
        )
    for artifact in ordered:
        if not _well_formed(artifact):
            raise InputError(f"the {artifact.kind} {artifact.name!r} is not fully described")
    for first, second in pairwise(ordered):
        if first.name == second.name:
            raise InputError(
                f"two artifacts are named {first.name!r} and their contents differ",
                remedy="Rename one, or give the folder that holds both.",
            )
    return ordered


def _well_formed(artifact: Artifact) -> bool:
    if not artifact.name or not 0 <= artifact.size < 2**53:
        return False
    if artifact.kind == "link":
        return bool(artifact.target) and not artifact.sha256
    return bool(_SHA256.fullmatch(artifact.sha256)) and not artifact.target
