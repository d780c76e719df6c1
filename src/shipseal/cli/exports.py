"""`shipseal show --sbom-out` and `--vex-out`, for a stored release and for a seal's file."""

from pathlib import Path

from shipseal.cli import output
from shipseal.cli.connect import call
from shipseal.render.text import plain
from shipseal.seal.contents import VerifiedSeal
from shipseal.workflows.export import export, verified_file
from shipseal.workflows.remote import current_trust
from shipseal.workflows.session import Target


def open_seal_file(target: Target, path: str) -> VerifiedSeal:
    """Verify a seal by the trust file, or else by the gate. A reviewer is asked for revocations."""
    trust = target.trust_file() or call(target, lambda session: session.trust())
    sealed = verified_file(path, trust)
    if target.reviewer:
        verified_file(path, current_trust(target.reviewer, trust, target.settings))
    return sealed


def save_exports(seal: VerifiedSeal, sbom_out: Path | None, vex_out: Path | None) -> None:
    """Write the files, and say on stderr where each came from."""
    written = export(seal, sbom_out, vex_out)
    lines = [f"Saved {path}: {file.note}." for path, file in written.sboms]
    if written.vex:
        lines.append(f"Saved {written.vex}: OpenVEX.")
    elif vex_out:
        lines.append(
            f"{vex_out} was not written: no waiver, exception or VEX statement applied to a "
            "vulnerability of this release, and OpenVEX allows no empty document."
        )
    for line in lines:
        output.say(plain(line), err=True)
