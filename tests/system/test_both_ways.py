"""A review in process and one over the protocols: what each imports, parses and seals."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from shipseal.client.gate import Patience
from shipseal.files.home import Home
from shipseal.gate.reviews import queries
from shipseal.messages.skills import ReviewRequest
from shipseal.readers import evidence
from shipseal.settings import Settings
from shipseal.workflows.build import Files, read_build
from shipseal.workflows.session import Target, run
from tests.support import cli
from tests.support.builds import APPROVAL_POLICY, POLICY, write_build

NOT_NEEDED = {
    *("a2a", "google", "mcp", "pydantic"),
    *("starlette", "uvicorn", "jinja2", "httpx2", "tenacity"),
    *("alembic", "procrastinate", "psycopg", "structlog", "prometheus_client"),
}
_LISTING = """
import json, sys
from shipseal.cli.main import run
code = run(sys.argv[1:])
print(json.dumps([code, sorted(sys.modules)]))
"""


@pytest.fixture
def build(tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    assert cli.run("policy", "set", "policy.toml", cwd=tmp_path).code == 0
    return write_build(tmp_path / "build")


@pytest.mark.parametrize("command", ["record", "review"])
def test_an_embedded_command_imports_no_sdk_server_or_http_client(tmp_path, build, command):
    words = [sys.executable, "-c", _LISTING, command, "shop@1.0", *map(str, build.flags)]
    done = subprocess.run(words, cwd=tmp_path, env=os.environ, capture_output=True, check=True)
    code, modules = json.loads(done.stdout.splitlines()[-1])
    assert code == 0
    assert not NOT_NEEDED & {name.partition(".")[0] for name in modules}
    assert not [name for name in modules if name.startswith("shipseal.agents")]


def test_an_embedded_review_parses_each_report_once(tmp_path, build, monkeypatch):
    parsed, read_report = [], evidence.read_report
    monkeypatch.setattr(
        evidence, "read_report", lambda name, data: parsed.append(name) or read_report(name, data)
    )
    result = cli.run("review", "shop@1.0", *build.flags, "--json", cwd=tmp_path)
    assert parsed
    assert sorted(parsed) == [report["name"] for report in result.json["reports"]]


def test_both_ways_give_the_same_seal_members(tmp_path, build, monkeypatch):
    first, second = (
        Home(tmp_path / "first", Settings.read()),
        Home(tmp_path / "second", Settings.read()),
    )
    policy = ("policy", "set", "policy.toml")
    assert cli.run(*policy, cwd=tmp_path, env={"SHIPSEAL_HOME": first.path}).code == 0
    shutil.copytree(first.path, second.path)
    given = dict(zip(build.flags[::2], ([each] for each in build.flags[1::2]), strict=True))
    files = Files(
        inventories=given["--inventory"], evidence=given["--evidence"], artifacts=[build.dist]
    )

    def members(home, **way):
        async def job(session):
            assert (session.reviewer is not None) == ("agents" in way)
            await session.client.record(read_build(session.target, "shop", "1.0", files))
            request = ReviewRequest(service="shop", version="1.0")
            return await session.client.review(request, None, Patience(60))

        (home.path / "out.seal").write_bytes(run(Target(home=home), job, **way).seal)
        with zipfile.ZipFile(home.path / "out.seal") as seal:
            return {name: seal.read(name) for name in seal.namelist()}

    direct, over_protocols = members(first, reviews=True), members(second, agents=True)
    assert direct.keys() == over_protocols.keys() >= {"manifest.json", "facts.json", "verdict.json"}
    # These hold the times, the random ids and the signatures over them.
    differing = {name for name in direct if direct[name] != over_protocols[name]}
    assert differing <= {"attestation.sigstore.json", "proof.json", "provenance.json"}


def test_approve_fetches_its_review_once(embedded, monkeypatch):
    service, person = embedded.service(APPROVAL_POLICY), embedded.identity("person", "approve")
    embedded.run("review", f"{service}@1.0", *embedded.build().flags)
    views, view = [], queries.view
    monkeypatch.setattr(
        queries, "view", lambda db, review: views.append(review.state) or view(db, review)
    )
    assert embedded.run("approve", f"{service}@1.0", who=person, stdin="y\n").code == 0
    assert views == ["needs_approval", "sealed"]
