import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.model.facts import Coverage
from tests.support.evidence import SAMPLES, coverage_py, facts_of, istanbul_summary, lcov, problem

HITS = st.lists(st.booleans(), min_size=6, max_size=6)


def merged(*reports):
    return facts_of(*reports).coverage


def test_reports_merge_as_the_union_of_their_lines():
    cobertura = (
        '<coverage><class filename="src\\a.c"><line number="1" hits="0"/>'
        '<line number="2" hits="1"/><line number="3" hits="0"/></class></coverage>'
    )
    assert merged(lcov("./src/a.c", {1: 1, 2: 0, 3: 0}), cobertura) == Coverage(2, 3)


def test_docstrings_that_coverage_py_lists_as_executed_never_count():
    first = coverage_py("a.py", 3, executed=[1, 2], missing=[3, 4])
    second = coverage_py("a.py", 3, executed=[1, 3], missing=[2, 4])
    assert merged(first, second) == Coverage(2, 3)


def test_totals_of_one_file_give_the_best_and_not_the_sum():
    reports = (
        istanbul_summary({"/a.js": (5, 10)}),
        istanbul_summary({"/a.js": (4, 10), "b": (0, 2)}),
    )
    assert merged(*reports) == Coverage(5, 12)


def test_go_statements_and_lines_of_one_file_give_the_worst_of_each():
    profile = "mode: set\na.go:1.1,3.2 1 1\na.go:4.1,4.9 2 0\n"
    assert merged(profile, lcov("a.go", {1: 1, 2: 1, 3: 1, 4: 0})) == Coverage(1, 3)


def test_one_run_in_two_formats_does_not_outweigh_other_code():
    twice = lcov("src/a.js", {1: 1, 2: 1}), istanbul_summary({"/build/src/a.js": (2, 2)})
    assert merged(*twice, lcov("b.py", {1: 0, 2: 0})) == Coverage(2, 4)


def test_files_of_one_report_are_never_taken_for_each_other():
    assert merged(lcov("a.js", {1: 0}) + lcov("lib/a.js", {1: 0})) == Coverage(0, 2)


@given(st.lists(st.tuples(HITS, st.integers(0, 2)), min_size=1, max_size=4))
def test_no_mix_of_formats_overstates_the_union(runs):
    reports = []
    for hits, choice in runs:
        ran = [line for line, hit in enumerate(hits, 1) if hit]
        missing = [line for line, hit in enumerate(hits, 1) if not hit]
        spellings = (
            lcov("/a", dict(enumerate(map(int, hits), 1))),
            coverage_py("/a", 6, executed=[*ran, 99], missing=missing),
            istanbul_summary({"/a": (len(ran), 6)}),
        )
        reports.append(spellings[choice])
    union = sum(map(any, zip(*(hits for hits, _ in runs), strict=True)))
    coverage = merged(*reports)
    assert coverage.lines_total == 6
    assert max(sum(hits) for hits, _ in runs) <= coverage.lines_covered <= union


@pytest.mark.parametrize(
    ("content", "code", "fact"),
    [
        ('<coverage line-rate="1"/>', "nothing_measured", ""),
        ("<report/>", "nothing_measured", ""),
        ("mode: set\n", "nothing_measured", ""),
        (lcov("a", {}), "nothing_measured", ""),
        (istanbul_summary({"a": (0, 0)}), "nothing_measured", ""),
        (istanbul_summary({"a": (3, 2)}), "malformed", "covered"),
        (coverage_py("a", 1, [], [1, 2]), "malformed", "missing"),
        (lcov("a", {1: "many"}), "malformed", "number"),
        ("SF:a\nDA:1,1\n", "cut_short", ""),
        ("SF:a\nDA:1,0\n" + lcov("b", {1: 1}), "cut_short", ""),
    ],
)
def test_unusable_coverage(content, code, fact):
    assert fact in problem(content, code)


def cobertura(roots, files):
    sources = "".join(f"<source>{root}</source>" for root in roots.split())
    classes = "".join(
        f'<class filename="{path}"><lines>'
        + "".join(f'<line number="{line}" hits="{hit}"/>' for line, hit in enumerate(hits, 1))
        + "</lines></class>"
        for path, hits in files.items()
    )
    return f'<coverage timestamp="1940587200000"><sources>{sources}</sources>{classes}</coverage>'


@pytest.mark.parametrize(
    ("first", "second", "files"),
    [
        ("/work/api", "/work/billing", 2),
        ("/work/api/src", "/work/billing/src", 2),
        ("/work/api/a /work/api/b", "/work/billing/a /work/billing/b", 2),
        ("api", "billing", 2),
        ("/work/shop", "/work/shop/", 1),
        ("/builds/1/shop/src", "/builds/2/shop/src", 1),
        ("/builds/shop", "D:\\a\\shop", 1),
        ("/work/shop", "", 1),
    ],
)
def test_source_roots_tell_two_files_from_two_shards(first, second, files):
    reports = cobertura(first, {"m.py": "10"}), cobertura(second, {"m.py": "01"})
    assert merged(*reports) == Coverage(2, 2 * files)


def test_one_file_may_be_split_into_root_and_path_in_two_ways():
    reports = cobertura("/src", {"core/a.cs": "00"}), cobertura("/src/core", {"a.cs": "11"})
    assert merged(*reports) == Coverage(2, 2)


def test_reports_that_agree_on_every_file_are_shards_wherever_they_ran():
    def shard(root, hit):
        return "".join(lcov(f"{root}/{n}.js", dict.fromkeys(range(n), hit)) for n in (1, 2, 3))

    assert merged(shard("/ci/job", 1), shard("/ci/job@2", 0)) == Coverage(6, 6)


def test_one_relative_path_with_other_lines_is_another_file():
    reports = lcov("src/index.js", {1: 1, 2: 1, 3: 1}), lcov("src/index.js", {1: 0, 2: 0})
    assert merged(*reports) == Coverage(3, 5)
    summaries = istanbul_summary({"a.js": (2, 2)}), istanbul_summary({"a.js": (0, 2)})
    assert merged(*summaries) == Coverage(2, 4)


def test_a_relative_path_that_fits_two_files_covers_neither():
    two = cobertura("/api", {"m.py": "00"}), cobertura("/billing", {"m.py": "00"})
    assert merged(*two, lcov("m.py", {1: 1, 2: 1})) == Coverage(2, 6)


def test_the_lines_of_methods_count_only_in_a_class_with_none_of_its_own():
    methods = '<methods><method><lines><line number="9" hits="1"/></lines></method></methods>'
    report = cobertura("", {"a": "0"}).replace("<lines>", methods + "<lines>")
    assert merged(report) == Coverage(0, 1)
    assert merged(report.replace('<line number="1" hits="0"/>', "")) == Coverage(1, 1)


@pytest.mark.parametrize(
    "report",
    [
        cobertura("", {"a": "1"}),
        SAMPLES["clover"][0].replace("<coverage>", '<coverage generated="1940587200">'),
        SAMPLES["jacoco"][0].replace("<report>", '<report><sessioninfo dump="1940587200000"/>'),
        SAMPLES["coverage-py"][0] | {"meta": {"timestamp": "2031-06-30T12:00:00.25"}},
    ],
)
def test_a_report_says_when_it_was_made(report):
    assert facts_of(report).reports[0].made == "2031-06-30T12:00:00Z"
