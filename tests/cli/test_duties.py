"""Authors from git, and the commands that approve releases and change identities."""

import subprocess

from shipseal.client.commits import commit_authors
from shipseal.model.duties import Author
from tests.support.builds import APPROVAL_POLICY
from tests.support.codes import failure_of
from tests.support.programs import program


def commit(folder, author, message="Change it"):
    settings = ("-c", "user.name=Merger", "-c", "user.email=merger@example.org")
    for step in (("init",), ("commit", "--allow-empty", "--author", author, "-m", message)):
        subprocess.run(
            (program("git"), *settings, *step), cwd=folder, check=True, capture_output=True
        )
    return subprocess.check_output(("git", "rev-parse", "HEAD"), cwd=folder, text=True).strip()


def test_a_commit_gives_its_author_and_co_authors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert commit_authors("HEAD") == ()
    message = "Squash\n\nco-authored-by: Pair <pair@example.org>\r\n\n* Another change"
    first = commit(tmp_path, "Wríter <writer@example.org>", message)
    commit(tmp_path, "Later <later@example.org>")
    names = ("Pair <pair@example.org>", "Wríter <writer@example.org>")
    assert commit_authors(first) == tuple(Author(name, "commit") for name in names)
    assert commit_authors("0" * 40) == ()


def test_another_users_checkout_gives_its_author_and_starts_no_program(tmp_path, monkeypatch):
    commit(tmp_path, "Writer <writer@example.org>")
    with (tmp_path / ".git/config").open("a") as config:
        config.write(
            f"[core]\nfsmonitor = touch {tmp_path}/ran\nsshCommand = touch {tmp_path}/ran\n"
            '[mailmap]\nblob = ":.mailmap"\n'
            '[remote "origin"]\nurl = ssh://127.0.0.1/shop\npromisor = true\n'
        )
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert commit_authors("HEAD") == (Author("Writer <writer@example.org>", "commit"),)
    assert commit_authors("1" * 40) == ()
    assert not (tmp_path / "ran").exists()


def test_the_commits_author_is_refused_and_another_approves_several(embedded):
    services = [embedded.service(APPROVAL_POLICY) for _ in range(3)]
    writer, other = (embedded.identity("person", "approve") for _ in range(2))
    embedded.ok("identity", "add", writer, "--alias", "Writer@example.org", "--group", "dev")
    commit(embedded.folder, "A Writer <writer@example.org>")
    releases = [f"{service}@1.0" for service in services]
    for release in releases:
        asked = embedded.run("review", release, *embedded.build().flags)
        assert (asked.code, f"{writer} wrote the commit" in asked.out) == (4, True)
    refused = embedded.run("approve", releases[0], "--json", who=writer, stdin="y\n")
    assert (failure_of(refused), "commit" in refused.json["error"]) == ((5, "own_release"), True)

    result = embedded.run("approve", *releases, "--json", who=other, stdin="y\nn\ny\n")
    assert (result.code, list(result.json["not_approved"])) == (1, [releases[1]])
    states = [embedded.ok("show", release)["state"] for release in releases]
    assert states == ["sealed", "needs_approval", "sealed"]


def test_a_key_a_role_and_a_grant_are_each_removed_alone(embedded):
    name = embedded.identity("agent", "read", "review")
    grant = embedded.ok("grant", name)["grant"]
    assert embedded.ok("identity", "grant", "remove", grant) == {"delegate": name}
    assert embedded.run("list", who=name, env={"SHIPSEAL_GRANT": grant}).code == 5
    left = embedded.ok("identity", "remove", name, "--role", "review")
    assert [right["role"] for right in left["rights"]] == ["read"]

    key = embedded.ok("key", "generate", "--out", "next.pem", "--public-out", "next.pub")["id"]
    embedded.ok("identity", "add", name, "--public-key", "next.pub")
    assert key[:16] in embedded.run("identity", "list").out
    assert embedded.ok("identity", "key", "remove", name, key[:16])["keys"] == left["keys"]
    assert embedded.ok("log", "verify")["verified"]
