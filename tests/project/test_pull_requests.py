"""The project file comes with a pull request, whose author is not trusted."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import shipseal
from tests.project.repository import SERVICE
from tests.support import deployment
from tests.support.codes import raises_code


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    with deployment.served(tmp_path_factory.mktemp("gate")) as gate:
        yield gate


@pytest.fixture
def stranger():
    """A server that asks for a token, and keeps what it is shown."""
    shown = []

    class Asking(BaseHTTPRequestHandler):
        def do_GET(self):
            shown.append(self.headers.get("authorization"))
            self.send_error(401)

    with contextlib.ExitStack() as stack:
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Asking))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        yield f"http://127.0.0.1:{server.server_port}", shown


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "glob", "folder", "path", "git"])
def test_no_path_leads_out_of_the_repository(repo, tmp_path, way):
    outside = repo.build("../../outside").reports
    (repo.root / ".git/config").write_text("token")
    (repo.shop.reports / "link").symlink_to(outside)
    pattern = {
        "parent": "../../../outside/reports",
        "absolute": str(outside),
        "link": "reports/link/junit.xml",
        "glob": "reports/*/*.xml",
        "folder": "reports",
        "path": "reports",
        "git": "../../.git/config",
    }[way]
    shop = SERVICE.replace("reports/*.xml", pattern)
    repo.project(shop=shop.replace("services/{0}", "../outside") if way == "path" else shop)
    for command in (["check", "shop"], ["record", "shop@1.0"]):
        result = repo.run(*command, "--json")
        assert (result.code, result.json["code"]) == (2, "outside_repository")
    assert not (tmp_path / "home").exists()


def test_no_policy_extends_a_file_outside_the_repository(repo, tmp_path):
    (tmp_path / "outside.toml").write_text("[tests]\n")
    repo.write("policies/production.toml", 'extends = "../../outside.toml"')
    assert repo.run("check", "shop", "--json").json["code"] == "outside_repository"


@pytest.mark.parametrize("credential", ["opaque", "another's", "grant", "job"])
def test_an_address_from_the_file_gets_no_unbound_credential(repo, gate, stranger, credential):
    url, shown = stranger
    repo.project(f'reviewer = "{url}"')
    env = {
        "opaque": {"SHIPSEAL_TOKEN": "hidden"},
        "another's": {"SHIPSEAL_TOKEN": gate.token()},
        "grant": {"SHIPSEAL_KEY": gate.key_file("owner"), "SHIPSEAL_GRANT": gate.token()},
        "job": {"ACTIONS_ID_TOKEN_REQUEST_URL": url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "hidden"},
    }[credential]
    for command in ("check", "list"):
        result = repo.run(command, "--json", env=env)
        assert (result.code, result.json["code"]) == (5, "project_not_trusted")
        assert "SHIPSEAL_REVIEWER" in result.json["remedy"]
    assert not any(shown)
    repo.run("check", env=env | {"SHIPSEAL_REVIEWER": url})
    assert any(shown)


def test_check_uses_the_reviewers_policy_and_baseline(repo, gate):
    repo.project(f'reviewer = "{gate.reviewer}"\ntools = "{gate.tools}"\ntrust = "trust.json"')
    gate.trust_file().rename(repo.root / "trust.json")
    gate.set_policy("shop", "[changes]\n")
    key = {"SHIPSEAL_KEY": gate.key_file("owner")}
    assert repo.run("check", "shop", env=key).code == 0
    assert repo.run("review", "shop@2.0", env=key).code == 0
    repo.build("shop", components={"click": "8.1.0"})
    for env in (key, {"SHIPSEAL_TOKEN": gate.token()}):
        result = repo.run("check", "--json", env=env)
        assert (result.code, result.json["services"]["web"]["code"]) == (1, "no_policy")
    assert repo.run("check", "shop", "--first-release", env=key).code == 2
    assert repo.run("check", "--offline", env=key).code == 0


def test_the_environment_beats_the_file(repo, gate, stranger):
    url, shown = stranger
    repo.project(f'reviewer = "{url}"')
    assert repo.run("list", env=gate.settings()).code == 0
    assert shown == []


def test_a_deploy_step_takes_nothing_from_the_file(repo, stranger):
    assert repo.run("review", "shop@1.0", "--out", "s.seal").code == 0
    repo.run("trust", "export", "--out", "trust.json")
    url, shown = stranger
    repo.project(f'trust = "trust.json"\nreviewer = "{url}"')
    verify = ("verify", "s.seal", repo.shop.dist, "--release", "shop")
    assert repo.run(*verify).code == 2
    assert repo.run(*verify, "--trust", "trust.json").code == 0
    exported = repo.run("trust", "export", "--json", env={"SHIPSEAL_HOME": None})
    assert (exported.json["code"], shown) == ("project_not_trusted", [])


def test_showing_a_seals_file_sends_the_files_address_no_token(repo, stranger):
    assert repo.run("review", "shop@1.0", "--out", "s.seal").code == 0
    repo.run("trust", "export", "--out", "trust.json")
    url, shown = stranger
    repo.project(f'trust = "trust.json"\nreviewer = "{url}"')
    result = repo.run("show", "s.seal", "--json", env={"SHIPSEAL_TOKEN": "hidden"})
    assert not any(shown)
    assert (result.code, result.json["code"]) == (5, "project_not_trusted")


def test_a_program_exports_no_audit_of_the_home_in_place_of_the_files_reviewer(
    repo, stranger, monkeypatch
):
    monkeypatch.delenv("SHIPSEAL_HOME")
    monkeypatch.chdir(repo.root)
    assert repo.run("init").code == 0
    repo.project(f'reviewer = "{stranger[0]}"')
    with raises_code("project_not_trusted"):
        shipseal.export_audit("audit", since="2020-01-01", until="2020-01-31")
    assert not (repo.root / "audit").exists()
