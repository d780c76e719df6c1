"""From the root of an SBOM to what the SBOM is about: an application, an image, a commit."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from shipseal.model.facts import Subject
from shipseal.packages.url_credentials import without_credentials
from shipseal.readers.subjects import in_registry, subject

# Only a whole id counts, since a tag or a branch can be spelled like a short one.
_COMMIT = re.compile(r"(?:^|[@#]|/commit/|/tree/)([0-9a-f]{40})(?:[#/]|$)")


class Root(NamedTuple):
    """CycloneDX's `metadata.component`, or the package that an SPDX document describes."""

    name: str
    version: str = ""
    purl: str = ""
    is_image: bool = False
    properties: Sequence[tuple[str, str]] = ()
    #: Addresses in version control, which may end in a commit.
    repositories: Sequence[str] = ()


def subject_of(root: Root, scanner: str) -> Subject:
    """Say what an SBOM with this root is about. `scanner` is `syft`, `trivy` or empty."""
    name, version = without_credentials(root.name.strip()), root.version.strip()
    if root.is_image or root.purl.startswith(("pkg:oci/", "pkg:docker/")):
        return _image(root._replace(name=name, version=version), scanner)
    places = [*root.repositories, *map(unquote, re.findall(r"[?&]vcs_url=([^&#]*)", root.purl))]
    # syft's version of a scanned file is that file's digest.
    digest, version = (version, "") if version.startswith("sha256:") else ("", version)
    return subject(
        f"{name}@{without_credentials(version)}" if name and version else name,
        local_digests=[digest],
        commits=[
            found[1] for text in (version, *places) if (found := _COMMIT.search(text.lower()))
        ],
    )


def _image(root: Root, scanner: str) -> Subject:
    """Labels are not read: an image inherits those of its base, the commit among them."""
    image, version = root.name, root.version
    in_purl = unquote(root.purl.partition("?")[0]).partition("@")[2]
    served = [value for name, value in root.properties if name.endswith("RepoDigest")]
    local = [value for name, value in root.properties if name.endswith("ImageID")]
    # syft's purl has a digest that it worked out itself, even for an archive.
    from_registry = scanner == "trivy" or (not scanner and "repository_url=" in root.purl)
    # Trivy's purl repeats the digest that Podman gives an image that was never pushed.
    (served if from_registry and not image.startswith("localhost/") else local).append(in_purl)
    if version.startswith("sha256:"):
        # This is the digest in the reference. Given no tag or digest, syft puts its own here.
        if in_registry(image) or (scanner == "syft" and in_purl and in_purl != version):
            image = f"{image.partition('@')[0]}@{version}"
        else:
            local.append(version)
    elif version and not re.search("[:@]", image.rpartition("/")[2]):
        image = f"{image}:{version}"
    return subject(image=image, registry_digests=served, local_digests=local)
