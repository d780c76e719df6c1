import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.errors import InputError
from shipseal.packages.components import (
    Component,
    label,
    make_component,
    merge_components,
    sort_components,
)
from tests.support.codes import raises_code

ENTRIES = st.lists(
    st.builds(
        make_component,
        st.sampled_from(["a", "b"]),
        st.sampled_from(["", "1", "2"]),
        st.sampled_from(["", "pkg:pypi/A_b@1", "pkg:pypi/a-b", "pkg:pypi/a.b@1?epoch=2"]),
        st.sampled_from([(), ("MIT",), ("MIT", "ISC")]),
        st.booleans(),
    )
)


def test_merged_entries_take_the_first_spelling_and_every_licence():
    entries = [
        make_component("", "", "pkg:pypi/moss-table@3", ("MIT",), dev=True),
        make_component("other", "3", "pkg:pypi/Moss_Table", ("ISC",)),
    ]
    assert merge_components(entries) == (
        Component("Moss_Table", "3", "pkg:pypi/moss-table@3", ("ISC", "MIT")),
    )


def test_a_merge_keeps_the_epoch_and_a_version_and_is_dev_only_if_all_are():
    purl = "pkg:rpm/os/a@1"
    entries = [
        Component("a", "", purl, dev=True),
        make_component("a", "1", f"{purl}?epoch=2", dev=True),
    ]
    assert merge_components(entries) == (Component("a", "1", purl, epoch="2", dev=True),)


def test_an_entry_keeps_what_it_states():
    assert make_component("a", "1", dev=True) == Component("a", "1", dev=True)
    assert make_component("a", "2", "pkg:npm/a@1").version == "2"


def test_licences_are_sorted_and_distinct():
    entries = [Component("a", licenses=("MIT", "ISC", "MIT")), Component("b")]
    assert [one.licenses for one in merge_components(entries)] == [("ISC", "MIT"), ()]
    assert merge_components(entries[:1])[0].licenses == ("ISC", "MIT")


def test_another_ecosystem_or_version_is_another_item():
    purls = ["", "pkg:npm/a", "pkg:pypi/a"]
    entries = [make_component("a", version, purl) for purl in purls for version in ("1.1", "1.10")]
    assert len(merge_components(entries * 2)) == 6


@given(ENTRIES, st.randoms(use_true_random=False))
def test_neither_order_nor_grouping_shows(entries, random):
    merged = sort_components(merge_components(entries))
    random.shuffle(entries)
    regrouped = merge_components([*merge_components(entries[:3]), *entries[3:]])
    assert sort_components(regrouped) == merged
    assert merge_components(merged) == merged == tuple(sorted(merged))


@pytest.mark.parametrize(
    ("name", "purl", "cause"), [("a", "npm/a", "'npm/a'.* URL"), (" ", "", "neither a name")]
)
def test_an_entry_that_cannot_be_identified_is_refused(name, purl, cause):
    with raises_code("invalid", InputError, cause):
        make_component(name, "1", purl)


def test_labels():
    components = [Component("a"), Component("a", "1"), Component("a", "1", "pkg:npm/a@1")]
    assert [label(each) for each in components] == ["a", "a@1", "pkg:npm/a@1"]
