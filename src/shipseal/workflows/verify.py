"""The deploy check: are the files in hand the ones that were sealed?"""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from shipseal.errors import InputError, RefusedError, ServiceError
from shipseal.files.artifacts import exclusion, image_artifact
from shipseal.files.hashing import Progress, describe
from shipseal.files.keys import read_trust_file
from shipseal.files.listing import Entry, check_readable, list_path, printable
from shipseal.model.artifacts import Artifact, Differences, compare_artifacts
from shipseal.model.images import Image, pinned_image
from shipseal.model.names import DEFAULT_ENVIRONMENT, check_name, split_release
from shipseal.seal.contents import VerifiedSeal
from shipseal.settings import Settings
from shipseal.trust.trustfile import Trust
from shipseal.workflows.seals import SealFile, Wanted, first_verified


class Verification(Struct, frozen=True, kw_only=True):
    """What a deploy check found, whether it passed or raised `ArtifactsError`."""

    verified: bool
    changed: tuple[str, ...]
    #: In a partial check, these are allowed.
    missing: tuple[str, ...]
    extra: tuple[str, ...]
    #: How many artifacts were found under a sealed name and compared.
    compared: int
    #: How many other files were passed over: those that `exclude` matches, and the seal itself.
    ignored: int
    exclude: tuple[str, ...]
    service: str
    version: str
    environment: str
    sealed_at: str
    key_id: str
    manifest_sha256: str
    replayed: bool
    #: The reviewer was asked for revocations, beyond those in the trust file.
    online: bool
    #: When the trust file was exported, if it says. Offline, no later revocation is known.
    trust_exported_at: str | None
    #: The latest time that the trust file names, which it cannot be older than.
    trust_not_older_than: str | None


class ArtifactsError(RefusedError):
    """The seal is sound, and what is in hand is not what it seals."""

    def __init__(self, message: str, verification: Verification, *, remedy: str) -> None:
        super().__init__(message, remedy=remedy)
        self.verification = verification


def verify(
    seal: str | Path,
    paths: Sequence[str | Path] = (),
    *,
    settings: Settings,
    trust: str | Path,
    release: str,
    environment: str = DEFAULT_ENVIRONMENT,
    images: Sequence[str] = (),
    partial: bool = False,
    seal_only: bool = False,
    replay: bool = False,
    reviewer: str | None = None,
    offline: bool = False,
    progress: Progress | None = None,
) -> Verification:
    """Verify a seal, and that the artifacts in hand are the ones that it covers.

    It returns only if everything holds. Unless `offline`, it also asks `reviewer`, or else the one
    that SHIPSEAL_REVIEWER names, for revocations.
    """
    reviewer = reviewer_to_ask(reviewer, settings, offline=offline)
    if seal_only and (paths or images):
        raise InputError(
            "--seal-only compares no artifact, so it takes no PATH and no --image",
            remedy="Leave out --seal-only to have them compared.",
        )
    given = [pinned_image(ref) for ref in images]
    trusted = read_trust_file(trust)
    check_name("environment", environment)
    wanted = Wanted(*split_release(release), environment)
    in_hand, sealed = first_verified(SealFile(seal), wanted, trusted)
    if reviewer is not None:
        from shipseal.workflows.remote import current_trust

        in_hand.verify(wanted, current_trust(reviewer, trusted, settings))
    _check_trust_is_apart(trust, paths)
    if replay:
        sealed.replay()

    differences, compared, ignored = Differences(), 0, 0
    found, doubts = _as_sealed(given, sealed, settings, offline=offline)
    if not seal_only:
        files, ignored = _survey(paths, sealed, seal, progress)
        found += files
        differences = compare_artifacts(sealed.artifacts, found)
        compared = len({artifact.name for artifact in found}) - len(differences.extra)
    problem = None if seal_only else _problem(differences, compared, partial=partial)
    result = Verification(
        verified=problem is None,
        changed=differences.changed,
        missing=differences.missing,
        extra=tuple(map(printable, differences.extra)),
        compared=compared,
        ignored=ignored,
        exclude=sealed.exclude,
        service=sealed.service,
        version=sealed.version,
        environment=sealed.environment,
        sealed_at=sealed.time,
        key_id=sealed.key_id,
        manifest_sha256=sealed.manifest_sha256,
        replayed=replay,
        online=reviewer is not None,
        trust_exported_at=trusted.exported_at or None,
        trust_not_older_than=latest_time(trusted),
    )
    if problem:
        raise ArtifactsError(problem[0], result, remedy=" ".join((problem[1], *doubts)))
    return result


def reviewer_to_ask(given: str | None, settings: Settings, *, offline: bool) -> str | None:
    """Choose the reviewer to ask: the one given, else SHIPSEAL_REVIEWER's, and none if offline."""
    if given is None:
        return None if offline else settings.reviewer or None
    if offline:
        raise InputError("--offline asks no reviewer, and --reviewer names one", remedy="Keep one.")
    if not given.strip():
        raise InputError(
            "--reviewer is empty, as an unset variable is",
            remedy="Give the reviewer's address, or --offline in its place.",
        )
    return given


def latest_time(trust: Trust) -> str | None:
    """Give the latest time that a trust file names, which it cannot be older than."""
    times = [time for key in trust.keys for time in (key.not_before, key.not_after)]
    times += [revocation.time for revocation in trust.revocations]
    return max([trust.exported_at or "", *times]) or None


def _as_sealed(
    images: Sequence[Image], sealed: VerifiedSeal, settings: Settings, *, offline: bool
) -> tuple[list[Artifact], set[str]]:
    """Give each image the name that the seal has for it, since an image is its digest.

    Only for a digest that is not sealed is its registry asked, whether a sealed index lists it.
    It also gives a sentence for each registry that could not say.
    """
    by_digest: dict[str, list[Artifact]] = {}
    for artifact in sealed.artifacts if images else ():
        if artifact.kind == "image":
            by_digest.setdefault(artifact.sha256, []).append(artifact)
    found, doubts = [], set()
    for image in images:
        digest = image.sha256
        if by_digest and digest not in by_digest and not offline:
            from shipseal.workflows.registry import index_of

            try:
                digest = index_of(image, by_digest, settings) or digest
            except ServiceError as error:
                doubts.add(f"It could not be checked as a platform of a sealed index: {error}.")
        found += by_digest.get(digest) or [image_artifact(str(image))]
    return found, doubts


def _check_trust_is_apart(trust: str | Path, paths: Sequence[str | Path]) -> None:
    # Where its name lies counts too: a link inside the folder can be aimed at any other file.
    named = Path(os.path.abspath(trust))  # noqa: PTH100 (resolving it would follow that link)
    steps = (Path(os.path.realpath(step)) for step in (trust, *named.parents))
    folders = {folder for step in steps for folder in (step, *step.parents)}
    for path in paths:
        if path and Path(os.path.realpath(path)) in folders:
            raise RefusedError(
                f"{printable(str(trust))} lies inside {printable(str(path))}: whoever could "
                "change the files there could change whom you trust",
                remedy="Keep the trust file outside the folder that is checked.",
            )


def _survey(
    paths: Sequence[str | Path], sealed: VerifiedSeal, seal: str | Path, progress: Progress | None
) -> tuple[list[Artifact], int]:
    """What is at the paths, and how many files were ignored. Only likely matches are read."""
    sizes = {item.name: item.size for item in sealed.artifacts if item.kind != "image"}
    excluded, seal_path = exclusion(sealed.exclude), os.path.realpath(seal)
    seal_name = Path(seal_path).name

    def is_the_seal(entry: Entry) -> bool:
        plausible = entry.kind == "file" and entry.path.endswith(seal_name)
        return plausible and os.path.realpath(entry.path) == seal_path

    likely: list[Entry] = []
    others: list[Artifact] = []
    ignored = 0
    for path in paths:
        for entry in list_path(path):
            # A sealed name is never excluded: one part of a build may exclude what another ships.
            if entry.kind in ("file", "link") and sizes.get(entry.name) == entry.size:
                likely.append(entry)
            elif entry.name not in sizes and (excluded(entry.name) or is_the_seal(entry)):
                ignored += 1
            else:
                check_readable(entry)
                # With no digest, it equals nothing that was sealed.
                others.append(Artifact(entry.name, "file"))
    return others + describe(likely, progress), ignored


def _problem(differences: Differences, compared: int, *, partial: bool) -> tuple[str, str] | None:
    """Why these differences are refused, and what to do."""
    counts = {
        "changed": len(differences.changed),
        "missing": 0 if partial else len(differences.missing),
        "extra": len(differences.extra),
    }
    if not compared and not differences.extra:
        return (
            "no artifact was compared",
            "Give the PATHs and each --image that you deploy, or --seal-only for the seal alone.",
        )
    if not any(counts.values()):
        return None
    listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    if not compared and not any("@sha256:" in name for name in differences.extra):
        remedy = "No name matches. Give the same folder or files that `review` was given."
    elif differences.changed or differences.extra:
        remedy = "Do not deploy these. Fetch the build that was reviewed."
    else:
        remedy = "Give every sealed PATH and --image, or --partial if you deploy only some."
    return f"the artifacts are not the sealed ones: {listed}", remedy
