"""The images that a pod spec names. No other field of it is decoded, so none can be passed on."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from shipseal.errors import InputError
from shipseal.model.images import Image, parse_image

#: The name given to text that is no image reference, since such text could hold a password.
INVALID_NAME = "invalid-image-reference"

_IMAGE_ID = re.compile(r"(?:sha256:)?([0-9A-Fa-f]{64})")
#: A runtime takes a digest by another algorithm too. No seal names one.
_OTHER_DIGEST = re.compile(r"@(?!sha256:)[a-z0-9]{1,20}:[0-9a-f]{32,128}\Z")

ImageUse = Literal["container", "init", "ephemeral", "volume"]


class _Container(Struct, gc=False):
    name: str = ""
    image: str = ""


class _ImageSource(Struct, gc=False):
    reference: str = ""


class _Volume(Struct, gc=False):
    name: str = ""
    image: _ImageSource | None = None


class PodSpec(Struct, rename="camel", gc=False):
    """The parts of a pod spec that name images."""

    containers: list[_Container] | None = None
    init_containers: list[_Container] | None = None
    ephemeral_containers: list[_Container] | None = None
    volumes: list[_Volume] | None = None


class SpecImage(NamedTuple):
    """An image as a pod spec writes it, with the container or volume that names it."""

    use: ImageUse
    name: str
    reference: str


def images_of(spec: PodSpec) -> Iterator[SpecImage]:
    """Yield the image of each init, ordinary and ephemeral container, and of each image volume."""
    lists: dict[ImageUse, list[_Container] | None] = {
        "init": spec.init_containers,
        "container": spec.containers,
        "ephemeral": spec.ephemeral_containers,
    }
    for use, containers in lists.items():
        yield from (SpecImage(use, each.name, each.image) for each in containers or ())
    for volume in spec.volumes or ():
        if volume.image:
            yield SpecImage("volume", volume.name, volume.image.reference)


def parse_reference(text: str) -> Image:
    """Split an image reference. An image id has only a digest, and other text `INVALID_NAME`."""
    if found := _IMAGE_ID.fullmatch(text):
        return Image("", "", "", found[1].lower())
    try:
        return parse_image(_OTHER_DIGEST.sub("", text))
    except InputError:
        return Image("", INVALID_NAME if text else "", "", "")
