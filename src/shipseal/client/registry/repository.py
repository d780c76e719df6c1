"""One repository's manifests, blobs and referrers, by the OCI distribution specification."""

import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import anyio
import httpx2
import msgspec
from msgspec import Meta, Struct

from shipseal.canonical import canonical, sha256, try_decode
from shipseal.client.registry.transport import BadReplyError, Registries, RegistryError, address_in
from shipseal.errors import DeniedError, NotFoundError
from shipseal.limits import LIMITS
from shipseal.model.images import Image

EMPTY = "application/vnd.oci.empty.v1+json"
_INDEX = "application/vnd.oci.image.index.v1+json"
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_DOCKER = "application/vnd.docker.distribution.manifest"
_ACCEPT = {"accept": f"{_INDEX}, {_MANIFEST}, {_DOCKER}.list.v2+json, {_DOCKER}.v2+json"}
#: The specification asks for 404 where there is no referrers API. Some registries say otherwise.
_NO_API = (400, 404, 405, 406, 501)
#: It asks for 201 when a manifest is stored, and go-containerregistry takes any of these.
_STORED = (200, 201, 202)
_ERROR_CODE = re.compile(rb'"code"\s*:\s*"([A-Z_]{1,40})"')
_LISTING_TRIES = 6


class Descriptor(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A pointer to a manifest or a blob."""

    media_type: str
    digest: Annotated[str, Meta(pattern=r"^[a-z0-9]{1,32}:[0-9a-f]{32,128}\Z")]
    size: int
    artifact_type: str | None = None
    annotations: dict[str, str] | None = None
    platform: dict[str, Any] | None = None

    @classmethod
    def of(cls, media_type: str, content: bytes) -> "Descriptor":
        """Describe these bytes."""
        return cls(media_type, f"sha256:{sha256(content)}", len(content))


class Manifest(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """An image's or an artifact's manifest, or with `manifests` an index of them."""

    schema_version: int
    media_type: str = ""
    artifact_type: str = ""
    config: Descriptor | None = None
    layers: tuple[Descriptor, ...] | None = None
    manifests: tuple[Descriptor, ...] | None = None
    subject: Descriptor | None = None
    annotations: dict[str, str] | None = None

    @property
    def platforms(self) -> tuple[Descriptor, ...]:
        """List an index's images. BuildKit also puts its attestations there, under no system."""
        listed = self.manifests or ()
        return tuple(each for each in listed if (each.platform or {}).get("os") != "unknown")


@dataclass(frozen=True)
class Repository:
    """The repository of an image. Whatever is fetched by a digest is checked against it."""

    registries: Registries
    image: Image

    async def manifest(self, reference: str) -> tuple[Descriptor, Manifest]:
        """Fetch a manifest by its tag or digest. Raises NotFoundError if there is none."""
        reply = await self._get(f"manifests/{reference}", reference)
        found = self._decoded(reply.content, reference)
        media_type = found.media_type or (_MANIFEST if found.manifests is None else _INDEX)
        return Descriptor.of(media_type, reply.content), found

    async def manifest_bytes(self, reference: str) -> bytes:
        """Fetch and check a manifest as `manifest` does, and give it byte for byte."""
        reply = await self._get(f"manifests/{reference}", reference)
        self._decoded(reply.content, reference)
        return reply.content

    async def blob(self, wanted: Descriptor, *, limit: int) -> bytes:
        """Fetch a blob of at most `limit` bytes. Raises NotFoundError if there is none."""
        if wanted.size > limit:
            raise BadReplyError(f"{self._name(wanted.digest)} is larger than {limit:,} bytes")
        return (await self._get(f"blobs/{wanted.digest}", wanted.digest, wanted.size)).content

    async def referrers(
        self, digest: str, is_wanted: Callable[[Descriptor], bool]
    ) -> list[Descriptor]:
        """List the wanted referrers of a manifest: by the referrers API, or else by its tag."""
        try:
            by_api = await self._listed_by_api(digest)
        except DeniedError:
            # Some registries refuse every route that they do not know.
            if by_tag := await self._listed_by_tag(digest):
                return list(filter(is_wanted, by_tag))
            raise
        # A registry with the API may still hold a list that was copied to it as a tag.
        found = list(filter(is_wanted, by_api or ()))
        return found or list(filter(is_wanted, await self._listed_by_tag(digest)))

    async def push_blob(self, media_type: str, content: bytes) -> Descriptor:
        """Upload a blob, unless the repository has it."""
        blob, request = Descriptor.of(media_type, content), self.registries.request
        if (await request("HEAD", self.image, f"blobs/{blob.digest}")).status_code != 200:
            begun = self._expect(await request("POST", self.image, "blobs/uploads/"), 202)
            place = address_in(begun.url, begun.headers.get("location", ""))
            # The place's own query is kept as it is written, since a registry may have signed it.
            query = b"&".join(filter(None, (place.query, f"digest={blob.digest}".encode())))
            headers = {"content-type": "application/octet-stream"}
            place = place.copy_with(query=query)
            self._expect(
                await request("PUT", self.image, place, headers=headers, content=content), 201
            )
        return blob

    async def push_referrer(
        self, subject: Descriptor, layer: Descriptor, annotations: Mapping[str, str]
    ) -> None:
        """Store a blob that was pushed as an artifact that refers to `subject`.

        The same arguments give the same manifest, so pushing it twice adds nothing.
        """
        manifest = Manifest(
            schema_version=2,
            media_type=_MANIFEST,
            artifact_type=layer.media_type,
            config=await self.push_blob(EMPTY, b"{}"),
            layers=(layer,),
            subject=Descriptor(subject.media_type, subject.digest, subject.size),
            annotations=dict(annotations),
        )
        content = canonical(manifest)
        own = msgspec.structs.replace(
            Descriptor.of(_MANIFEST, content),
            artifact_type=manifest.artifact_type,
            annotations=manifest.annotations,
        )
        is_announced = "oci-subject" in (await self._put(own.digest, _MANIFEST, content)).headers
        # Some registries send that header and have no API, and others have the API and send none.
        try:
            listed = await self._listed_by_api(subject.digest)
        except DeniedError:
            listed = None
        if listed is None or not (is_announced or any(one.digest == own.digest for one in listed)):
            await self._list_under_tag(subject.digest, own)

    async def _list_under_tag(self, subject: str, own: Descriptor) -> None:
        """Add a referrer to the list that clients keep where the registry has no referrers API.

        Two clients can overwrite each other, so it looks again until its entry has stayed.
        """
        tag = _tag_of(subject)
        for _ in range(_LISTING_TRIES):
            index = await self._list_at(subject)
            if any(each.get("digest") == own.digest for each in index["manifests"]):
                return
            index["manifests"].append(own)
            await self._put(tag, _INDEX, msgspec.json.encode(index))
            await anyio.sleep(0.1 + secrets.randbelow(100) / 1000)
        raise RegistryError(f"others keep replacing {self._name(tag)}", remedy="Try again.")

    async def _list_at(self, subject: str) -> dict[str, Any]:
        """Read a list of referrers with every field that it has, so that none is lost."""
        if not (content := await self._tagged(subject)):
            return {"schemaVersion": 2, "mediaType": _INDEX, "manifests": []}
        index = try_decode(content, Manifest)
        if index is None or index.manifests is None:
            raise BadReplyError(
                f"{self._name(_tag_of(subject))} is the tag for the image's referrers, and holds "
                "something else",
                remedy="Move that to another tag.",
            )
        return msgspec.json.decode(content, type=dict[str, Any])

    async def _listed_by_api(self, digest: str) -> list[Descriptor] | None:
        """Read each page of the referrers API, or return None if the registry has no such API."""
        found: list[Descriptor] = []
        route: str | httpx2.URL = f"referrers/{digest}"
        for page in range(LIMITS.registry_pages):
            # GHCR redirects a route that it does not know to a web page, with the digest cut off.
            about = "" if page else digest.partition(":")[2]
            reply = await self.registries.request(
                "GET", self.image, route, headers=_ACCEPT, about=about
            )
            if page == 0 and (reply.status_code in _NO_API or reply.has_redirect_location):
                return None
            index = try_decode(self._expect(reply, 200).content, Manifest)
            if index is None and page:
                raise BadReplyError(f"the referrers of {self._name(digest)} cannot be read")
            if index is None:
                return None
            found += index.manifests or ()
            if not (following := reply.links.get("next", {}).get("url")):
                return found
            route = address_in(reply.url, following)
        raise BadReplyError(
            f"the referrers of {self._name(digest)} fill over {LIMITS.registry_pages} pages"
        )

    async def _listed_by_tag(self, digest: str) -> tuple[Descriptor, ...]:
        content = await self._tagged(digest)
        return self._decoded(content, _tag_of(digest)).manifests or () if content else ()

    async def _tagged(self, digest: str) -> bytes:
        """Fetch what is under the tag for a manifest's referrers, or no bytes if nothing is."""
        try:
            content = (await self._get(f"manifests/{_tag_of(digest)}", _tag_of(digest))).content
        except NotFoundError:
            return b""
        # GitLab can take that tag for the digest, and answer with the manifest itself.
        return b"" if f"sha256:{sha256(content)}" == digest else content

    def _decoded(self, content: bytes, reference: str) -> Manifest:
        if (found := try_decode(content, Manifest)) is None:
            raise BadReplyError(f"{self._name(reference)} is not an OCI or Docker manifest")
        return found

    async def _get(
        self, route: str, reference: str, limit: int = LIMITS.registry_reply_bytes
    ) -> httpx2.Response:
        reply = await self.registries.request(
            "GET", self.image, route, headers=_ACCEPT, limit=limit
        )
        if reply.status_code == 404:
            raise NotFoundError(
                f"the registry has no {self._name(reference)}",
                remedy="Check its name, and push it first.",
                code="image_not_found",
            )
        self._expect(reply, 200)
        if ":" in reference and reference != f"sha256:{sha256(reply.content)}":
            raise BadReplyError(f"the registry sent other content for {self._name(reference)}")
        return reply

    async def _put(self, reference: str, media_type: str, content: bytes) -> httpx2.Response:
        route, headers = f"manifests/{reference}", {"content-type": media_type}
        return self._expect(
            await self.registries.request(
                "PUT", self.image, route, headers=headers, content=content
            ),
            *_STORED,
        )

    def _expect(self, reply: httpx2.Response, *statuses: int) -> httpx2.Response:
        if reply.status_code not in statuses:
            # The rest of its words are not shown: a pod may have named any server as its registry.
            code = _ERROR_CODE.search(reply.content)
            raise RegistryError(
                f"the registry answered a {reply.request.method} for {self.image.repository} with "
                f"HTTP {reply.status_code}{f' {code[1].decode()}' if code else ''}"
            )
        return reply

    def _name(self, reference: str) -> str:
        return f"{self.image.repository}{'@' if ':' in reference else ':'}{reference}"


def _tag_of(digest: str) -> str:
    return digest.replace(":", "-")
