"""Small reviews per second with fifty clients at once, on SQLite and on PostgreSQL."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path
from shutil import which

import anyio

from bench.clients import SmallRelease
from bench.homes import new_home
from bench.setting import Setting
from bench.table import Row
from bench.timing import Cost, WrongResultError, middle
from shipseal.workflows.session import Session, Target, open_session

CLIENTS = 50
_AIM = 30
_REVIEW = "review a recorded release"
_WORK = (_REVIEW, "build the manifest, record and review")


def rows(setting: Setting) -> Iterator[Row]:
    release = SmallRelease(setting.folder / "load-release")
    with new_home(setting.folder / "load").served() as home:
        # A command runs without the collector, and these clients stand for fifty commands.
        gc.freeze()
        measured = anyio.run(_measure, home.target(), release, 2 * setting.runs, _WORK)
        home.ask("log", "verify")
    if '"attempt failed"' in (home.path / "logs" / "reviewer.log").read_text():
        raise WrongResultError("under load, the reviewer had to try a review again")
    for work, (rate, ours, cores) in zip(_WORK, measured, strict=True):
        result = f"{rate:.1f} a second"
        beside = "the clients themselves", f"{cores:.2f} cores"
        yield Row(f"{CLIENTS} clients: {work}", ours, *beside, result, str(_AIM), rate >= _AIM)
    yield replicas_row(setting, release)


def replicas_row(setting: Setting, release: SmallRelease) -> Row:
    """Compare two reviewers on one PostgreSQL with one reviewer on it."""
    work, beside = f"{CLIENTS} clients: two reviewers on PostgreSQL", "one reviewer"
    installed = which("initdb") or any(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (installed and find_spec("pytest")):
        return Row(work, "", beside, "not installed", "not measured")
    from tests.support import cluster, postgres

    rates = []
    with postgres.running() as server:
        for replicas in (1, 2):
            folder = setting.folder / f"replicas{replicas}"
            folder.mkdir()
            with cluster.running(folder, server.new_database(), replicas=replicas) as gate:
                (folder / "gate.toml").write_text("[tests]\n")
                gate.ok("policy", "set", folder / "gate.toml")
                home = gate.gate.keyring.home
                target = Target(gate.reviewer, gate.tools, gate.trust_file(), home=home)
                [(rate, _, _)] = anyio.run(_measure, target, release, setting.runs, [_REVIEW])
                gate.ok("log", "verify")
            rates.append(rate)
    one, two = rates
    return Row(work, f"{two:.1f} a second", beside, f"{one:.1f} a second", f"{two / one:.2f}")


async def _measure(
    target: Target, release: SmallRelease, each: int, works: Sequence[str]
) -> list[tuple[float, str, float]]:
    """For each work, give the reviews a second, what clients saw, and the cores that they used."""

    async def storm(series: int, count: int, **steps: bool) -> list[Cost]:
        waits = []

        async def client(service: str, session: Session) -> None:
            for number in range(count):
                began = time.perf_counter()
                await release.send(session, trust, service, f"{series}.{number}", **steps)
                waits.append(Cost(time.perf_counter() - began))

        async with anyio.create_task_group() as tasks:
            for number, session in enumerate(sessions):
                tasks.start_soon(client, f"service{number}", session)
        return waits

    async def timed(series: int, **steps: bool) -> tuple[float, str, float]:
        began, cpu = time.perf_counter(), time.process_time()
        waits = await storm(series, each, **steps)
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
        seen = f"{len(waits)} seals, no error; a client waits {middle(waits)}"
        return len(waits) / seconds, seen, cpu / seconds

    async with AsyncExitStack() as stack:
        opened = (open_session(target, agents=True) for _ in range(CLIENTS))
        sessions = [await stack.enter_async_context(session) for session in opened]
        trust = await sessions[0].trust()
        await storm(0, 1)
        await storm(1, each, review=False)
        return [await timed(n, record=work != _REVIEW) for n, work in enumerate(works, 1)]
