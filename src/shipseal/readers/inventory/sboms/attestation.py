"""An SBOM inside an in-toto statement, a DSSE envelope or a Sigstore bundle.

No signature is checked here. The file is trusted as far as the SBOM alone would be.
"""

import base64
import re
from collections.abc import Iterator
from itertools import chain

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from shipseal.canonical import sha256
from shipseal.errors import InputError
from shipseal.model.facts import Subject
from shipseal.readers.document import Document
from shipseal.readers.inventory.entries import ComponentList
from shipseal.readers.inventory.formats import InventoryFormat, recognise_plain
from shipseal.readers.subjects import in_registry, subject
from shipseal.signatures.envelopes import NEXT_OBJECT

#: An API's reply holds an attestation, that a bundle, that an envelope, and that a statement.
_LAYERS = 6
_ABSENT = Raw(b"null")


class _Named(Struct):
    name: str = ""
    digest: dict[str, str] = {}


class Layer(Struct, rename="camel"):
    """Any of the wrappers, or the statement itself."""

    attestations: "list[Layer]" = []
    attestation: "Layer | None" = None
    bundle: "Layer | None" = None
    dsse_envelope: "Layer | None" = None
    payload: str = ""
    #: The older bundles of cosign hold the whole envelope here.
    base64_signature: str = ""
    subject: list[_Named] | None = None
    predicate_type: str = ""
    predicate: Raw = _ABSENT
    #: The SHA-256 of the envelope's payload that it lies in, if any. `predicates` always sets it.
    payload_sha256: str = ""


class _Cosign(Struct):
    data: Raw = field(name="Data", default=_ABSENT)


def holds_sbom(document: Document) -> bool:
    """Tell an attestation of an SBOM from one of anything else."""
    return next(_sboms(document), None) is not None


def read(document: Document) -> ComponentList:
    """List the components of each SBOM in the file, and add what the statements are about."""
    listings, subjects = [], []
    for statement, inner, found in _sboms(document):
        listings.append(listing := found.read(inner)._replace(format=found.name))
        subjects.append(attested_subject(statement, listing.subject))
    if len(images := {_repository(each.image) for each in subjects} - {""}) > 1:
        raise InputError(
            f"it holds the SBOMs of {len(images):,} images, such as {min(images)[:200]!r}",
            remedy="Give the attestation of this release's image alone.",
        )
    return ComponentList(
        chain.from_iterable(each.components for each in listings),
        subject(
            max(each.name for each in subjects),
            image=max(each.image for each in subjects),
            registry_digests=[one for each in subjects for one in each.registry_digests],
            local_digests=[one for each in subjects for one in each.local_digests],
            commits=[one for each in subjects for one in each.commits],
        ),
        tuple(one for each in listings for one in each.projects),
        listings[0].format,
    )


def _sboms(document: Document) -> Iterator[tuple[Layer, Document, InventoryFormat]]:
    for statement, inner in predicates(document):
        found = recognise_plain(inner)
        if found and found.name.startswith(("cyclonedx", "spdx")):
            yield statement, inner, found


def predicates(document: Document) -> Iterator[tuple[Layer, Document]]:
    """Give each statement in the file, and what it attests as a document of its own."""
    for text in NEXT_OBJECT.split(document.text):
        part = Document(document.name, text.encode())
        layers = part.json(list[Layer]) if part.head.startswith("[") else [part.json(Layer)]
        for statement in _statements(document, layers, _LAYERS):
            yield statement, _predicate(document.name, statement.predicate)


def _statements(
    document: Document, layers: list[Layer], room: int, within: str = ""
) -> Iterator[Layer]:
    for layer in layers if room else ():
        if layer.predicate is not _ABSENT or layer.predicate_type:
            yield replace(layer, payload_sha256=within)
        wrapped = (layer.attestation, layer.bundle, layer.dsse_envelope)
        inner = [*layer.attestations, *filter(None, wrapped)]
        yield from _statements(document, inner, room - 1, within)
        if encoded := layer.payload or layer.base64_signature:
            try:
                # DSSE allows either alphabet, and this decoder takes both.
                payload = Document(document.name, base64.urlsafe_b64decode(encoded + "=="))
            except ValueError:
                raise document.error(
                    "the envelope's payload is not Base64", remedy="Fetch the attestation again."
                ) from None
            if payload.head.startswith("{"):
                digest = within or (sha256(payload.data) if layer.payload else "")
                yield from _statements(document, [payload.json(Layer)], room - 1, digest)


def _predicate(name: str, raw: Raw) -> Document:
    """cosign may put the SBOM under `Data`, and gives one that is not JSON as a string."""
    inner = Document(name, bytes(raw))
    if "Data" in inner.members:
        inner = Document(name, bytes(inner.json(_Cosign).data))
    return Document(name, inner.json(str).encode()) if inner.head.startswith('"') else inner


def attested_subject(statement: Layer, own: Subject) -> Subject:
    """Add what a statement is about to what its predicate says itself.

    A statement's subject may be a file, or one platform's manifest as BuildKit names it.
    """
    named = statement.subject or []
    served = [
        each
        for each in named
        if "platform=" not in each.name
        and (in_registry(each.name) or each.name.startswith(("pkg:oci/", "pkg:docker/")))
    ]
    digests = {each.digest.get("sha256") for each in served}
    others = {each.digest.get("sha256") for each in named} - digests
    names = [each.name for each in served if in_registry(each.name)]
    return subject(
        own.name,
        image=names[0] if names and not in_registry(own.image) else own.image,
        registry_digests=[*own.registry_digests, *digests],
        local_digests=[*own.local_digests, *others],
        commits=[*own.commits, *(each.digest.get("gitCommit") for each in named)],
    )


def _repository(image: str) -> str:
    return re.split("[:@]", image.rpartition("/")[2])[0]
