"""Reading a build from its files."""

import re
import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from shipseal.canonical import canonical, sha256
from shipseal.client.ci_platforms import current_run
from shipseal.client.commits import commit_authors
from shipseal.client.gate import Build
from shipseal.errors import InputError, ShipsealError
from shipseal.files.artifacts import hash_artifacts, image_artifact
from shipseal.files.hashing import Progress
from shipseal.files.listing import printable
from shipseal.files.places import artifact_name, names_within
from shipseal.limits import LIMITS, MIB
from shipseal.messages.skills import RecordRequest
from shipseal.model.artifacts import Artifact
from shipseal.model.duties import Author, Link, checked_authors, checked_links
from shipseal.model.images import Image, parse_image
from shipseal.model.inventories import within_budget
from shipseal.model.manifest import Manifest, normalise
from shipseal.model.origin import ResolvedImage
from shipseal.model.subjects import commit_in
from shipseal.readers.inventory import Inventory, merge_inventories
from shipseal.workflows.check import origin_of
from shipseal.workflows.evidence import collect_evidence
from shipseal.workflows.inventories import read_and_copy
from shipseal.workflows.session import Target


@dataclass(frozen=True, kw_only=True)
class Files:
    """What a build consists of, and where it came from."""

    inventories: Sequence[str | Path] = ()
    evidence: Sequence[str | Path] = ()
    artifacts: Sequence[str | Path] = ()
    images: Sequence[str] = ()
    exclude: Sequence[str] = ()
    omit_dev: bool = False
    build: str = ""
    part: str = ""
    source: str = ""
    run_url: str = ""
    #: Who cannot approve it, besides those whom git and the CI job's token name.
    authors: Sequence[str] = ()
    links: Mapping[str, str] = field(default_factory=dict)
    progress: Progress | None = None
    #: Each image must be in its registry, even one that is given by its digest.
    in_registry: bool = False
    #: Told the digest that each tag has now, and of each registry that could not be asked.
    on_notice: Callable[[str], None] = lambda text: None

    def named_authors(self) -> tuple[Author, ...]:
        """Give `authors` as the gate takes them. Raises InputError for one that is no name."""
        return checked_authors([Author(name) for name in self.authors])

    def named_links(self) -> tuple[Link, ...]:
        """Give `links` as the gate takes them. Raises InputError for one that is no web address."""
        return checked_links([Link(key, url) for key, url in self.links.items()])

    def __bool__(self) -> bool:
        return any((self.inventories, self.evidence, self.artifacts, self.images))


def read_build(target: Target, service: str, version: str, files: Files) -> Build:
    """Read the inventories and reports, hash the artifacts, and make the manifest."""
    _check_home_is_apart(target, files)
    # One part of a build may bring reports or artifacts alone.
    listed = files.inventories or not files.part
    inventories, copied = read_and_copy(files.inventories) if listed else ({}, [])
    merge = partial(merge_inventories, omit_dev=files.omit_dev, service=service, version=version)
    components = merge(inventories.values()) if listed else ()
    evidence = collect_evidence(files.evidence)
    images, resolved = _images(target, files, inventories.values(), evidence.reports)
    hashed = hash_artifacts(files.artifacts, exclude=files.exclude, progress=files.progress)
    manifest = normalise(
        Manifest(
            service=service,
            version=version,
            components=components,
            artifacts=hashed + images,
            exclude=tuple(files.exclude),
            omit_dev=files.omit_dev,
        )
    )
    job, encoded = current_run(), canonical(manifest)
    commit = commit_in(files.source) or commit_in(job.commit) or "HEAD"
    kept, copies = within_budget(copied, _room_for_copies(encoded, evidence.reports))
    request = RecordRequest(
        service=service,
        version=version,
        manifest_sha256=sha256(encoded),
        build=files.build,
        part=files.part,
        source=files.source or job.commit,
        run_url=files.run_url or job.url,
        origin=replace(
            origin_of(inventories, evidence, files.evidence),
            resolved=tuple(resolved),
            indexes=tuple(filter(None, resolved.values())),
        ),
        inventories=kept,
        authors=files.named_authors() + commit_authors(commit),
        links=files.named_links(),
        idempotency_key=secrets.token_hex(16),
    )
    return Build(request, manifest, encoded, evidence.reports, tuple(copies.values()))


def _room_for_copies(manifest: bytes, reports: Sequence[tuple[str, bytes]]) -> int:
    """Copies never push a request past its limit, in which Base64 makes 4 bytes of every 3."""
    used = len(manifest) + sum(len(data) for _, data in reports) + 16 * MIB
    return min(LIMITS.kept_inventory_bytes, LIMITS.request_bytes * 3 // 4 - used)


def _images(
    target: Target,
    files: Files,
    inventories: Collection[Inventory],
    reports: Sequence[tuple[str, bytes]],
) -> tuple[tuple[Artifact, ...], dict[ResolvedImage, bytes]]:
    """Give each image by its digest, and what `resolve` said of those whose registry was asked."""
    artifacts, resolved = [], {}
    # A registry that is down is not waited for once for each of its images.
    down: set[str] = set()
    for given in map(parse_image, dict.fromkeys(files.images)):
        # A tag with no registry may be a local name, and a stranger's on Docker Hub.
        if not (given.sha256 or (given.host and given.tag)):
            lacking = "tag" if given.host else "registry"
            raise InputError(
                f"the image {given} has no digest, and names no {lacking}",
                remedy="Push it, and write it as registry.example.org/team/app:TAG or "
                "registry.example.org/team/app@sha256:<64 hex digits>. Docker Hub is docker.io.",
                code="image_not_pinned",
            )
        image = given
        if files.in_registry or not given.sha256:
            found, index = _resolve(given, target)
            resolved[found] = index
            image = given._replace(sha256=found.sha256)
        elif (
            given.host
            and given.host not in down
            and (files.part or _names_another_digest(given, inventories, reports))
        ):
            # That digest, or one in another part's reports, may be a platform of this image.
            try:
                found, index = _resolve(given, target)
                resolved[found] = index
            except ShipsealError as error:
                files.on_notice(f"The platforms of {given} are not known: {error.local_message}.")
                if error.code == "registry_unavailable":
                    down.add(given.host)
        if image != given:
            files.on_notice(f"{given} is now {image}, which is what is recorded.")
        artifacts.append(image_artifact(str(image)))
    return tuple(artifacts), resolved


def _resolve(image: Image, target: Target) -> tuple[ResolvedImage, bytes]:
    from shipseal.workflows.registry import resolve

    return resolve(image, target.settings)


def _names_another_digest(
    image: Image, inventories: Collection[Inventory], reports: Sequence[tuple[str, bytes]]
) -> bool:
    """Reports are searched, since only the tools parse them. A miss never makes a pass."""
    other = f"{re.escape(image.path.rpartition('/')[2])}[@:]sha256:(?!{image.sha256})".encode()
    served = filter(None, (one.subject.registry_digests for one in inventories))
    return any(image.sha256 not in digests for digests in served) or any(
        re.search(other, data) for _, data in reports
    )


def _check_home_is_apart(target: Target, files: Files) -> None:
    """Its keys would be listed as things that ship, and its store changes with every command."""
    home = target.home
    if target.reviewer and not home.path.exists():
        return
    if any(
        artifact_name(p, files.artifacts, files.exclude) for p in (home.owner_key, home.database)
    ):
        name = next(names_within(home.path, files.artifacts), home.keys.name)
        raise InputError(
            "the home, with its private keys, lies among the artifacts",
            source=printable(str(home.path)),
            remedy=f"Set SHIPSEAL_HOME to another place, or add --exclude /{printable(name)}",
        )
