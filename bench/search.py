"""`find` with 100,000 sealed releases, beside the same with 1,000."""

import contextlib
import json
import shutil
import time
from collections.abc import Iterator

import anyio
from sqlalchemy import Connection, func, insert, literal, select

from bench.homes import Home, new_home
from bench.setting import Setting
from bench.table import Row, compared
from bench.timing import Cost, WrongResultError, middle
from shipseal.canonical import sha256
from shipseal.files import home as home_folder
from shipseal.gate.admin.setup import open_gate
from shipseal.messages.search import Sightings
from shipseal.settings import Settings
from shipseal.store import tables
from shipseal.workflows.session import Session, open_session

_MOST = 1.5
_COPIED, _FEW, _HITS = "shop", 1_000, 2
#: Each is found in the releases of one service alone, though every release has some `router`.
QUERIES = {
    "a package's version": "router@0.9.0",
    "a range": "router<1.0.0",
    "an advisory": "CVE-2099-0001",
    "a digest": sha256(b"rare"),
}


def rows(setting: Setting) -> Iterator[Row]:
    few = new_home(setting.folder / "few-releases", '[vulnerabilities]\nfail_on = "critical"\n')
    seal_originals(few, max(setting.size(10), 1))
    many = Home(shutil.copytree(few.folder, setting.folder / "many-releases"))
    sizes = []
    for home, total in ((many, setting.size(100 * _FEW)), (few, setting.size(_FEW))):
        database = open_gate(home_folder.Home(home.path, Settings.read()), None).database
        with contextlib.closing(database), database.write() as db:
            sizes.append(multiply(db, total))
    with many.served() as first, few.served() as second:
        costs = anyio.run(_race, (first, second), sizes, 10 * setting.runs)
    for what, (large, small) in costs.items():
        work = f"a `find` request for {what}, {sizes[0]:,} sealed releases, served"
        yield compared(work, large, f"with {sizes[1]:,}", small, _MOST)


def seal_originals(home: Home, count: int) -> None:
    """Seal the releases that are to be found, and `count` of another service to make copies of."""
    releases = [(f"rare@{n}", "0.9.0", "CVE-2099-0001", "rare") for n in range(_HITS)]
    releases += [(f"{_COPIED}@{n}", f"1.{n}.0", "CVE-2099-0002", str(n)) for n in range(count)]
    for release, version, advisory, content in releases:
        router = {"name": "router", "version": version, "purl": f"pkg:npm/router@{version}"}
        match = {"vulnerability": {"id": advisory, "severity": "Low"}, "artifact": router}
        files = {
            "bom.json": json.dumps({"bomFormat": "CycloneDX", "components": [router]}),
            "scan.json": json.dumps({"matches": [match], "descriptor": {"name": "grype"}}),
            "app.tar": content,
        }
        for name, text in files.items():
            (home.folder / name).write_text(text)
        options = "--inventory", "bom.json", "--evidence", "scan.json", "--artifact", "app.tar"
        home.ask("review", release, *options)


def multiply(db: Connection, total: int) -> int:
    """Copy one service's seals and their index, 100 releases to a service. Returns the total."""
    seals, entries, sources = tables.seals, tables.search_entries, tables.search_sources

    def copy(table, *where, **changed) -> None:
        names = [column.name for column in table.c if column.name != "id"]
        original = select(*(changed.get(name, table.c[name]) for name in names))
        original = original.where(table.c.tenant == "default", table.c.service == _COPIED)
        db.execute(insert(table).from_select(names, original.where(*where)))

    def count(*where) -> int:
        return db.scalar(select(func.count()).select_from(seals).where(*where))

    each = count(seals.c.service == _COPIED)
    rounds = max(min(100, total) // each, 1)
    for number in range(1, rounds):
        for table in (seals, sources):
            copy(table, table.c.version.not_like("%.%"), version=table.c.version + f".{number}")
    counts = tables.search_counts
    db.execute(counts.update().filter_by(service=_COPIED).values(releases=each * rounds))
    for number in range(round(total / (each * rounds)) - 1):
        for table in (seals, entries, sources, counts):
            copy(table, service=literal(f"{_COPIED}-{number}"))
    return count()


async def _race(homes: tuple[Home, Home], sizes: list[int], runs: int) -> dict[str, list[Cost]]:
    async def timed(session: Session, text: str, size: int) -> Cost:
        began = time.perf_counter()
        found = await session.api.get("find", Sightings, text=text)
        cost = Cost(time.perf_counter() - began)
        if (len(found.releases), found.found, found.searched) != (_HITS, _HITS, size):
            raise WrongResultError(f"{text} was found in {found.found} of {found.searched}")
        return cost

    async with open_session(homes[0].target()) as first, open_session(homes[1].target()) as second:
        costs = {}
        for what, text in QUERIES.items():
            both = list(zip((first, second), sizes, strict=True))
            rounds = [[await timed(each, text, size) for each, size in both] for _ in range(runs)]
            costs[what] = [middle(each) for each in zip(*rounds, strict=True)]
        return costs
