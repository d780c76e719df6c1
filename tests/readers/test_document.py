import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.readers.document import Document
from tests.support.codes import raises_code


def document(text, encoding="utf-8"):
    return Document("file", text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_read_alike(encoding):
    assert document('\n{"a": "é"}', encoding).member("a", str) == "é"
    assert document('a = "é"', encoding).toml(dict) == {"a": "é"}
    for declared in ("utf-8", "UTF-16"):
        xml = document(f'\n<?xml version="1.0" encoding="{declared}"?><a>é</a>', encoding)
        assert [element.text for element, _ in xml.xml_walk("a")] == ["é"]


@pytest.mark.parametrize(
    ("data", "code", "facts"),
    [
        (b'{"a": [1', "cut_short", "^file: "),
        (b'{"a":\n [1,]}', "malformed", "^file: line 2, column 5: "),
        (b'{"a": [1]}{}', "malformed", "trailing"),
        (b'{"a": ["one"]}', "malformed", r"^file: \$\[...\]\[0\]: .*`int`.*`str`"),
        (b'{"a": [], "\xe9": []}', "malformed", "^file: byte 11: .*UTF-8"),
    ],
)
def test_broken_json_gives_the_place(data, code, facts):
    with raises_code(code, InputError, facts):
        Document("file", data).json(dict[str, list[int]])


def test_non_finite_numbers_are_null_and_strings_are_untouched():
    assert document('[NaN, -Infinity, "NaN \\" NaN"]').json(list) == [None, None, 'NaN " NaN']


@given(st.text('[]{}"\\n', max_size=8), st.integers(-1, 1))
def test_json_nesting_is_limited_exactly_whatever_strings_hold(text, excess):
    value = text
    for level in range(LIMITS.nesting + excess):
        value = [text, value] if level % 2 else {text: value}
    if excess > 0:
        with pytest.raises(InputError, check=lambda error: error.code == "too_deep"):
            document(json.dumps(value)).json(object)
    else:
        assert document(json.dumps(value)).json(object) == value


@pytest.mark.parametrize("depth", [LIMITS.nesting + 1, 100_000])
def test_deep_files_are_refused(depth):
    for read in (
        lambda: document("[" * depth + "]" * depth).json(object),
        lambda: document("a = " + "[" * depth + "]" * depth).toml(dict),
        lambda: list(document("<a>" * depth + "</a>" * depth).xml_walk("a")),
    ):
        with pytest.raises(InputError, check=lambda error: error.code == "too_deep"):
            read()


def test_the_walk_gives_whole_elements_with_their_ancestors():
    xml = document('<!DOCTYPE r SYSTEM "r.dtd"><r xmlns="urn:x"><s><a><b/><a/></a></s></r>')
    assert xml.xml_root == "r"
    assert [
        ([child.tag for child in element], [ancestor.tag for ancestor in ancestors])
        for element, ancestors in xml.xml_walk("a")
    ] == [([], ["r", "s", "a"]), (["b"], ["r", "s"])]


@pytest.mark.parametrize(
    ("text", "code", "facts"),
    [
        ('<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>', "malformed", "entities"),
        ('<!DOCTYPE a [<!ENTITY % e SYSTEM "other.dtd">%e;]><a/>', "malformed", "entities"),
        ("<a>\n<b/>", "cut_short", "line 2, column 5"),
        ("<a></b>", "malformed", "mismatched"),
        ('<?xml version="1.0" encoding="other"?><a/>', "malformed", "encoding"),
    ],
)
def test_broken_xml_is_refused(text, code, facts):
    with raises_code(code, InputError, facts):
        list(document(text).xml_walk("a"))
