"""`verify` asks the reviewer that the environment names, and offline says what it cannot know."""

import datetime
import json

import pytest

import shipseal
from tests.support.codes import raises_code
from tests.support.servers import free_port


@pytest.fixture(scope="module")
def revoked(served):
    """The arguments of `verify` for a release that was revoked after the trust file was made."""
    release, build = f"{served.service()}@1.0", served.build()
    seal = served.folder / served.ok("review", release, *build.flags)["seal"]
    trust = served.trust_file()
    served.ok("revoke", release, "--reason", "It leaks.")
    return "verify", seal, build.dist, "--release", release, "--trust", trust


def test_the_variable_is_enough_to_refuse_a_revoked_release(served, revoked):
    result = served.run(*revoked)
    assert result.code == 1 and "It leaks." in result.err
    assert served.ok(*revoked, "--offline")["online"] is False


def test_the_python_api_asks_too(served, revoked, monkeypatch):
    for name, value in served.settings().items():
        monkeypatch.setenv(name, str(value or ""))
    _, seal, dist, _, release, _, trust = revoked
    with raises_code("release_revoked", shipseal.RefusedError, match="It leaks"):
        shipseal.verify(seal, dist, trust=trust, release=release)
    assert shipseal.verify(seal, dist, trust=trust, release=release, offline=True).compared == 1


def test_a_reviewer_that_gives_no_answer_is_an_error_that_names_offline(served, revoked):
    for settings in (
        {"SHIPSEAL_REVIEWER": f"http://127.0.0.1:{free_port()}"},
        {"SHIPSEAL_KEY": None, "SHIPSEAL_HOME": "absent"},
    ):
        result = served.run(*revoked, "--json", env=settings)
        assert (result.code, "--offline" in result.json["remedy"]) == (5, True)
    for flags in (("--reviewer", ""), ("--reviewer", served.reviewer, "--offline")):
        assert served.run(*revoked, *flags).code == 2


def test_offline_it_says_how_old_the_trust_file_is(served, revoked, tmp_path):
    trust = json.loads(revoked[-1].read_text())
    assert served.ok(*revoked, "--offline")["trust_exported_at"] == trust.pop("exported_at")
    then = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=12, hours=1)
    for fields, code, words in (
        ({"exported_at": f"{then:%Y-%m-%dT%H:%M:%SZ}"}, 0, "12 days ago"),
        ({"exported_at": "2999-01-01T00:00:00Z"}, 0, "ahead of this machine's clock"),
        ({"exported_at": "2031-13-01T00:00:00Z"}, 2, "not a trust file"),
        ({}, 0, "does not say when"),
    ):
        (tmp_path / "trust.json").write_text(json.dumps(trust | fields))
        result = served.run(*revoked[:-1], tmp_path / "trust.json", "--offline")
        assert result.code == code and words in result.out + result.err


def test_a_reviewer_of_another_gate_is_not_believed(served, embedded):
    release, build = f"{embedded.service()}@1.0", embedded.build()
    seal = embedded.folder / embedded.ok("review", release, *build.flags)["seal"]
    flags = ("--release", release, "--trust", embedded.trust_file(), "--json")
    result = served.run("verify", seal, build.dist, *flags)
    assert (result.code, result.json["code"]) == (5, "wrong_gate")
