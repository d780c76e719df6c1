"""The packages in a release."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from shipseal.errors import InputError
from shipseal.packages.purl import read_any_purl, read_plain_purl, with_version
from shipseal.packages.url_credentials import without_credentials


class Component(
    Struct, frozen=True, order=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    """One version of one package in a release."""

    name: str
    version: str = ""
    #: In normal form and with its version, so two purls name one item exactly when they are equal.
    purl: str = ""
    #: Sorted and distinct. Each is an SPDX expression or a free-text name, and all of them apply.
    licenses: tuple[str, ...] = ()
    #: The purl's `epoch` qualifier, which orders versions but is no part of identity.
    epoch: str = ""
    #: Needed for development alone, by every entry that lists it.
    dev: bool = False


def make_component(
    name: str, version: str, purl: str = "", licenses: tuple[str, ...] = (), dev: bool = False
) -> Component:
    """Build the component for an inventory's entry.

    A purl gives it its name. A URL may stand for the version or the name, and loses its user name
    and password.
    """
    # A plain purl can hold a URL only in its qualifiers, which are dropped.
    if parts := read_plain_purl(purl) or read_any_purl(purl := without_credentials(purl)):
        purl, epoch, name, purl_version = parts
        if version != purl_version:
            version = without_credentials(version.strip())
            purl = purl if purl_version else with_version(purl, version)
        return Component(name, version or purl_version, purl, licenses, epoch, dev)
    if purl.strip():
        # Keeping the entry without its purl would hide it from every rule that names purls.
        raise InputError(
            f"{purl[:200]!r} is not a package URL", remedy="Write it as pkg:type/name@version."
        )
    if not name.strip():
        raise InputError("a component has neither a name nor a package URL")
    name, version = without_credentials(name.strip()), without_credentials(version.strip())
    return Component(name, version, "", licenses, "", dev)


def check_no_passwords(components: Iterable[Component]) -> None:
    """Refuse components that were made elsewhere, if a URL in one holds a password or a token.

    They cannot be cleaned instead, since their sender has pinned them by a digest.
    """
    from shipseal.redaction import redact

    for position, one in enumerate(components):
        for text in (one.name, one.version, one.purl, one.epoch, *one.licenses):
            if without_credentials(text) != text and redact(text) != text:
                raise InputError(
                    "a URL in it holds a password or a token, which a seal would publish",
                    source="the manifest",
                    place=f"components[{position}]",
                    remedy="Remove what stands between :// and @, and record the release again.",
                )


def label(component: Component) -> str:
    """Name a component as messages do: by its purl, or else its name and version."""
    if component.purl:
        return component.purl
    return f"{component.name}@{component.version}" if component.version else component.name


def merge_components(components: Iterable[Component]) -> tuple[Component, ...]:
    """Merge components: one for each purl, or for each name and version without one.

    They stay in the order given. No verdict depends on that, and only a digest needs them sorted.
    """
    entries = list(components)
    if len({entry.purl or (entry.name, entry.version) for entry in entries}) < len(entries):
        groups: dict[str | tuple[str, str], list[Component]] = {}
        for entry in entries:
            groups.setdefault(entry.purl or (entry.name, entry.version), []).append(entry)
        entries = [_merged(group) if len(group) > 1 else group[0] for group in groups.values()]
    if any(names != _distinct(names) for names in {entry.licenses for entry in entries}):
        entries = [replace(entry, licenses=_distinct(entry.licenses)) for entry in entries]
    return tuple(entries)


def sort_components(components: Iterable[Component]) -> tuple[Component, ...]:
    """Put components in their canonical order."""
    # Names compare several times faster than whole components, and leave little to reorder.
    return tuple(sorted(sorted(components, key=attrgetter("name"))))


def _merged(entries: Sequence[Component]) -> Component:
    return Component(
        name=min(entry.name for entry in entries),
        version=min((entry.version for entry in entries if entry.version), default=""),
        purl=entries[0].purl,
        licenses=_distinct(name for entry in entries for name in entry.licenses),
        epoch=max(entry.epoch for entry in entries),
        dev=all(entry.dev for entry in entries),
    )


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
