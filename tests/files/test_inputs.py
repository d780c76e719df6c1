import os

import pytest

from shipseal.errors import InputError
from shipseal.files.inputs import files_below, read_file
from tests.support.codes import raises_code
from tests.support.trees import write_tree


def test_a_file_is_read_up_to_the_limit_and_refused_past_it(tmp_path):
    path = write_tree(tmp_path, {"a": b"12345"}) / "a"
    assert read_file(path, limit=5) == b"12345"
    with raises_code("too_large", InputError, match=r"/a: .* 4 bytes"):
        read_file(path, limit=4)


def test_a_pipe_is_read_and_an_endless_stream_is_refused():
    reader, writer = os.pipe()
    os.write(writer, b"12345")
    os.close(writer)
    assert read_file(f"/dev/fd/{reader}", limit=5) == b"12345"
    os.close(reader)
    with raises_code("too_large", InputError, match="/dev/zero"):
        read_file("/dev/zero", limit=100)


def test_a_missing_file_and_a_folder_are_explained(tmp_path):
    with raises_code("file_access", InputError, "absent: .*no such"):
        read_file(tmp_path / "absent", limit=5)
    with pytest.raises(InputError, match="Is a directory"):
        read_file(tmp_path, limit=5)


def test_linked_reports_are_not_skipped_and_loops_end(tmp_path):
    write_tree(tmp_path, dict.fromkeys(("r/a.xml", "out/b.xml", "c.xml", "stray.xml"), b""))
    for link, target in {"r/more": "out", "r/c.xml": "c.xml", "out/back": "r", "r/up": ""}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    names = [entry.name for entry in files_below(tmp_path / "r")]
    assert names == ["a.xml", "c.xml", "more/b.xml"]
