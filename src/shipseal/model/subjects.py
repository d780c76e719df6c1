"""Whether the SBOMs and reports are about this release, by the images and commits that they name.

A digest that a registry served must be a released one, or be shown to belong to one. A file that
names nothing, or an image that was not pushed yet, proves nothing either way.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shipseal.model.artifacts import Artifact
from shipseal.model.facts import InventoryFile, Report, Subject
from shipseal.model.items import Item, some
from shipseal.model.verdict import Circumstances

File = InventoryFile | Report

_COMMIT = re.compile(r"(?=[0-9]*[a-f])[0-9a-f]{7,64}|[0-9]{40}")
_NOT_IN_A_REGISTRY = re.compile(r"[./]|localhost/|[^/]*$|.*\.(?:tar|tgz|gz|sif)$")
_SHOWN = 12


class _Images(NamedTuple):
    """The images that a release is known to consist of."""

    names: set[str]
    digests: set[str]
    #: The digests are a registry's, so another digest from a registry is another image.
    from_registry: bool
    described: str


def commit_in(source: str) -> str:
    """Find the commit id in the text of `--source`, which may be an address. Empty if none."""
    last = re.split(r"[@/#:\s]", source.strip().lower())[-1]
    return last if _COMMIT.fullmatch(last) else ""


def describe(subject: Subject) -> str:
    """Say what a file is about, as in `the image shop:2.0 (sha256:0a1b…), commit 9f8e7d6c`."""
    digests = subject.registry_digests or subject.local_digests
    image = subject.image.partition("@")[0] or subject.name
    if digests:
        image = f"{image} (sha256:{digests[0][:_SHOWN]}…)".lstrip()
    what = f"the image {image}" if subject.image or digests else subject.name
    commits = subject.commits and f"commit {_short(subject.commits)}"
    return ", ".join(part for part in (what, commits) if part)


def contradictions(
    artifacts: Iterable[Artifact], known: Circumstances, reports: Sequence[Report]
) -> dict[File, Item]:
    """Find the files that are about another image or commit than the release's.

    Where the release names no image, its inventories speak for it. Where it names no commit, the
    files must agree with each other.
    """
    files: list[File] = [*known.inventories, *reports]
    found = {}
    expected, whose = _commits(known.commits, files)
    for file in files:
        if file.subject.commits and not _share_a_commit(file.subject.commits, expected):
            text = f"{file.name} is about commit {_short(file.subject.commits)}, and {whose}"
            found[file] = Item(text, f"{file.name} commit")
    if images := _images(artifacts, known):
        _add_linked_digests(images.digests, {file.subject for file in files})
        for file in files:
            if _is_another_image(file.subject, images):
                text = f"{file.name} is about {describe(file.subject)}, and {images.described}"
                found[file] = Item(text, f"{file.name} image")
    return found


def _commits(given: Sequence[str], files: Sequence[File]) -> tuple[Sequence[str], str]:
    if given:
        return given, f"the release is built from {_short(given)}"
    for file in files:
        if named := file.subject.commits:
            return named, f"{file.name} is about {_short(named)}"
    return (), ""


def _share_a_commit(named: Sequence[str], expected: Sequence[str]) -> bool:
    return any(
        one.startswith(other) or other.startswith(one) for one in named for other in expected
    )


def _short(commits: Sequence[str]) -> str:
    return some([commit[:_SHOWN] for commit in commits], 2)


def _images(artifacts: Iterable[Artifact], known: Circumstances) -> _Images | None:
    if released := [one for one in artifacts if one.kind == "image"]:
        listed = [
            f"{one.name.partition('@')[0]} (sha256:{one.sha256[:_SHOWN]}…)" for one in released
        ]
        names, digests = {_name(one.name) for one in released}, {one.sha256 for one in released}
        resolved = {one.sha256: one.platforms for one in known.resolved or ()}
        digests.update(*(resolved.get(one.sha256, ()) for one in released))
        return _Images(names, digests, True, f"the release is {some(listed, 2)}")
    subjects = [one.subject for one in known.inventories]
    if not subjects or not all(map(_is_in_a_registry, subjects)):
        return None
    return _Images(
        {_name(one.image) for one in subjects},
        {digest for one in subjects for digest in _digests(one)},
        all(one.registry_digests for one in subjects),
        f"the inventory is about {some([describe(one) for one in subjects], 2)}",
    )


def _add_linked_digests(known: set[str], subjects: set[Subject]) -> None:
    """One file may give both an index's digest and its platform's, where another gives one."""
    for _ in range(2):
        known.update(*[_digests(one) for one in subjects if not known.isdisjoint(_digests(one))])


def _is_another_image(subject: Subject, images: _Images) -> bool:
    if not images.digests.isdisjoint(_digests(subject)):
        return False
    if subject.registry_digests and images.from_registry:
        # It may be one platform of a released index, but a scan of an older image looks the same.
        return True
    return _is_in_a_registry(subject) and _name(subject.image) not in images.names


def _digests(subject: Subject) -> tuple[str, ...]:
    return (*subject.registry_digests, *subject.local_digests)


def _is_in_a_registry(subject: Subject) -> bool:
    """A local name, such as `app:ci` or `image.tar`, need not be the one it is pushed under."""
    return not _NOT_IN_A_REGISTRY.match(subject.image.partition("@")[0])


def _name(image: str) -> str:
    """The last part of the repository's name, which a copy to another registry keeps."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[0].lower()
