"""`shipseal recheck`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from shipseal.cli import options, output
from shipseal.cli.connect import target_options
from shipseal.errors import Exit

if TYPE_CHECKING:
    from shipseal.advisories.hits import Hit
    from shipseal.messages.rechecks import Rechecked, RecheckedRelease
    from shipseal.workflows.session import Target

_COLORS = {"fail": "red", "incomplete": "yellow", "pass": "green"}
_MARKS = {"standing": "", "revoked": " (revoked)", "key_revoked": " (key revoked)"}
#: So many lines of each kind are printed for a release. The JSON has them all.
_MOST = 20


@click.command(
    epilog=options.example(
        "shipseal recheck --advisories osv --kev kev.json",
        "shipseal recheck --env production --advisories GHSA-xxxx-xxxx-xxxx.json",
        "shipseal recheck shop@1.4.0 --evidence trivy.json",
    )
)
@click.argument("release", metavar="[SERVICE@VERSION]", required=False)
@click.option(
    "--advisories",
    type=options.PATH,
    multiple=True,
    help="OSV records: a file, an all.zip, or a folder of either. Repeatable.",
)
@click.option(
    "--kev",
    type=options.PATH,
    metavar="FILE",
    help="CISA's catalog of known exploited vulnerabilities.",
)
@click.option(
    "--evidence",
    type=options.PATH,
    multiple=True,
    help="A scanner's new report on that release, or a folder of them. Repeatable.",
)
@options.name_option("--service", about="Only this service's.")
@options.name_option(
    "--env",
    "environment",
    about="Only this environment's.  [default: all; for one release, production]",
)
@click.option("--dry-run", is_flag=True, help="As an admin, record nothing and notify nobody.")
@target_options
@options.json_option
def recheck(target: "Target", release: str | None, **given: Any) -> Exit:
    """Judge what runs, or one release, by today's advisories, policy and waivers.

    It exits with 1 if a policy would now fail, and with 3 if a part could not be checked. No seal
    changes. What an admin's recheck finds is recorded beside the seal.
    """
    from shipseal.model.verdict import EXIT_CODES
    from shipseal.workflows.recheck import recheck as run_recheck

    with output.step_progress("Rechecking") as show:
        # Reading the files fills half of the bar. The gate does the rest, in one request.
        progress = (lambda done, total: show(done, 2 * total)) if show else None
        result = run_recheck(target, release, progress=progress, **given)
    if output.wants_json():
        output.print_json(result)
    else:
        _print(result)
    return EXIT_CODES[result.outcome]


def _print(result: "Rechecked") -> None:
    from shipseal.render.text import plain

    for one in result.releases:
        name = f"{one.release}{_MARKS[one.standing]} in {one.environment}"
        output.say(f"{one.outcome.upper():<10}  {name}", fg=_COLORS[one.outcome])
        if lines := [f"  {plain(line)}" for line in _details(one)]:
            output.say("\n".join(lines))
    for gap in result.unchecked:
        output.say(plain(f"Not checked: {gap}."), fg="yellow")
    output.say("\n".join(map(plain, (result.headline(), *result.searched))))
    if any(one.unchecked for one in result.releases):
        output.say(
            "For what was not checked, give that ecosystem's records, or scan the files of "
            "`shipseal show RELEASE --sbom-out FOLDER` and give the report with --evidence."
        )
    if any(hit.status == "unjudged" for one in result.releases for hit in one.vulnerabilities):
        output.say("To have the unjudged hits pass or fail, add [vulnerabilities] to the policy.")
    if result.signer_down:
        output.say(
            "The signer is down, so this was not recorded and nobody was notified. Run it again "
            "when the signer is back.",
            fg="yellow",
        )
    elif not all(one.recorded for one in result.releases):
        output.say("This was not recorded. To record it, run it as an admin, without --dry-run.")


def _details(one: "RecheckedRelease") -> Iterator[str]:
    yield from _capped([f"{hit.status:<9} {_described(hit)}" for hit in one.vulnerabilities])
    for breach in one.rules:
        yield f"fails     the rule {breach.rule}: {breach.message}"
        yield from _capped([f"          {text}" for text in breach.items.values()])
        for lapse in sorted(set(breach.lapsed.values())):
            yield f"          The waiver for {lapse.id} expired on {lapse.expires} ({lapse.owner})."
    yield from _capped([f"unchecked {gap}" for gap in one.unchecked])
    yield from _capped([f"earlier   {hit.describe()}, is still open" for hit in one.earlier])
    if one.by_sealed_policy:
        yield "No policy is set for it, so it was judged by the one in its seal."


def _described(hit: "Hit") -> str:
    return "; ".join(filter(None, (hit.describe(), hit.note)))


def _capped(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST
    return (
        [*lines[:_MOST], f"          and {rest:,} more, which --json lists"] if rest > 1 else lines
    )
