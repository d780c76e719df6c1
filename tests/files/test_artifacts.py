import hashlib
import os

import pytest

from shipseal.errors import InputError
from shipseal.files.artifacts import exclusion, hash_artifacts, image_artifact
from shipseal.files.hashing import describe
from shipseal.files.listing import list_path
from shipseal.model.artifacts import Artifact, Differences, compare_artifacts
from tests.support.codes import raises_code
from tests.support.trees import write_tree

A, B = "a" * 64, "b" * 64


def file(name, content):
    return Artifact(name, "file", hashlib.sha256(content).hexdigest(), len(content))


def test_every_size_hashes_as_hashlib_does_and_progress_adds_up(tmp_path):
    sizes = (0, 1, 2**18 - 1, 2**18, 2**18 + 1, 2**20 + 5)
    contents = {f"deep/ü {size}": os.urandom(size) for size in sizes}
    calls = []
    found = hash_artifacts([write_tree(tmp_path, contents)], progress=lambda *at: calls.append(at))
    assert found == tuple(sorted(file(*item) for item in contents.items()))
    assert calls == sorted(calls)
    assert calls[-1] == (sum(sizes), sum(sizes))


def test_links_in_a_folder_are_recorded_and_a_named_one_is_followed(tmp_path):
    folder = write_tree(tmp_path / "dist", {"app": b"x"})
    (folder / "loop").symlink_to(".")
    (folder / "gone").symlink_to("./nowhere/")
    (tmp_path / "current").symlink_to(folder)
    (tmp_path / "alias").symlink_to(folder / "app")
    assert hash_artifacts([tmp_path / "current", tmp_path / "alias"]) == (
        file("alias", b"x"),
        file("app", b"x"),
        Artifact("gone", "link", target="./nowhere/"),
        Artifact("loop", "link", target="."),
    )


def test_one_name_has_one_content(tmp_path):
    write_tree(tmp_path, {"a/app": b"1", "b/app": b"1", "c/app": b"2"})
    assert hash_artifacts([tmp_path / "a", tmp_path / "b/app"]) == (file("app", b"1"),)
    with raises_code("invalid", InputError, "a/app .*c/app"):
        hash_artifacts([tmp_path / "a", tmp_path / "c"])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: os.mkfifo(folder / "odd"), "odd: a pipe"),
        (lambda folder: (folder / "odd\udcff").touch(), r"odd\\xff: its name is not UTF-8"),
        (lambda folder: (folder / "odd").symlink_to("\udcff"), "odd: the link's target"),
    ],
)
def test_what_cannot_be_sealed_is_an_error_unless_excluded(tmp_path, make, cause):
    make(write_tree(tmp_path, {"app": b"x"}))
    with raises_code("invalid", InputError, cause):
        hash_artifacts([tmp_path])
    assert hash_artifacts([tmp_path], exclude=["odd*"]) == (file("app", b"x"),)


def test_an_unreadable_folder_is_an_error_unless_excluded(tmp_path, monkeypatch):
    write_tree(tmp_path, {"app": b"x", "locked/key": b"y"})
    scandir = os.scandir

    def denying(path):  # File modes would not stop a test that runs as root.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", denying)
    for path in (tmp_path, tmp_path / "locked"):
        with pytest.raises(InputError, match=r"locked: .*Permission denied"):
            hash_artifacts([path])
    assert hash_artifacts([tmp_path], exclude=["locked/"]) == (file("app", b"x"),)


def test_a_path_with_nothing_to_seal_is_an_error(tmp_path):
    write_tree(tmp_path, {"app": b"x", "logs/a.log": b"y"})
    (tmp_path / "empty").mkdir()
    app, log = tmp_path / "app", tmp_path / "logs/a.log"
    for paths, named in (
        ([app, tmp_path / "empty"], "empty: .*no file"),
        ([app, log.parent], "logs: .*no file"),
        ([log], r"a\.log: .*no file"),
        ([tmp_path / "no"], "/no: .*no such"),
        ([""], "no such"),
    ):
        with raises_code("file_access" if "no such" in named else "invalid", InputError, named):
            hash_artifacts(paths, exclude=["*.log"])
    assert hash_artifacts([log, app], exclude=["*.log"]) == (file("app", b"x"),)


@pytest.mark.parametrize("size", [1, 2**18])
@pytest.mark.parametrize("growth", [-1, 1])
def test_a_file_that_is_still_being_written_is_an_error(tmp_path, size, growth):
    entries = list(list_path(write_tree(tmp_path, {"a": bytes(size), "b": bytes(size)})))
    (tmp_path / "b").write_bytes(bytes(size + growth))
    with pytest.raises(InputError, match="b: it changed"):
        describe(entries)


@pytest.mark.parametrize(
    ("pattern", "matched", "kept"),
    [
        ("*.map", "js/app.js.map", "app.MAP"),
        ("cache", "a/cache/b", "a/cached"),
        ("docs/*.md", "docs/a.md", "docs/api/a.md"),
        ("docs/**/*.md", "docs/api/a.md", "a/docs/a.md"),
        ("./tmp", "tmp/a", "a/tmp"),
        ("#*", "#draft", "draft"),
    ],
)
def test_patterns_are_those_of_gitignore(pattern, matched, kept):
    assert exclusion([pattern])(matched)
    assert not exclusion([pattern])(kept)


@pytest.mark.parametrize("pattern", ["!keep", "trailing\\"])
def test_a_pattern_that_cannot_be_kept_to_is_an_error(pattern):
    with pytest.raises(InputError, match="--exclude"):
        exclusion([pattern])


@pytest.mark.parametrize(
    ("ref", "name"),
    [
        ("Registry.example.org/team/app:1.4", "registry.example.org/team/app"),
        ("localhost:5000/app", "localhost:5000/app"),
        ("[::1]:5000/app:v1", "[::1]:5000/app"),
        ("app:5000", "app"),
    ],
)
def test_an_image_is_its_repository_and_digest(ref, name):
    assert image_artifact(f"{ref}@sha256:{A}") == Artifact(f"{name}@sha256:{A}", "image", A)


@pytest.mark.parametrize("ref", ["app:1.4", "app@sha256:abc", f"@sha256:{A}", f"sha256:{A}", ""])
def test_an_image_needs_a_name_and_a_digest(ref):
    with pytest.raises(InputError) as refused:
        image_artifact(ref)
    assert refused.value.code in ("bad_image", "image_not_pinned")


def test_images_compare_within_their_repository():
    web_a, web_b, job_a = (
        image_artifact(f"{name}@sha256:{digest}")
        for name, digest in (("web", A), ("web", B), ("job", A))
    )
    assert compare_artifacts([web_a], [web_b]) == Differences(changed=("web",))
    assert compare_artifacts([web_a], [web_a, web_b]) == Differences(changed=("web",))
    assert compare_artifacts([web_a, web_b], [web_a]) == Differences(missing=(web_b.name,))
    assert compare_artifacts([web_a], [job_a]) == Differences((), (web_a.name,), (job_a.name,))
