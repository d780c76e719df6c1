import json
from typing import get_args
from xml.etree import ElementTree

import pytest

from shipseal.errors import InputError
from shipseal.model.review import State
from shipseal.model.verdict import ApprovalNeed, Excuse, RuleResult
from shipseal.render.document import as_document
from shipseal.render.junit import junit
from shipseal.render.markdown import markdown
from shipseal.render.render import render
from shipseal.render.sheet import Sheet
from shipseal.render.terminal import terminal
from tests.support.codes import raises_code
from tests.support.sheets import PASSED, reviewed, verdict

FOR_PEOPLE = [".txt", ".md", ".html", ".xml"]
FAILED = RuleResult(
    "vulnerabilities",
    "fail",
    "1,000 are high or worse",
    items=tuple(f"CVE-2031-{number:04}" for number in range(1000)),
    remedy="Upgrade or waive them.",
    excused=(Excuse("k", "CVE-2030-7 in zlib", "waiver", "The parser is not loaded."),),
)


@pytest.mark.parametrize(
    ("extension", "rest"), [(".txt", 990), (".md", 980), (".html", 500), (".xml", 900)]
)
def test_a_report_says_what_failed_and_what_to_do(extension, rest):
    judged = verdict(
        PASSED,
        FAILED,
        warnings=("A waiver ends in 3 days.",),
        approvals=ApprovalNeed(2, ("A waiver is in use.",)),
    )
    text = render(Sheet("shop", judged), extension).decode()
    for expected in (
        FAILED.message,
        f"CVE-2031-{999 - rest:04}",
        f"and {rest} more",
        FAILED.remedy,
        "CVE-2030-7 in zlib — waiver: The parser is not loaded.",
        "A waiver ends in 3 days.",
        "Needs 2 approvals",
        "A waiver is in use.",
    ):
        assert expected in text
    assert f"CVE-2031-{1000 - rest:04}" not in text
    assert text.index(FAILED.message) < text.index(PASSED.message)


def test_the_document_is_flat_and_leaves_nothing_out():
    sheet = reviewed("refused", verdict(PASSED, FAILED))
    document = json.loads(render(sheet, ".JSON"))
    assert document == as_document(sheet)
    assert [document[key] for key in ("outcome", "id", "state")] == ["fail", "review-1", "refused"]
    assert (document["digest"], document["manifest_sha256"]) == ("d" * 64, "a" * 64)
    assert [rule["items"] for rule in document["rules"]] == [[], list(FAILED.items)]
    assert "verdict" not in document


@pytest.mark.parametrize("state", get_args(State))
@pytest.mark.parametrize("revoked", [False, True])
def test_passing_rules_do_not_overrule_the_review(state, revoked):
    sheet = reviewed(state, verdict(PASSED), revoked=revoked, message="Where it stands.")
    done = state == "sealed" and not revoked
    passes = done or (state == "needs_approval" and not revoked)
    assert (as_document(sheet)["outcome"] == "pass") == passes
    assert terminal(sheet).startswith("SEALED") == done
    assert markdown(sheet).startswith("## ✅") == done
    assert (b'<header class="pass">' in render(sheet, ".html")) == done
    suite = ElementTree.fromstring(junit(sheet))
    assert (suite.get("failures") == suite.get("errors") == "0") == done
    for extension in (*FOR_PEOPLE, ".json"):
        text = render(sheet, extension).decode()
        assert text.index("Where it stands.") < text.index(PASSED.message)


@pytest.mark.parametrize("extension", FOR_PEOPLE)
def test_a_review_without_a_verdict_is_incomplete(extension):
    sheet = reviewed("rejected", None, message="The manifest is malformed.")
    assert (as_document(sheet)["outcome"], as_document(sheet)["rules"]) == ("incomplete", [])
    assert b"The manifest is malformed." in render(sheet, extension)


def test_junit_counts_failures_and_errors_and_skips_nothing():
    missing = RuleResult("coverage", "incomplete", "no coverage report was given")
    warned = RuleResult("findings", "pass", "3 errors", warned=True)
    suite = ElementTree.fromstring(junit(Sheet("shop", verdict(warned, missing, FAILED))))[0]
    assert [(case.get("name"), case[0].tag) for case in suite] == [
        ("decision", "failure"),
        ("vulnerabilities", "failure"),
        ("coverage", "error"),
        ("findings", "system-out"),
    ]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
    assert suite[3][0].text == "Warning: 3 errors"


def test_markdown_fits_a_comment_and_keeps_the_failure():
    noisy = [
        RuleResult(f"rule-{n}", "pass", "é*" * 5000, items=("\x00" * 5000,) * 50, warned=True)
        for n in range(300)
    ]
    text = markdown(Sheet("shop", verdict(*noisy, FAILED)))
    assert len(text.encode()) < 65_536
    assert text.startswith("## ❌ Fail") and FAILED.message in text
    assert "Shortened" in text.splitlines()[-1]


def test_colour_is_only_added_on_request():
    sheet = Sheet("shop", verdict(FAILED))
    assert "\x1b" not in terminal(sheet, color=False)
    assert terminal(sheet, color=True).startswith("\x1b[1;31mFAIL\x1b[0m")


def test_an_unknown_extension_is_refused():
    with raises_code("invalid", InputError, r"^\.pdf: .*extension"):
        render(Sheet("shop", verdict(PASSED)), ".pdf")


@pytest.mark.parametrize("extension", FOR_PEOPLE)
def test_people_see_only_the_hashes_that_they_use(extension):
    hashes = {"manifest_sha256": "a" * 64, "policy_sha256": "b" * 64, "digest": "c" * 64}
    waiting = reviewed("needs_approval", verdict(PASSED), **hashes)
    hashes["seal_sha256"] = "d" * 64
    sealed = reviewed("sealed", verdict(PASSED), **hashes)

    for sheet, label, shown in ((waiting, "Digest to approve", "c"), (sealed, "Seal SHA-256", "d")):
        text = render(sheet, extension).decode()
        assert label in text
        assert [value for value in hashes.values() if value in text] == [shown * 64]
    assert hashes.items() <= as_document(sealed).items()
