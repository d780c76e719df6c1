import json
import subprocess
import sys

import msgspec
import pytest

from shipseal.limits import Limits
from shipseal.readers.evidence import Reading, formats
from tests.support.evidence import SAMPLES, encoded, problem, read


def test_every_format_has_a_sample():
    assert {known.name for known in formats.FORMATS} - {"tool-error"} == set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_report_is_told_by_content_and_counted(name):
    content, summary = SAMPLES[name]
    reading = read(content)
    assert (reading.format, reading.summary()) == (name, summary)
    assert msgspec.json.decode(msgspec.json.encode(reading), type=Reading) == reading


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_on_windows_reads_the_same(name, encoding):
    text = encoded(SAMPLES[name][0]).decode()
    assert read(f"\n{text}\n".replace("\n", "\r\n").encode(encoding)) == read(text)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_report_that_lost_its_end_is_unusable(name):
    assert problem(encoded(SAMPLES[name][0])[:-3])


@pytest.mark.parametrize(
    ("content", "code", "fact"),
    [
        ("", "cut_short", "empty"),
        (" \n", "cut_short", "empty"),
        ("{}", "unknown_format", ""),
        ("[]", "unknown_format", ""),
        (b"\x00\xff\xfe\x01", "unknown_format", ""),
        ("# " * 5000 + "\nwords here\n", "unknown_format", ""),
        ({"results": [], "errors": [], "paths": {}}, "unread_format", "Semgrep"),
        ({"results": [], "errors": []}, "unknown_format", ""),
        ({"dependencies": [{"name": "quill", "version": "1"}]}, "nothing_measured", "audit"),
        ({"items": [{"name": "a", "version": "1"}]}, "wrong_kind", ""),
        ({"bomFormat": "CycloneDX", "components": [], "vulnerabilities": []}, "wrong_kind", ""),
        ("<bom><components/><vulnerabilities/></bom>", "wrong_kind", ""),
        (
            {"error": {"code": "ENOLOCK", "summary": "No lock file"}},
            "tool_failed",
            "ENOLOCK: No lock file",
        ),
        ({"auditReportVersion": 2, "error": "offline"}, "tool_failed", "offline"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>', "malformed", "entities"),
        ("<testsuite>" * 300, "too_deep", ""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_proves_nothing_is_unusable(content, code, fact):
    assert fact in problem(content, code)


def test_a_report_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(formats, "LIMITS", Limits(report_bytes=10))
    assert problem(SAMPLES["junit"][0], "too_large")


def test_an_error_does_not_repeat_a_secret():
    message = problem({"error": {"summary": "https://ci:hunter2@example.org/ refused"}})
    assert "example.org" in message
    assert "hunter2" not in message


def test_only_the_format_at_hand_is_imported():
    program = (
        "import sys; from shipseal.readers.evidence import read_facts\n"
        "assert read_facts([('a', b'{\"metrics\": {\"a\": 1}}')]).metrics\n"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "shipseal.readers.evidence.metrics.plain_metrics" in loaded
    assert not loaded & {
        "cvss",
        "defusedxml",
        "packageurl",
        "shipseal.readers.evidence.findings.sarif",
    }


@pytest.mark.parametrize("spell", [float, str])
def test_numbers_that_a_script_rewrote_read_the_same(spell):
    for name in ("coverage-py", "istanbul", "istanbul-summary", "npm-audit", "promptfoo"):
        text = encoded(SAMPLES[name][0])
        respelled = read(json.loads(text, parse_int=spell))
        assert respelled.summary() == read(text).summary()
