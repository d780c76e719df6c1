"""The CPU that the reviewer and the tools spend on one small review, beside an earlier commit's."""

import base64
import io
import os
import subprocess
import tarfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import anyio
import httpx2
import msgspec

from bench.bare import Bare, bare
from bench.clients import SmallRelease
from bench.homes import Home, new_home
from bench.setting import Setting
from bench.table import Row
from bench.timing import WrongResultError
from shipseal.canonical import canonical, sha256
from shipseal.client.connection import open_connection
from shipseal.client.credentials import KeyCredential
from shipseal.files import home as home_folder
from shipseal.messages.skills import MANIFEST_TYPE, SEAL, RecordRequest, ReviewRequest
from shipseal.settings import Settings

EARLIER = "69e45c9"
_MOST = 0.5
#: Reviews in one round. The two commits take turns, so that both meet the same noise.
_ROUND = 20
_VERSION = {"A2A-Version": "1.0"}


def rows(setting: Setting) -> Iterator[Row]:
    work, beside = "CPU of a small served review, reviewer and tools", f"commit {EARLIER}"
    source = _source_of(EARLIER, setting.folder / EARLIER)
    if source is None:
        yield Row(work, "", beside, "not in this clone", "not measured", f"{_MOST:g}")
        return
    release = SmallRelease(setting.folder / "served-release")
    earlier = new_home(setting.folder / "served-earlier", env={"PYTHONPATH": str(source)})
    with (
        new_home(setting.folder / "served").served() as today,
        earlier.served() as then,
        bare("mcp") as tools,
        bare("a2a", f"{tools.url}/mcp") as agent,
    ):
        count = setting.size(_ROUND)
        rounds = [
            [
                *(anyio.run(_round, home, release, series, count) for home in (today, then)),
                _bare_round(agent, tools, count),
            ]
            for series in range(1 + setting.runs)
        ]
    # The first round warms both up.
    ours, theirs, floor = (sum(each) / setting.runs for each in zip(*rounds[1:], strict=True))
    ratio = ours / theirs
    costs = f"{ours * 1000:.1f} ms", beside, f"{theirs * 1000:.1f} ms"
    yield Row(work, *costs, f"{ratio:.2f}", f"{_MOST:g}", ratio <= _MOST)
    echo = "CPU of an echo through A2A, ADK and MCP, with no shipseal"
    yield Row(echo, f"{floor * 1000:.1f} ms", *costs[1:], f"{floor / theirs:.2f}")


def _source_of(commit: str, folder: Path) -> Path | None:
    archive = subprocess.run(
        ["git", "archive", commit, "src"], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


async def _round(home: Home, release: SmallRelease, series: int, count: int) -> float:
    """Record `count` releases, review each as a new client would, and give the CPU of a review."""
    key = KeyCredential(
        home_folder.read_key(home_folder.Home(home.path, Settings.read()).owner_key)
    )
    async with open_connection(
        "reviewer", home.services["reviewer"]["url"], key, settings=Settings()
    ) as reviewer:
        http = reviewer.channel(repeatable=False).client

        async def send(request: RecordRequest | ReviewRequest, *files: dict) -> dict:
            call = _call({"data": msgspec.to_builtins(request)}, *files)
            reply = await http.post(f"{reviewer.url}/", json=call, headers=_VERSION)
            return reply.json()["result"]["task"]

        names = [{"service": "shop", "version": f"{series}.{n}"} for n in range(count)]
        for name in names:
            manifest = canonical(msgspec.structs.replace(release.manifest, **name))
            reports = [_file(data, filename=file) for file, data in release.reports(**name)]
            request = RecordRequest(**name, manifest_sha256=sha256(manifest))
            await send(request, _file(manifest, mediaType=MANIFEST_TYPE), *reports)
        services = [each["pid"] for each in home.services.values()]
        began = _cpu_seconds(*services)
        for name in names:
            (await http.get(f"{reviewer.url}/.well-known/agent-card.json")).raise_for_status()
            task = await send(ReviewRequest(**name, idempotency_key=uuid.uuid4().hex))
            if SEAL not in (each["name"] for each in task.get("artifacts", ())):
                raise WrongResultError(f"{name} was not sealed: {task['status']}")
        return (_cpu_seconds(*services) - began) / count


def _bare_round(agent: Bare, tools: Bare, count: int) -> float:
    """Give the CPU of the same exchanges where they carry only an echo."""
    began = _cpu_seconds(agent.pid, tools.pid)
    with httpx2.Client(base_url=agent.url, headers=_VERSION, trust_env=False) as http:
        for _ in range(count):
            http.get("/.well-known/agent-card.json").raise_for_status()
            reply = http.post("/", json=_call({"text": "echo"})).json()
            if reply["result"]["message"]["parts"] != [{"text": "echo"}]:
                raise WrongResultError(f"the echo was {reply}")
    return (_cpu_seconds(agent.pid, tools.pid) - began) / count


def _call(*parts: dict) -> dict:
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts}
    return {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}


def _file(data: bytes, **fields: str) -> dict:
    return {"raw": base64.b64encode(data).decode(), **fields}


def _cpu_seconds(*pids: int) -> float:
    """Add up the CPU of these processes and all their children, the sandbox's included."""
    waiting, ticks = list(pids), 0
    while waiting:
        process = Path(f"/proc/{waiting.pop()}")
        # A child that has ended meanwhile is counted with its parent, the next time.
        with suppress(FileNotFoundError, ProcessLookupError):
            ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
            for children in process.glob("task/*/children"):
                waiting += children.read_text().split()
    return ticks / os.sysconf("SC_CLK_TCK")
