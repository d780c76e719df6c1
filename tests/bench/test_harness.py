"""The benchmark must not report a figure that it has no right to. No time is asserted here."""

import sys

import pytest

from bench import check, inputs, old_reviews
from bench.homes import new_home
from bench.table import compared
from bench.timing import MIB, Command, Cost, WrongResultError, peer, race


def python(code, **options):
    return Command([sys.executable, "-c", code], **options)


@pytest.mark.parametrize(
    "command", [python("exit(3)"), python("print(2)", is_right=lambda out, _: out == "1\n")]
)
def test_a_wrong_result_gives_no_figure(command):
    with pytest.raises(WrongResultError):
        race(1, command)


def test_an_absent_peer_is_named_and_meets_no_target():
    ours, theirs = race(1, python(""), peer("no-such-peer", lambda: python("")))
    row = compared("work", ours, "no-such-peer", theirs, 0.5)
    assert (row.theirs, row.met) == ("not installed", None)


@pytest.mark.parametrize(
    ("ours", "met"), [((1, 0, 9), True), ((3, 0, 9), False), ((1, 0, 11), False)]
)
def test_time_and_memory_must_both_meet_their_targets(ours, met):
    assert compared("work", Cost(*ours), "peer", Cost(4, 0, 10), 0.5, most_memory=1).met is met


def test_the_peak_is_the_commands_own():
    small, large = race(1, python(""), python("b'x' * 100 * 2**20"))
    assert small.peak_bytes < 50 * MIB < 100 * MIB < large.peak_bytes


def test_a_generated_release_has_its_offenders(tmp_path):
    named = check.Offenders()
    check.check(inputs.write_release(tmp_path / "release", 30), named).run()
    assert named.packages[1:] == ["pkg:npm/banned", "pkg:pypi/reciprocal"]
    assert not named.agree(named.packages[1:])


def test_a_copied_history_agrees_with_its_log(tmp_path):
    home = new_home(tmp_path / "history")
    home.review(*inputs.write_small_release(tmp_path / "release")).run()
    old_reviews.multiply(home.path, 4)
    home.ask("log", "verify")
    assert len(home.ask("list")["reviews"]) == 4
