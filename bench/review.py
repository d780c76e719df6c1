"""A large `review` beside `check`, and a small one beside the import of the SDKs."""

import itertools
import json
import sys
from collections.abc import Iterator
from dataclasses import replace

from bench import bare_review, inputs
from bench.check import Offenders, check
from bench.homes import new_home
from bench.inputs import INVENTORY, POLICY
from bench.setting import Setting
from bench.table import Row, compared
from bench.timing import Command, race

#: What any agent on these SDKs needs. The packages' own top levels import next to nothing.
_SDKS = "import a2a.client, a2a.server.routes, google.adk.agents, google.adk.runners, mcp"


def rows(setting: Setting) -> Iterator[Row]:
    yield from _large(setting)
    yield from _small(setting)


def _large(setting: Setting) -> Iterator[Row]:
    release, named = setting.large_release(), Offenders()
    alone = check(release, named)
    alone.run()
    policy = (release / POLICY).read_text() + "\n[changes]\n"
    # Only a waiver that names the rule lifts a denial.
    policy += "".join(inputs.waiver(package, rule="components") for package in named.packages)
    home = new_home(setting.folder / "review", policy + "".join(map(inputs.waiver, named.packages)))
    upgraded = inputs.write_successor(release / INVENTORY, home.folder / "next.json")
    home.review("--inventory", release / INVENTORY).run()
    # Each is the lowest version after the first, so the first is the baseline of them all.
    home.versions = itertools.count(10_000, -1)

    def holds(answer: dict) -> bool:
        said = {rule["rule"]: rule["message"] for rule in answer["rules"]}
        return answer["outcome"] == "pass" and f" {upgraded:,} upgraded" in said["changes"]

    options = ("--inventory", "next.json", "--previous", release / INVENTORY, "--json")
    same_work = replace(
        home.command("check", "--policy", "gate.toml", *options),
        is_right=lambda out, _: holds(json.loads(out)),
    )
    with home.served() as served:
        review = served.review("--inventory", "next.json", holds=holds)
        ours, with_baseline, without = race(setting.runs, review, same_work, alone)
    size = "the release given" if setting.given else f"{setting.size(100_000):,} components"
    work = f"`review` of {size} against a baseline"
    yield compared(f"{work}, served", ours, "`check --previous`", with_baseline, 5)
    yield compared(f"{work}, served", ours, "`check` with no baseline", without)
    review = home.review("--inventory", "next.json", holds=holds)
    bare = Command([sys.executable, bare_review.__file__, "next.json", "."], cwd=home.folder)
    embedded, floor, with_baseline = race(setting.runs, review, bare, same_work)
    yield compared(f"{work}, embedded", embedded, "`check --previous`", with_baseline, 2.5)
    only = "only listing, storing, zipping and unzipping the same"
    yield compared(only, floor, "`check --previous`", with_baseline)


def _small(setting: Setting) -> Iterator[Row]:
    home = new_home(setting.folder / "cold")
    review = home.review(*inputs.write_small_release(home.folder / "release"))
    untended = f"import gc, os; gc.disable(); {_SDKS}; os._exit(0)"
    ours, plain, floor = race(
        setting.runs, review, *(Command([sys.executable, "-c", code]) for code in (_SDKS, untended))
    )
    work = "a small `review`, embedded, from cold"
    yield compared(work, ours, "importing the three SDKs", plain, 0.3)
    yield compared(work, ours, "the same with no garbage collection and no clean-up", floor)
