"""Formats that are known and not read, each with the way to get one that is."""

from typing import NoReturn

from shipseal.readers.document import Document, Format
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.signs import (
    Sign,
    array_of,
    both,
    either,
    has,
    magic,
    mentions,
    root,
    starts,
    within,
)


def _unread(name: str, matches: Sign, remedy: str) -> Format[Reading]:
    def refuse(document: Document) -> NoReturn:
        raise document.error(
            f"it is {name}, which is not read", remedy=remedy, code="unread_format"
        )

    return Format(name, matches, refuse)


def _lines_with(pattern: str) -> Sign:
    """For JSON values one after another, which do not parse as one."""
    return starts(r"\{\s*" + pattern)


#: What coverage tools make their reports from. It holds no figure and no failure.
RAW_COVERAGE = (
    _unread(
        "JaCoCo's execution data",
        magic(b"\x01\xc0\xc0"),
        "Run `mvn jacoco:report` or `gradle jacocoTestReport`, and give the XML.",
    ),
    _unread(
        "coverage.py's data file",
        either(
            both(magic(b"SQLite format 3\0"), mentions("coverage_schema")), starts("!coverage.py:")
        ),
        "Run `coverage xml`, and give that file.",
    ),
    _unread(
        "LLVM's raw profile",
        magic(b"\x81rforpl\xff", b"\xfflprofi\x81"),
        "Run `llvm-cov export -format=lcov`, or `cargo llvm-cov --lcov`.",
    ),
    _unread("gcov's data file", magic(b"adcg"), "Run `gcovr --cobertura coverage.xml`."),
    _unread(
        "Visual Studio's binary coverage",
        magic(b"PCH\0", b"Microsoft.CodeCoverage"),
        'Run `dotnet test --collect:"Code Coverage;Format=cobertura"`.',
    ),
    _unread(
        "V8's raw coverage",
        starts(r'\{\s*"result"\s*:\s*\[\s*\{\s*"scriptId"'),
        "Run `c8 report --reporter=lcov`.",
    ),
)

#: Coverage that its tool often writes beside a format that is read.
OTHER_COVERAGE = (
    _unread(
        "OpenCover XML",
        root("CoverageSession"),
        "Run Coverlet with `--format cobertura`, or `reportgenerator -reporttypes:Cobertura`.",
    ),
    _unread(
        "Coverlet's JSON",
        starts(r'(?s)\{\s*"[^"]+\.(?:dll|exe)"\s*:.*"Lines"'),
        "Run Coverlet with `--format cobertura`.",
    ),
    _unread(
        "SimpleCov's result set",
        starts(r'\{\s*"[^"]+"\s*:\s*\{\s*"coverage"\s*:\s*\{'),
        "Set SimpleCov's formatter to that of the simplecov-cobertura gem.",
    ),
)

TESTNG = _unread(
    "TestNG XML",
    root("testng-results"),
    "Give the JUnit files that TestNG writes to `junitreports/`, or Surefire's `TEST-*.xml`.",
)
FAILSAFE_SUMMARY = _unread(
    "Failsafe's summary of a run",
    root("failsafe-summary"),
    "Give the folder with its `TEST-*.xml`. If the run timed out or crashed, run it again.",
)
PLAYWRIGHT_LAST_RUN = _unread(
    "Playwright's summary of a run",
    has("status", "failedTests"),
    "Run `playwright test --reporter=junit` to its end, and give that file.",
)
#: What tools leave beside a report that is read.
COMPANIONS = (*RAW_COVERAGE, *OTHER_COVERAGE, TESTNG, FAILSAFE_SUMMARY, PLAYWRIGHT_LAST_RUN)
OWN_VERDICT = _unread(
    "shipseal's own verdict",
    either(
        both(root("testsuites"), mentions('<testcase classname="shipseal" name="decision"')),
        has("outcome", "rules", "warnings"),
    ),
    "Give the reports that it was made from.",
)
ARCHIVE = _unread(
    "an archive",
    either(
        magic(b"PK\x03\x04", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"),
        magic(b"ustar", offset=257),
    ),
    "Unpack it, and give the reports in it.",
)

#: These are tried first, since to ask one for its members is to find it broken.
UNREAD_STREAMS = (
    ARCHIVE,
    *RAW_COVERAGE,
    _unread(
        "TAP",
        starts(
            r"(?:#.*+\s++)*+(?:TAP version \d|1\.\.\d+\s|(?:not )?ok \d+(?: |\n)|not ok\b|ok - )"
        ),
        "Run `node --test --test-reporter=junit`, `bats --formatter junit` or"
        " `prove --formatter TAP::Formatter::JUnit`.",
    ),
    _unread(
        "govulncheck's JSON",
        _lines_with(r'"config"\s*:\s*\{\s*"protocol_version"'),
        "Run `govulncheck -format sarif`, or `osv-scanner scan --format json`.",
    ),
    _unread(
        "Yarn's audit",
        either(
            _lines_with(r'"type"\s*:\s*"audit(?:Advisory|Summary|Action)"'),
            both(_lines_with('"type"'), mentions(r'\n\{"type":"audit(?:Advisory|Summary)"')),
            _lines_with(r'"value"\s*:\s*"[^"]*"\s*,\s*"children"\s*:\s*\{\s*"ID"'),
        ),
        "Run `osv-scanner scan --format json --lockfile yarn.lock`.",
    ),
    _unread(
        "Cargo's test events",
        both(starts(r"\{"), mentions(r'(?m)^\{ ?"type": ?"suite", ?"event"')),
        "Run `cargo nextest run` with a `junit` path in its profile.",
    ),
    _unread(
        "Cargo's compiler messages",
        both(starts(r"\{"), mentions(r'(?m)^\{"reason":"compiler-message"')),
        "Pipe them through `clippy-sarif`.",
    ),
    _unread(
        "Cucumber's messages",
        _lines_with(r'"meta"\s*:\s*\{[^\n]*"protocolVersion"'),
        "Run Cucumber with `--format junit`.",
    ),
    _unread(
        "Playwright's blob report",
        _lines_with(r'"method"\s*:\s*"onBlobReportMetadata"'),
        "Run `playwright merge-reports --reporter=junit`.",
    ),
    _unread(
        "k6's stream of points",
        both(starts(r"\{"), mentions(r'\A[^\n]*"type":"Metric"[^\n]*\n\{')),
        "Run `k6 run --summary-export=k6.json`.",
    ),
)

UNREAD = (
    OWN_VERDICT,
    FAILSAFE_SUMMARY,
    PLAYWRIGHT_LAST_RUN,
    TESTNG,
    *OTHER_COVERAGE,
    _unread(
        "xUnit.net XML",
        either(root("assemblies"), both(root("assembly"), mentions("test-framework="))),
        "Run `dotnet test --logger trx`.",
    ),
    _unread(
        "NUnit 2 XML",
        root("test-results"),
        "Run `nunit3-console --result=nunit.xml` without `format=nunit2`, or Pester with"
        " `-OutputFormat JUnitXml`.",
    ),
    _unread("Robot Framework's output", root("robot"), "Run `robot --xunit junit.xml`."),
    _unread(
        "Jest's or Vitest's JSON",
        has("numFailedTests", "testResults"),
        "Run `jest --reporters=jest-junit` or `vitest run --reporter=junit`.",
    ),
    _unread(
        "Playwright's JSON", has("config", "suites"), "Run `playwright test --reporter=junit`."
    ),
    _unread("Mocha's JSON", within("stats", "passes"), "Run `mocha --reporter xunit`."),
    _unread(
        "RSpec's JSON",
        has("examples", "summary"),
        "Run `rspec --format RspecJunitFormatter`, from the rspec_junit_formatter gem.",
    ),
    _unread(
        "Cucumber's JSON",
        both(array_of("elements"), array_of("keyword", "uri")),
        "Run Cucumber with `--format junit`, or in Java `--plugin junit:junit.xml`.",
    ),
    _unread("pytest's JSON", has("exitcode", "summary"), "Run `pytest --junitxml=junit.xml`."),
    _unread(
        "Checkstyle XML",
        root("checkstyle"),
        "Run `checkstyle -f sarif`, or choose SARIF in the linter that wrote it.",
    ),
    _unread("PMD XML", root("pmd"), "Run `pmd check --format sarif`."),
    _unread("SpotBugs XML", root("BugCollection"), "Run `spotbugs -textui -sarif`."),
    _unread(
        "ESLint's JSON",
        both(array_of("filePath"), array_of("messages")),
        "Run `eslint --format @microsoft/eslint-formatter-sarif`.",
    ),
    _unread("Ruff's JSON", array_of("noqa_row"), "Run `ruff check --output-format sarif`."),
    _unread(
        "Bandit's JSON",
        both(has("results"), within("metrics", "_totals")),
        "Run `bandit --format sarif`, with its `sarif` extra.",
    ),
    _unread("Semgrep's JSON", has("results", "errors", "paths"), "Run `semgrep scan --sarif`."),
    _unread("gosec's JSON", has("Issues", "Stats"), "Run `gosec -fmt sarif`."),
    _unread(
        "golangci-lint's JSON",
        has("Issues", "Report"),
        "Run `golangci-lint run --output.sarif.path lint.sarif`.",
    ),
    _unread("gitleaks' JSON", array_of("RuleID"), "Run gitleaks with `--report-format sarif`."),
    _unread(
        "a Code Climate report",
        both(array_of("check_name", "fingerprint"), array_of("location")),
        "Choose SARIF in the linter that wrote it, as in `ruff check --output-format sarif`.",
    ),
    _unread(
        "OWASP Dependency-Check's report",
        either(has("reportSchema", "dependencies"), both(root("analysis"), mentions("<scanInfo"))),
        "Run `dependency-check --format SARIF`.",
    ),
    _unread(
        "cargo audit's JSON",
        has("database", "lockfile", "vulnerabilities"),
        "Run `osv-scanner scan --format json --lockfile Cargo.lock`.",
    ),
    _unread(
        "the output of trivy k8s",
        has("ClusterName"),
        "Run `trivy image --format json` on each image of the release.",
    ),
    _unread(
        "ZAP's report",
        either(root("OWASPZAPReport"), has("@version", "site")),
        "Choose ZAP's report template `sarif-json`.",
    ),
)
