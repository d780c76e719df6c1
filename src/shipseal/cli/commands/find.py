"""`shipseal find`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options

if TYPE_CHECKING:
    from shipseal.messages.search import Sighting
    from shipseal.workflows.session import Session, Target

_MARKS = {"revoked": " (revoked)", "key_revoked": " (key revoked)"}


@click.command(
    epilog=options.example(
        "shipseal find log4j-core xz-utils@5.6.0",
        "shipseal find 'urllib3<2.0.7' --running --env production",
        "shipseal find CVE-2031-0001",
        "shipseal find sha256:9f2c41d7be0a",
    )
)
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@click.option("--running", is_flag=True, help="Only the releases that run now.")
@options.filter_options
@target_options
@options.json_option
def find(target: "Target", words: tuple[str, ...], running: bool, **scope: str) -> None:
    """List the sealed releases that hold a package, an advisory or a digest.

    A QUERY is a package with a version, a range or neither; an advisory's id; the SHA-256 of an
    image or a file; or a pasted text with several of these.
    """
    import msgspec

    from shipseal.messages.search import LARGEST_PAGE, Sightings

    text = "\n".join(words)
    if not text.strip():
        raise click.UsageError("there is nothing to look for")

    async def job(session: "Session") -> list[Sightings]:
        ask = partial(
            session.api.get,
            "find",
            Sightings,
            text=text,
            running=running,
            limit=LARGEST_PAGE,
            **scope,
        )
        pages = [await ask()]
        while pages[-1].next and pages[-1].releases:
            pages.append(await ask(cursor=pages[-1].next))
        return pages

    pages = call(target, job)
    releases = [release for page in pages for release in page.releases]
    whole = msgspec.structs.asdict(pages[0]) | {"releases": releases}
    output.result({name: value for name, value in whole.items() if name != "next"})
    if releases:
        output.table(("RELEASE", "ENVIRONMENT", "SEALED", "HAS"), _rows(releases))
    output.say("\n".join(pages[0].summary(**scope)))


def _rows(releases: "Sequence[Sighting]") -> Iterator[tuple[str, ...]]:
    for each in releases:
        name = f"{each.service}@{each.version}{_MARKS.get(each.standing or '', '')}"
        for what in each.described():
            yield name, each.environment, each.time, what
