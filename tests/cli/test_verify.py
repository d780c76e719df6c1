import os
import subprocess
import sys
from pathlib import Path

import pytest

from shipseal.files.artifacts import hash_artifacts, image_artifact
from tests.support.cli import run
from tests.support.sealing import Sealer, manifest_of
from tests.support.trees import read_tree, write_tree

FILES = {"app": b"program", "lib/a.so": b"aaaa", "lib/b.so": b"bbbb"}
IMAGE = f"registry.example.org/shop@sha256:{'a' * 64}"
SEALER = Sealer()
WANTED = ("--trust", "trust.json", "--release", "shop@1.4.0")


def seal(*more, **fields):
    manifest = manifest_of([*hash_artifacts(["dist"]), *more], **fields)
    # The verdict is on a rule that the policy lacks, so only a replay refuses it.
    Path("x.seal").write_bytes(SEALER.seal(manifest, policy=b"[approvals]\nwhen = ['waiver-used']"))


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tree(tmp_path / "dist", FILES)
    Path("trust.json").write_bytes(SEALER.trust().to_json())
    seal()


def verify(*args, code, seal_file="x.seal"):
    before = read_tree(Path())
    defaults = dict(zip(WANTED[::2], WANTED[1::2], strict=True))
    wanted = [f"{flag}={value}" for flag, value in defaults.items() if flag not in args]
    done = run("verify", seal_file, *wanted, "--json", *args)
    assert done.code == code, done.err
    assert read_tree(Path()) == before
    assert done.json["verified"] is (code == 0)
    assert ("error" in done.json) is (code != 0)
    return done.json


def differences(result):
    return result["changed"], result["missing"], result["extra"]


def test_the_sealed_files_verify_whatever_their_modes_and_times():
    Path("dist/app").chmod(0o700)
    os.utime("dist/app", (0, 0))
    result = verify("dist", code=0)
    assert differences(result) == ([], [], [])
    assert (result["compared"], result["version"]) == (3, "1.4.0")


def test_every_difference_is_named():
    write_tree(Path("dist"), {"app": b"prograM", "lib/a.so": b"", ".new\n\x1b[2J": b""})
    Path("dist/lib/b.so").unlink()
    expected = (["app", "lib/a.so"], ["lib/b.so"], [".new\n\x1b[2J"])
    assert differences(verify("dist", code=1)) == expected
    shown = run("verify", "x.seal", "dist", *WANTED)
    assert shown.out.splitlines() == [
        "changed  app",
        "changed  lib/a.so",
        "missing  lib/b.so",
        r"extra    .new\n\x1b[2J",
    ]
    assert "2 changed, 1 missing, 1 extra" in shown.err


def test_a_file_swapped_for_a_link_or_a_pipe_is_changed():
    Path("dist/app").rename("copy")
    Path("dist/app").symlink_to("../copy")
    Path("dist/lib/a.so").unlink()
    os.mkfifo("dist/lib/a.so")
    Path("dist/\udcff").touch()
    assert differences(verify("dist", code=1)) == (["app", "lib/a.so"], [], ["\\xff"])


def test_a_link_is_held_to_its_target():
    link = Path("dist/latest")
    link.symlink_to("app")
    seal()
    verify("dist", code=0)
    link.unlink()
    link.symlink_to("lib/a.so")
    assert verify("dist", code=1)["changed"] == ["latest"]
    link.unlink()
    link.touch()
    assert verify("dist", code=1)["changed"] == ["latest"]


def test_a_good_copy_does_not_cover_for_a_bad_one():
    write_tree(Path("other"), {"app": b"prograM"})
    for paths in (("dist", "other"), ("other", "dist")):
        assert verify(*paths, code=1)["changed"] == ["app"]


def test_partial_allows_missing_files_and_nothing_else():
    verify("dist/app", code=1)
    assert verify("dist/app", "--partial", code=0)["missing"] == ["lib/a.so", "lib/b.so"]
    assert verify("dist/app", "dist/lib", "--partial", code=1)["extra"] == ["a.so", "b.so"]


def test_comparing_nothing_fails_unless_that_was_asked_for():
    Path("empty").mkdir()
    for args in ((), ("--partial",), ("empty", "--partial")):
        refusal = verify(*args, code=1)
        assert (refusal["code"], "--seal-only" in refusal["remedy"]) == ("refused", True)
    assert verify("--seal-only", code=0)["compared"] == 0
    verify("--seal-only", "--env", "staging", code=1)
    verify("--seal-only", "dist", code=2)
    verify("--seal-only", "--image", IMAGE, code=2)
    Path("x.seal").write_bytes(SEALER.seal())
    verify("empty", code=1)


def test_a_sealed_image_must_be_given_too():
    seal(image_artifact(IMAGE))
    assert verify("dist", code=1)["missing"] == [IMAGE]
    verify("dist", "--image", IMAGE.replace("@", ":1.4@"), code=0)
    other = verify("dist", "--partial", "--offline", "--image", IMAGE[:-1] + "b", code=1)
    assert other["changed"] == ["registry.example.org/shop"]


def test_excluded_files_are_counted_and_sealed_ones_are_always_compared():
    seal(exclude=("*.so",))
    write_tree(Path("dist"), {"lib/new.so": b""})
    assert verify("dist", code=0)["ignored"] == 1
    assert "1 not checked (*.so" in run("verify", "x.seal", "dist", *WANTED).out
    verify("dist/lib/new.so", "--partial", code=1)
    write_tree(Path("dist"), {"lib/a.so": b"evil"})
    assert verify("dist", "--partial", code=1)["changed"] == ["lib/a.so"]


def test_the_seal_may_travel_in_the_folder_but_no_copy_of_it():
    data = Path("x.seal").rename("dist/x.seal").read_bytes()
    assert verify("dist", seal_file="dist/x.seal", code=0)["ignored"] == 1
    Path("dist/lib/x.seal").write_bytes(data)
    assert verify("dist", seal_file="dist/x.seal", code=1)["extra"] == ["lib/x.seal"]


def test_the_trust_file_may_not_come_from_the_folder():
    seal(exclude=("*.json",))
    Path("dist/lib/t.json").write_bytes(Path("trust.json").read_bytes())
    Path("dist/out.json").symlink_to("../trust.json")
    Path("in.json").symlink_to("dist/lib/t.json")
    for trust in ("dist/lib/t.json", "dist/out.json", "in.json"):
        assert "lies inside" in verify("dist", "--trust", trust, code=1)["error"]
    verify("dist", "--trust", "dist/../trust.json", code=0)


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (("--release", "cart"), 1),
        (("--release", "shop@1.4.1"), 1),
        (("--env", "staging"), 1),
        (("--replay",), 1),
        (("--release", "shop@"), 2),
        (("--trust", "x.seal"), 2),
        (("absent",), 2),
        (("",), 2),
    ],
)
def test_every_refusal_has_the_same_json(args, code):
    assert differences(verify("dist", *args, code=code)) == ([], [], [])


def test_it_takes_trust_from_the_environment_and_stays_offline_and_light():
    script = (
        "import sys; from shipseal.cli.main import run;"
        "code = run(['verify', 'x.seal', 'dist', '--release', 'shop', '--offline']);"
        "heavy = {'a2a', 'google', 'httpx2', 'mcp', 'rich', 'sqlalchemy', 'starlette'};"
        "sys.exit(code or sorted(heavy & sys.modules.keys()) or 0)"
    )
    variables = {**os.environ, "SHIPSEAL_TRUST": "trust.json", "SHIPSEAL_REVIEWER": "no address"}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(b"Verified shop@1.4.0 for production")
    assert not Path(os.environ["SHIPSEAL_HOME"]).exists()
