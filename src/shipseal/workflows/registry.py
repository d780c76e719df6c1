"""The jobs that commands do in registries: resolving a tag, and attaching a seal."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from typing import TypeVar

from msgspec import Struct

from shipseal.client.registry import seals
from shipseal.client.registry.repository import Repository
from shipseal.client.registry.transport import Registries, deadline
from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.model.images import Image, pinned_image
from shipseal.model.origin import ResolvedImage, read_index
from shipseal.seal.attestation import attestation_of
from shipseal.seal.container import Container
from shipseal.seal.dsse import read_bundle
from shipseal.seal.statement import image_subjects
from shipseal.seal.verify import unverified_seal
from shipseal.settings import Settings
from shipseal.workflows.blocking import run_blocking

T = TypeVar("T")


class Attached(Struct, frozen=True):
    """An image that now has the seal beside it."""

    image: str
    #: How many platforms of an index have it too.
    platforms: int


def with_registries(settings: Settings, job: Callable[[Registries], Awaitable[T]]) -> T:
    """Do one job in registries from code that is not async, and return its result."""

    async def main() -> T:
        async with aclosing(Registries(settings)) as registries:
            return await job(registries)

    return run_blocking(main)


def resolve(image: Image, settings: Settings) -> tuple[ResolvedImage, bytes]:
    """Ask the registry which digest an image has now, and which platforms.

    The bytes are those of its index, and are empty if it is no index.
    """

    async def fetch(registries: Registries) -> tuple[ResolvedImage, bytes]:
        reference = f"sha256:{image.sha256}" if image.sha256 else image.tag
        async with deadline(image):
            content = await Repository(registries, image).manifest_bytes(reference)
        found = read_index(content)
        return found, content if found.platforms else b""

    return with_registries(settings, fetch)


def index_of(image: Image, digests: Iterable[str], settings: Settings) -> str | None:
    """Return the first of these SHA-256 digests that is an index which lists the image."""

    async def search(registries: Registries) -> str | None:
        async with deadline(image):
            for digest in digests:
                if await seals.is_platform_of(Repository(registries, image), f"sha256:{digest}"):
                    return digest
        return None

    return with_registries(settings, search)


def attach(
    seal: bytes, source: str, copies: Sequence[str] = (), *, whole: bool, settings: Settings
) -> list[Attached]:
    """Put a seal beside each of its images or, if any are given, beside those copies of them.

    It needs no trust file: whoever finds the seal there verifies it.
    """
    sealed = unverified_seal(seal, source)
    attestation = attestation_of(Container(seal))
    subjects = image_subjects(read_bundle(attestation.bundle).dsse_envelope.payload)
    if not subjects:
        has_images = any(each.kind == "image" for each in sealed.artifacts)
        raise InputError(
            "its statement has too many artifacts to name its images"
            if has_images
            else "it seals no image, so there is nothing to attach it to",
            source=source,
            remedy="Review a new version, with each image as --image.",
            code="no_image",
        )
    images = list(dict.fromkeys(map(pinned_image, copies or subjects)))
    for image in images:
        if image.sha256 not in subjects.values():
            raise InputError(
                f"it does not seal the digest of {image}",
                source=source,
                remedy="Copy the image so that it keeps its digest, as `crane copy` does.",
                code="no_image",
            )

    async def push(registries: Registries) -> list[Attached]:
        attached = []
        for image in images:
            async with deadline(image, LIMITS.call_seconds):
                repository = Repository(registries, image)
                platforms = await seals.attach(repository, attestation, seal if whole else None)
            attached.append(Attached(str(image), platforms))
        return attached

    return with_registries(settings, push)
