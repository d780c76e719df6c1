"""Jobs that each start with an empty home, a key and the last seal."""

import itertools
import json
import re
import zipfile

import pytest

from tests.support import cli
from tests.support.builds import APPROVAL_POLICY, write_build
from tests.support.codes import failure_of

NO_DOWNGRADES = "[tests]\n[changes]\nallow_downgrades = false\n"


class Jobs:
    def __init__(self, folder):
        self.folder, self.trust, self.numbers = folder, folder / "trust.json", itertools.count()
        self.key = self.new_key(self.trust)

    def new_key(self, trust):
        key = self.folder / f"key{next(self.numbers)}.pem"
        assert cli.run("key", "generate", "--out", key, "--trust-out", trust).code == 0
        return key.read_text()

    def review(self, release, *flags, click="8.2", policy=NO_DOWNGRADES, **settings):
        self.work = self.folder / f"job{next(self.numbers)}"
        self.build = write_build(self.work, components={"click": click})
        (self.work / "policy.toml").write_text(policy)
        self.seal = self.work / "out.seal"
        env = {
            "SHIPSEAL_HOME": None,
            "SHIPSEAL_SIGNING_KEY": self.key,
            "SHIPSEAL_TRUST": self.trust,
        }
        flags = (*self.build.flags, "--policy", "policy.toml", "--out", self.seal, "--json", *flags)
        result = cli.run("review", release, *flags, cwd=self.work, env=env | settings)
        assert self.seal.exists() == (result.code == 0)
        return result

    def sealed(self, *args, **options):
        first = () if "--previous" in args else ("--first-release",)
        result = self.review(*args, *first, **options)
        assert result.code == 0, result.err + result.out
        return self.seal

    def verify(self, seal):
        flags = ("--trust", self.trust, "--release", "shop", "--replay")
        return cli.run("verify", seal, self.build.dist, *flags).code


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)


def test_the_key_is_never_written_down(jobs):
    assert jobs.verify(jobs.sealed("shop@1.0")) == 0
    secret = jobs.key.splitlines()[1].encode()
    assert not any(secret in file.read_bytes() for file in jobs.work.rglob("*") if file.is_file())


def test_a_job_with_no_history_must_be_told_that_the_release_is_the_first(jobs):
    forgotten = jobs.review("shop@1.1")
    assert (forgotten.code, "--first-release" in forgotten.json["rules"][1]["remedy"]) == (3, True)
    both = jobs.review("shop@1.1", "--first-release", "--previous", jobs.sealed("shop@1.0"))
    assert failure_of(both) == (2, "invalid")
    assert re.search(r"first release.* shop@1\.0", both.json["error"])


def test_a_forged_previous_seal_is_refused(jobs, tmp_path):
    genuine, edited = jobs.sealed("shop@1.0", click="9.0"), tmp_path / "edited.seal"
    with zipfile.ZipFile(genuine) as source, zipfile.ZipFile(edited, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            copy.writestr(name, data.replace(b"9.0", b"7.0") if name == "manifest.json" else data)
    stranger = {
        "SHIPSEAL_SIGNING_KEY": jobs.new_key(tmp_path / "other.json"),
        "SHIPSEAL_TRUST": None,
    }
    foreign = jobs.sealed("shop@1.0", click="7.0", **stranger)

    for seal, trust, code in (
        (edited, jobs.trust, "seal_damaged"),
        (foreign, jobs.trust, "key_untrusted"),
        (foreign, None, "key_untrusted"),
        (jobs.sealed("other@1.0", click="7.0"), jobs.trust, "wrong_release"),
    ):
        result = jobs.review("shop@1.1", "--previous", seal, SHIPSEAL_TRUST=trust)
        assert failure_of(result) == (1, code), result.err
    assert "service 'other'" in result.json["error"]


def test_a_seal_of_another_environment_does_not_stand_in_for_the_baseline(jobs):
    staging = jobs.sealed("shop@1.0", "--env", "staging", click="9.0")
    result = jobs.review("shop@1.1", "--previous", staging)
    assert failure_of(result) == (2, "invalid")
    assert re.search("staging.* baseline", result.json["error"])


def test_promotion_and_baseline_each_come_from_a_seal(jobs):
    last = jobs.sealed("shop@1.0", click="8.0")
    staging = jobs.sealed("shop@1.1", "--env", "staging")
    policy = f'{NO_DOWNGRADES}[promotion]\nfrom = "staging"\n'
    assert jobs.review("shop@1.1", "--previous", last, policy=policy).code == 1
    both = jobs.review("shop@1.1", "--previous", staging, "--previous", last, policy=policy)
    assert (both.code, both.json["baseline"]) == (0, "1.0")


def test_a_version_that_the_previous_seal_fixes_stays_fixed(jobs):
    first = jobs.sealed("shop@1.0")
    again = jobs.sealed("shop@1.0", "--previous", first, "--first-release")
    assert again.read_bytes() == first.read_bytes()
    assert jobs.review("shop@1.0", "--previous", first, click="8.3").code == 1


def test_key_succession(jobs):
    old_key, old_seal = jobs.key, jobs.sealed("shop@1.0")
    jobs.key = jobs.new_key(jobs.trust)
    new_seal = jobs.sealed("shop@1.1", "--previous", old_seal)
    assert (jobs.verify(old_seal), jobs.verify(new_seal)) == (0, 0)
    for key, why in ((old_key, "current key"), ("", "not set")):
        result = jobs.review("shop@1.2", SHIPSEAL_SIGNING_KEY=key)
        assert (failure_of(result), why in result.json["error"]) == ((2, "invalid"), True)

    trust = json.loads(jobs.trust.read_text())
    trust["keys"][0]["revoked"] = True
    jobs.trust.write_text(json.dumps(trust))
    assert (jobs.verify(old_seal), jobs.verify(new_seal)) == (1, 0)
    assert jobs.review("shop@1.2", "--previous", old_seal).code == 1


def test_a_policy_that_needs_a_person_seals_nothing(jobs):
    assert jobs.review("shop@1.0", policy=APPROVAL_POLICY).code == 4


def test_options_for_files_are_not_dropped_where_there_are_none():
    result = cli.run("review", "shop@1.0", "--omit-dev", "--json")
    assert (failure_of(result), "--omit-dev" in result.json["error"]) == ((2, "invalid"), True)
