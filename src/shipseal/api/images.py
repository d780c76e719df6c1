"""`attach` and `verify_images`, for seals that lie beside images in a registry."""

import os

from shipseal.api.calls import File, Files, Texts, several
from shipseal.api.results import Verified
from shipseal.errors import InputError
from shipseal.files.inputs import read_seal_file
from shipseal.model.names import DEFAULT_ENVIRONMENT
from shipseal.settings import Settings


def attach(seal: File, *, copies: Texts = (), whole: bool = False) -> tuple[str, ...]:
    """Put a seal beside each of its images, or beside those copies of them, and name the images.

    Raises `ServiceError` if a registry cannot be reached, or refuses the login.
    """
    from shipseal.workflows import registry

    data, name = read_seal_file(os.fspath(seal))
    attached = registry.attach(data, name, several(copies), whole=whole, settings=Settings.read())
    return tuple(each.image for each in attached)


def verify_images(
    images: Texts = (),
    *,
    manifests: Files = (),
    allow: Texts = (),
    trust: File,
    release: str | None = None,
    environment: str = DEFAULT_ENVIRONMENT,
    replay: bool = False,
    reviewer: str | None = None,
    offline: bool = False,
) -> dict[str, Verified]:
    """Find each image's seal in its registry, and give the release of each by its reference.

    Raises `RefusedError` if one has no standing seal, and `ServiceError` if a registry or the
    reviewer cannot be reached.
    """
    from shipseal.workflows import verify_images as workflow
    from shipseal.workflows.manifests import images_to_verify

    wanted = images_to_verify(several(images), several(manifests), several(allow))
    if not wanted.images:
        raise InputError("no image was given", remedy="Give `images` or `manifests`.")
    found, failure = workflow.verify_images(
        wanted.images,
        settings=Settings.read(),
        trust=os.fspath(trust),
        release=release,
        environment=environment,
        replay=replay,
        reviewer=reviewer,
        offline=offline,
    )
    if failure:
        raise failure
    return {
        each.image: Verified(
            service=each.service,
            version=each.version,
            environment=environment,
            sealed_at=each.sealed_at,
            manifest_sha256=each.manifest_sha256,
            compared=1,
        )
        for each in found.images
    }
