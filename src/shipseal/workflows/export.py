"""Handing out a seal's SBOM files and its OpenVEX document."""

import os
from pathlib import Path
from typing import NamedTuple

from shipseal.errors import InputError
from shipseal.export.openvex import openvex_of
from shipseal.export.sboms import SbomFile, sbom_files
from shipseal.files.inputs import read_seal_file
from shipseal.files.listing import printable
from shipseal.files.output_kinds import OPENVEX, SBOM
from shipseal.files.outputs import check_distinct, check_output, clear_output, write_output
from shipseal.seal.contents import VerifiedSeal
from shipseal.seal.verify import verify_seal
from shipseal.trust.trustfile import Trust


class Written(NamedTuple):
    """What was written: each SBOM file with its path, and the OpenVEX document if there is one."""

    sboms: tuple[tuple[Path, SbomFile], ...]
    vex: Path | None


def verified_file(path: str | Path, trust: Trust) -> VerifiedSeal:
    """Verify a seal's file, whichever release it covers. Raises RefusedError."""
    data, name = read_seal_file(path)
    return verify_seal(data, trust, service=None, version=None, environment=None, source=name)


def export(seal: VerifiedSeal, sbom_out: Path | None, vex_out: Path | None) -> Written:
    """Write a seal's SBOM files into a folder, and its OpenVEX document to a file.

    Raises InputError, before it writes anything, if a file would replace one of the user's.
    """
    placed = tuple((sbom_out / one.path, one) for one in sbom_files(seal)) if sbom_out else ()
    document = openvex_of(seal) if vex_out else None
    check_distinct((vex_out, *(path for path, _ in placed)))
    new = [(path, one) for path, one in placed if _is_new(path, one)]
    if vex_out:
        clear_output(vex_out, OPENVEX)
    for path, one in new:
        write_output(path, SBOM, one.data)
    if vex_out and document:
        write_output(vex_out, OPENVEX, document)
    return Written(placed, vex_out if document else None)


def _is_new(path: Path, file: SbomFile) -> bool:
    """Another name would hide a lock file from scanners, so a taken one is refused."""
    linked = path.is_symlink() or ("/" in file.path and path.parent.is_symlink())
    if not (linked or os.path.lexists(path)):
        check_output(path, SBOM)
        return True
    if not linked and path.is_file() and path.read_bytes() == file.data:
        return False
    raise InputError(
        "a link or another file is in its place, and an SBOM replaces nothing",
        source=printable(str(path)),
        remedy="Give each release an empty or new folder.",
    )
