"""The deploy check with no seal in hand: does each image have a standing seal beside it?"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import anyio
from msgspec import Struct

from shipseal.client.registry.repository import Repository
from shipseal.client.registry.seals import find_seal, whole_seal
from shipseal.client.registry.transport import Registries, deadline
from shipseal.errors import InputError, RefusedError, ServiceError
from shipseal.files.keys import read_trust_file
from shipseal.limits import LIMITS
from shipseal.model.images import Image, pinned_image
from shipseal.model.names import check_name, split_release
from shipseal.seal.attestation import Attestation, VerifiedAttestation, verify_attestation
from shipseal.seal.container import MANIFEST
from shipseal.settings import Settings
from shipseal.trust.trustfile import Trust
from shipseal.workflows.registry import with_registries
from shipseal.workflows.seals import FoundSeal, Wanted
from shipseal.workflows.verify import latest_time, reviewer_to_ask

_AT_ONCE = 8


class ImageResult(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was found for one image: its seal, or why it has none that stands."""

    image: str
    verified: bool
    #: The Kubernetes objects that name it.
    used_by: tuple[str, ...] = ()
    service: str = ""
    version: str = ""
    sealed_at: str = ""
    key_id: str = ""
    manifest_sha256: str = ""
    #: The digest of the sealed index, if the image is one of its platforms.
    index: str = ""
    error: str = ""
    remedy: str = ""
    code: str = ""


class ImagesVerification(Struct, frozen=True, kw_only=True):
    """What a check of images found."""

    verified: bool
    environment: str
    images: tuple[ImageResult, ...]
    replayed: bool
    online: bool
    trust_exported_at: str | None
    trust_not_older_than: str | None


def verify_images(
    images: Mapping[str, Sequence[str]],
    *,
    settings: Settings,
    trust: str | Path,
    release: str | None,
    environment: str,
    replay: bool = False,
    reviewer: str | None = None,
    offline: bool = False,
) -> tuple[ImagesVerification, RefusedError | ServiceError | None]:
    """Find and verify a seal for each image, which is given with the objects that name it.

    It also returns the error to raise, unless all are verified: a refusal if any image was refused,
    and else the fault of a registry that could not be asked.
    """
    reviewer = reviewer_to_ask(reviewer, settings, offline=offline)
    service, version = (None, None) if release is None else split_release(release)
    check_name("environment", environment)
    trusts = [read_trust_file(trust)]
    if reviewer is not None:
        from shipseal.workflows.remote import current_trust

        trusts.append(current_trust(reviewer, trusts[0], settings))

    def verify(found: Attestation) -> VerifiedAttestation:
        wanted = {"service": service, "version": version, "environment": environment}
        *_, verified = (verify_attestation(found, each, **wanted) for each in trusts)
        return verified

    results: dict[str, ImageResult] = {}
    errors: list[RefusedError | ServiceError] = []

    async def check(registries: Registries, turns: anyio.Semaphore, reference: str) -> None:
        result = partial(ImageResult, image=reference[:1000], used_by=tuple(images[reference]))
        try:
            repository = Repository(registries, _pinned(reference))
            async with turns, deadline(repository.image):
                found = await find_seal(
                    repository, verify, environment=environment, release=release or ""
                )
            summary = found.verified.summary
            if replay:
                async with turns, deadline(repository.image, LIMITS.call_seconds):
                    _replay(await whole_seal(repository, found), found.verified, trusts[0])
        except (RefusedError, ServiceError) as error:
            errors.append(error)
            results[reference] = result(
                verified=False, error=error.message, remedy=error.remedy, code=error.code
            )
            return
        results[reference] = result(
            verified=True,
            service=summary.claim.service,
            version=summary.claim.version,
            sealed_at=summary.time_verified,
            key_id=found.verified.key_id,
            manifest_sha256=summary.claim.members[MANIFEST].sha256,
            index=found.platform_of,
        )

    async def check_all(registries: Registries) -> None:
        turns = anyio.Semaphore(_AT_ONCE)
        async with anyio.create_task_group() as tasks:
            for reference in images:
                tasks.start_soon(check, registries, turns, reference)

    with_registries(settings, check_all)
    verification = ImagesVerification(
        verified=not errors,
        environment=environment,
        images=tuple(results[reference] for reference in images),
        replayed=replay,
        online=reviewer is not None,
        trust_exported_at=trusts[0].exported_at or None,
        trust_not_older_than=latest_time(trusts[0]),
    )
    return verification, _failure(verification.images, errors) if errors else None


def _pinned(reference: str) -> Image:
    try:
        return pinned_image(reference)
    except InputError as error:
        raise RefusedError(
            error.message if reference else "a container names no image",
            remedy=error.remedy,
            code=error.code,
        ) from None


def _replay(whole: bytes, verified: VerifiedAttestation, trust: Trust) -> None:
    claim = verified.summary.claim
    wanted = Wanted(claim.service, claim.version, claim.environment, claim.members[MANIFEST].sha256)
    FoundSeal("the seal in the registry", whole).verify(wanted, trust).replay()


def _failure(
    results: Sequence[ImageResult], errors: Sequence[RefusedError | ServiceError]
) -> RefusedError | ServiceError:
    refusals = {error.code for error in errors if isinstance(error, RefusedError)}
    failed = [each for each in results if not each.verified]
    first = next((each for each in failed if each.code in refusals), failed[0])
    count = f"{len(failed):,} of {len(results):,} images are not verified. " * (len(results) > 1)
    kind = RefusedError if refusals else ServiceError
    return kind(f"{count}{first.image}: {first.error}", remedy=first.remedy, code=first.code)
