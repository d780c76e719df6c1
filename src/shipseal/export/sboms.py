"""The SBOM files of a seal: its inventories as they were given, or CycloneDX from its manifest."""

from itertools import count
from typing import Literal, NamedTuple

from shipseal.export.cyclonedx import cyclonedx_of
from shipseal.export.scanner_names import scanner_name
from shipseal.model.inventories import Kept
from shipseal.model.items import some
from shipseal.seal.contents import VerifiedSeal

FROM_MANIFEST = "manifest.cdx.json"
_NO_COPY: dict[Kept, str] = {
    "holds_secret": "no copy of {} was kept, as it holds a secret that could not be removed",
    "too_large": "no copy of {} was kept, as it is too large",
    "not_sent": "a part of the build was recorded without its inventory",
}


class SbomFile(NamedTuple):
    """One file to hand to a scanner or an auditor."""

    #: Relative, with `/`, and never outside the folder that it is joined to.
    path: str
    data: bytes
    #: `given` is byte for byte, `cleaned` has lost the credentials in its addresses, and
    #: `manifest` is CycloneDX that was written from the sealed manifest.
    source: Literal["given", "cleaned", "manifest"]
    #: The same for a person, with the file's first name and the reason for any CycloneDX.
    note: str


def sbom_files(seal: VerifiedSeal) -> tuple[SbomFile, ...]:
    """Give the files that together list every component of a sealed release.

    They are its inventories, under names that scanners recognise. CycloneDX from the manifest is
    added if the seal lacks one of them, scanners cannot read one, or they list more than ships.
    """
    files, taken = [], {FROM_MANIFEST}
    reasons = [] if seal.inventories else ["the seal holds no inventory"]
    if seal.manifest.omit_dev:
        reasons.append("it lists only what ships, so scan this one for `recheck`")
    for entry in seal.inventories:
        if not entry.sha256:
            reasons.append(_NO_COPY.get(entry.kept, _NO_COPY["not_sent"]).format(entry.name))
            continue
        data = seal.inventory(entry)
        name, is_scanned = scanner_name(entry.name, entry.format, data)
        if not is_scanned:
            reasons.append(f"scanners may not read {entry.name}")
        path = _free_path(name, taken)
        if entry.kept == "cleaned":
            note = f"{entry.name}, with the credentials in its addresses removed"
            files.append(SbomFile(path, data, "cleaned", note))
        else:
            files.append(SbomFile(path, data, "given", f"{entry.name}, as it was given"))
    if reasons:
        note = f"written from the sealed manifest: {some(list(dict.fromkeys(reasons)))}"
        files.append(SbomFile(FROM_MANIFEST, cyclonedx_of(seal), "manifest", note))
    return tuple(files)


def _free_path(name: str, taken: set[str]) -> str:
    """A namesake goes into a numbered folder, since a lock file is known by its whole name."""
    # No safe name has a `~`, so a folder never meets a file.
    paths = (name if number == 1 else f"copy~{number}/{name}" for number in count(1))
    path = next(path for path in paths if path.lower() not in taken)
    taken.add(path.lower())
    return path
