"""`shipseal list` and `shipseal show`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options
from shipseal.cli.destinations import Saving, say_set_aside
from shipseal.errors import InputError, ShipsealError
from shipseal.model.review import Label, Review, ReviewSummary

if TYPE_CHECKING:
    from shipseal.render.sheet import Sheet
    from shipseal.seal.contents import VerifiedSeal
    from shipseal.workflows.session import Session, Target


@click.command("list", epilog=options.example("shipseal list --state needs_approval"))
@options.filter_options
@click.option(
    "--state",
    multiple=True,
    type=click.Choice(get_args(Label)),
    metavar="STATE",
    help=f"Repeatable. One of: {', '.join(get_args(Label))}.",
)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@target_options
@options.json_option
def list_reviews(target: "Target", limit: int, **filters: object) -> None:
    """List reviews, the latest first."""
    from shipseal.workflows.stored import list_reviews

    page = call(target, lambda session: list_reviews(session, limit, **filters))
    note = {"note": page.note} if page.note else {}
    output.result({"reviews": page.reviews, "more": bool(page.next), **note})
    if not page.reviews:
        output.say(page.note or "No reviews.")
    else:
        output.table(
            ("ID", "RELEASE", "ENVIRONMENT", "STATE", "ASKED BY", "CHANGED"),
            (
                (r.id, f"{r.service}@{r.version}", r.environment, _state(r), r.submitter, _when(r))
                for r in page.reviews
            ),
        )
        if page.next:
            output.say("There are more: raise --limit.")


def _state(review: ReviewSummary) -> str:
    marks = ["exception"] * bool(review.excepted)
    if review.revoked and review.label != review.state:
        marks.insert(0, review.state)
    return f"{review.label} ({', '.join(marks)})" if marks else review.label


def _when(review: ReviewSummary) -> str:
    return f"{review.updated[:19]}Z"


def _clear(
    out: Path | None,
    reports: tuple[Path, ...],
    trust: Path | None,
    vex_out: Path | None,
    **_: object,
) -> None:
    """Clear the reports and the OpenVEX. A seal at `out` stays until there is a new one."""
    from shipseal.cli.verdicts import clear_reports
    from shipseal.files.output_kinds import OPENVEX, SEAL
    from shipseal.files.outputs import check_distinct, check_output, clear_output

    try:
        if out:
            check_output(out, SEAL, (trust,))
        for report in reports:
            check_distinct((out, report, vex_out))
        if vex_out:
            check_distinct((out, vex_out))
            clear_output(vex_out, OPENVEX, (trust,))
    finally:
        clear_reports(reports, (trust,))


@click.command(
    cls=Saving,
    clear=_clear,
    epilog=options.example(
        "shipseal show shop@1.4.0",
        "shipseal show shop@1.4.0 --out shop.seal --evidence-out reports/",
        "shipseal show shop@1.4.0 --sbom-out sboms/ --vex-out shop.openvex.json",
        "shipseal show shop.seal --trust trust.json --sbom-out sboms/",
    ),
)
@click.argument("name", metavar="ID|RELEASE|SEAL")
@options.env_option
@click.option("--out", type=options.PATH, metavar="FILE", help="Verify its seal, and save it here.")
@click.option(
    "--evidence-out", type=options.PATH, metavar="FOLDER", help="Save its reports in this folder."
)
@click.option(
    "--sbom-out",
    type=options.PATH,
    metavar="FOLDER",
    help="Save its sealed inventories in this folder, named for scanners.",
)
@click.option(
    "--vex-out",
    type=options.PATH,
    metavar="FILE",
    help="Save its waivers and VEX statements here, as OpenVEX.",
)
@options.report_option
@target_options
@options.json_option
def show(
    name: str,
    target: "Target",
    environment: str,
    out: Path | None,
    evidence_out: Path | None,
    sbom_out: Path | None,
    vex_out: Path | None,
    reports: tuple[Path, ...],
) -> None:
    """Show a review, whatever its outcome. Fetch its seal, its reports and its SBOMs."""
    from shipseal.cli.verdicts import show_sheet
    from shipseal.files.output_kinds import SEAL
    from shipseal.files.outputs import write_output
    from shipseal.workflows import stored

    _clear(out, reports, target.trust, vex_out)
    if _names_a_file(name):
        if out or evidence_out:
            raise InputError(
                "--out and --evidence-out fetch from a gate, and this is a seal's file",
                source=name,
                remedy="Name the release, as SERVICE@VERSION.",
            )
        show_sheet(_seal_sheet(target, name, sbom_out, vex_out), reports=reports)
        return

    async def job(session: "Session") -> "tuple[Review, Sheet]":
        review = await stored.find_review(session, name, environment)
        if evidence_out:
            await _save_reports(session, review, evidence_out)
        return review, await stored.sheet_of(session, review)

    review, sheet = call(target, job)
    if out or sbom_out or vex_out:
        data, sealed = _fetch_seal(target, review, out)
        if out:
            say_set_aside(out, write_output(out, SEAL, data))
        if sbom_out or vex_out:
            from shipseal.cli.exports import save_exports

            save_exports(sealed, sbom_out, vex_out)
    show_sheet(sheet, reports=reports)


def _names_a_file(name: str) -> bool:
    from shipseal.files.output_kinds import SEAL

    if os.path.isfile(name) and SEAL.is_in and SEAL.is_in(Path(name)):  # noqa: PTH113 (it never raises)
        return True
    return "@" not in name and (name.endswith(".seal") or "/" in name)


def _seal_sheet(
    target: "Target", path: str, sbom_out: Path | None, vex_out: Path | None
) -> "Sheet":
    """Verify a seal's file, save what is asked for, and give its verdict."""
    from shipseal.cli.exports import open_seal_file, save_exports
    from shipseal.render.sheet import Sheet

    sealed = open_seal_file(target, path)
    save_exports(sealed, sbom_out, vex_out)
    title = f"{sealed.service}@{sealed.version} for {sealed.environment}, sealed {sealed.time}"
    return Sheet(title, sealed.verdict, reports=sealed.facts.reports)


def _fetch_seal(target: "Target", review: Review, out: Path | None) -> "tuple[bytes, VerifiedSeal]":
    """Fetch the verified seal. If the gate has withdrawn it, set aside the copy at `out`."""
    from shipseal.files.set_aside import set_aside
    from shipseal.workflows.remote import GateSeal, holds_withdrawn_seal
    from shipseal.workflows.seals import SealFile, Wanted, first_verified

    release = Wanted(review.service, review.version, review.environment)
    wanted = release._replace(manifest_sha256=review.manifest_sha256)
    try:
        trust = call(target, lambda session: session.trust())
        found, sealed = first_verified(GateSeal(target, review.id), wanted, trust)
    except ShipsealError:
        if out and holds_withdrawn_seal(target, SealFile(out), release):
            say_set_aside(out, set_aside(out))
        raise
    return found.data, sealed


async def _save_reports(session: "Session", review: Review, folder: Path) -> None:
    from shipseal.files.naming import place_within
    from shipseal.files.output_kinds import EVIDENCE
    from shipseal.files.outputs import write_output
    from shipseal.workflows import stored

    for report in review.reports:
        data = await stored.report_of(session, review, report)
        place = place_within(folder, report.name, data)
        if not (place.is_file() and place.read_bytes() == data):
            write_output(place, EVIDENCE, data)
