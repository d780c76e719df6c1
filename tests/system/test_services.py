"""`up`, `down` and `status`, with real processes."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from shipseal.files.home import Home
from shipseal.hosting import background
from shipseal.settings import Settings
from tests.support import cli
from tests.support.builds import write_build
from tests.support.codes import failure_of
from tests.support.servers import free_port, free_socket


@pytest.fixture
def ports():
    yield "--tools-port", free_port(), "--reviewer-port", free_port()
    cli.run("down")


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_up_serves_a_whole_release_and_down_stops_it(ports, tmp_path):
    tools, reviewer = cli.run("up", *ports, "--json").json["services"]
    assert (tools["ready"], reviewer["ready"]) == (True, True)
    assert "time limit" in tools["sandbox"]
    assert cli.run("status").code == 0
    assert "running already" in cli.run("up", *ports).err

    where = {"SHIPSEAL_TOOLS": tools["url"], "SHIPSEAL_REVIEWER": reviewer["url"]}
    (tmp_path / "policy.toml").write_text("[tests]\n")
    assert cli.run("policy", "set", "policy.toml", cwd=tmp_path, env=where).code == 0
    assert (
        cli.run("review", "shop@1.0", *write_build(tmp_path).flags, cwd=tmp_path, env=where).code
        == 0
    )

    Home(None, Settings.read()).services.write_text("[{")
    assert cli.run("status", "--json").json["services"][0]["running"]
    assert "running already" in cli.run("up", "--tools-port", free_port(), *ports[2:]).err
    assert cli.run("down", "--json").json == {"stopped": ["tools", "reviewer"]}
    assert not any(map(answers, ports[1::2]))
    assert cli.run("status").code == 5
    for service in (tools, reviewer):
        lines = Path(service["log"]).read_text().splitlines()
        assert {json.loads(line)["role"] for line in lines} == {service["role"]}


def test_up_refuses_a_busy_port_and_starts_nothing(ports):
    bound, url = free_socket()
    busy = url.rpartition(":")[2]
    with bound:
        result = cli.run("up", *ports[:2], "--reviewer-port", busy, "--json")
    assert failure_of(result) == (5, "unavailable")
    assert (f"port {busy} " in result.json["error"], answers(ports[1])) == (True, False)


def test_up_stops_one_service_when_the_other_fails_to_start(ports, monkeypatch):
    start, started = background.start_service, []

    def with_a_wrong_flag(home, role, url, extra):
        started.append(start(home, role, url, ("--wrong",) if role == "reviewer" else extra))
        return started[-1]

    monkeypatch.setattr(background, "start_service", with_a_wrong_flag)
    result = cli.run("up", *ports, "--json")
    assert failure_of(result) == (5, "unavailable")
    assert result.json["error"].startswith("the reviewer ")
    assert "--wrong" in Path(started[1].log).read_text()
    assert not any(
        background.is_running(Home(None, Settings.read()), service) for service in started
    )


def test_down_leaves_a_process_that_a_stale_record_names():
    cli.run("init")
    home = Home(None, Settings.read())
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        record = {"role": "tools", "url": "http://127.0.0.1:1/mcp", "log": os.devnull}
        home.services.write_text(json.dumps([record | {"pid": bystander.pid, "instance": "x"}]))
        home.logs.mkdir()
        (home.logs / "tools.pid").write_text(str(bystander.pid))
        assert cli.run("down", "--json").json == {"stopped": []}
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_down_and_status_make_no_home(tmp_path):
    assert (cli.run("down").code, cli.run("status").code) == (0, 5)
    assert not (tmp_path / "home").exists()
