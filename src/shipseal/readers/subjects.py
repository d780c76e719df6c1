"""What SBOMs and reports say that they are about, and when they say that they were made."""

import re
from collections.abc import Iterable

from shipseal.model.facts import Subject
from shipseal.model.records import parse_time, timestamp

_SHA256 = re.compile(r"(?:^|sha256[:-]|sha256%3a)([0-9a-f]{64})(?![0-9a-f])")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_IN_REGISTRY = re.compile(r"(?:localhost|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:))(?::\d+)?/\S+")
_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".sif")

_Texts = Iterable[str | None]


def subject(
    name: str | None = None,
    *,
    image: str | None = None,
    registry_digests: _Texts = (),
    local_digests: _Texts = (),
    commits: _Texts = (),
) -> Subject:
    """Make a subject from a tool's own spellings. Text with no digest or commit is left out.

    A digest may be bare, `sha256:…`, or the end of an image's reference. One in `image` itself
    is a registry's.
    """
    ids = (text.strip().lower() for text in commits if text)
    pulled = [*registry_digests, image if "@" in (image or "") else None]
    # Buildah and Podman give an image that was never pushed a digest, which a push changes.
    unpushed = [text for text in pulled if text and text.startswith("localhost/")]
    return Subject(
        name=(name or "").strip(),
        image=(image or "").strip(),
        registry_digests=_digests(text for text in pulled if text not in unpushed),
        local_digests=_digests([*local_digests, *unpushed]),
        commits=tuple(sorted(set(filter(_COMMIT.fullmatch, ids)))),
    )


def in_registry(name: str) -> bool:
    """Tell whether an image's name starts with a registry's host, and so is no file or folder."""
    return bool(_IN_REGISTRY.fullmatch(name)) and not name.endswith(_ARCHIVES)


def made_at(text: str | None) -> str:
    """Write an ISO 8601 time as `Report.made` does. One with no zone is taken as UTC.

    The result is empty for other text, and for the zero times that tools write in place of none.
    """
    try:
        moment = parse_time(text or "")
    except (ValueError, OverflowError):
        return ""
    return timestamp(moment) if moment.year > 1970 else ""


def _digests(texts: _Texts) -> tuple[str, ...]:
    found = (_SHA256.search(text.strip().lower()) for text in texts if text)
    return tuple(sorted({match[1] for match in found if match}))
