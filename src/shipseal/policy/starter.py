"""A first policy, fitted to the files that a team already has."""

import re
from collections.abc import Sequence
from decimal import Decimal

from shipseal.licenses.expressions import Acceptance, LicenseLists, licenses_in, meaning
from shipseal.licenses.names import License, spdx_spelling
from shipseal.model.facts import Facts
from shipseal.model.items import counted
from shipseal.packages.components import Component

HEAD = """\
# A shipseal release policy. Each table makes its evidence required.
# Any rule takes mode = "warn", which reports it without refusing the release."""
TAIL = """\
# Against the previous sealed release. After the first seal, remove the mode. From then on,
# `check` needs that seal as --previous.
[changes]
allow_downgrades = false
mode = "warn"

# [components]
# deny = ["pkg:npm/left-pad"]

# [approvals]
# required = 1
# when = ["new-license", "major-upgrade", "waiver-used"]

# [[waivers]]
# id = "CVE-2031-0001"
# reason = "Why the release is safe despite it."
# owner = "platform-team"
# expires = 2031-06-30
"""
_PERMISSIVE = ("Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "ISC", "MIT")
_METRICS_SHOWN = 10


def starter_policy(components: Sequence[Component], facts: Facts) -> str:
    """Write a policy with rules for the evidence given, and the other rules as comments.

    A rule that the release already breaks starts as a warning.
    """
    nothing_shown = not components and facts == Facts()
    # A scan that saw no package leaves the vulnerabilities unknown. The rule then says so.
    has_scan = facts.vulnerabilities is not None or bool(facts.scans)
    sections = (
        HEAD,
        _active(_tests(facts), facts.tests is not None or nothing_shown),
        _active(_coverage(facts), facts.coverage is not None),
        _active(_findings(facts), facts.findings is not None),
        _active(_vulnerabilities(facts), has_scan or nothing_shown),
        _active(_licenses(components), any(meaning(one.licenses) for one in components)),
        _active(_metrics(facts), active=False),
        TAIL,
    )
    return "\n\n".join(sections)


def _active(section: str, active: bool) -> str:
    return section if active else re.sub(r"(?m)^(?=[^#\n])", "# ", section)


def _debt(count: int, what: str) -> str:
    if not count:
        return ""
    return (
        f"\n# Today: {counted(count, what)}. After the first seal, remove the mode: only_new\n"
        '# then refuses any that are added.\nonly_new = true\nmode = "warn"'
    )


def _tests(facts: Facts) -> str:
    ran = facts.tests.passed + len(facts.tests.failed) if facts.tests else 0
    today = f"# Today: {counted(ran, 'test')} ran. The floor catches a suite that stops running.\n"
    return f"[tests]\n{today if ran else ''}min_total = {max(1, ran * 9 // 10)}\nmax_failed = 0"


def _coverage(facts: Facts) -> str:
    lines = facts.coverage
    if lines is None or not lines.lines_total:
        return "[coverage]\nmin_lines = 80"
    percent = min(100, lines.lines_covered * 100 // lines.lines_total)
    return f"[coverage]\n# Today's percentage, rounded down.\nmin_lines = {percent}"


def _findings(facts: Facts) -> str:
    errors = sum(
        one.level == "error" or one.security in {"critical", "high"} for one in facts.findings or ()
    )
    return f"[findings]\nmax_error = 0{_debt(errors, 'error')}"


def _vulnerabilities(facts: Facts) -> str:
    severe = sum(one.severity not in {"medium", "low"} for one in facts.vulnerabilities or ())
    debt = _debt(severe, "such finding")
    return f'[vulnerabilities]\n# Or above. One with no rating fails too.\nfail_on = "high"{debt}'


def _licenses(components: Sequence[Component]) -> str:
    expressions = {meaning(component.licenses) for component in components}
    found = {one for expression in filter(None, expressions) for one in licenses_in(expression)}
    # A choice that offers a permissive licence adds nothing to the list.
    permissive = LicenseLists(_PERMISSIVE, ())
    allow = {one.id for one in found if one == License(one.id) and one.id in _PERMISSIVE}
    for expression in filter(None, expressions):
        if permissive.judge(expression) != Acceptance.ACCEPTED:
            allow.update(_spdx(one) for one in licenses_in(expression) if one.known)
    listed = sorted(allow - {""}) or list(_PERMISSIVE)
    lists = LicenseLists(listed, ())
    left = sum(lists.judge(meaning(one.licenses)) != Acceptance.ACCEPTED for one in components)
    entries = "".join(f"  {_quoted(name)},\n" for name in listed)
    return (
        "[licenses]\n# Being in use does not make a licence acceptable: go through this list.\n"
        f"allow = [\n{entries}]{_debt(left, 'unclear licence')}"
    )


def _spdx(one: License) -> str:
    """The licence as SPDX spells it today. Empty if its exception has no id."""
    text = str(one)
    if re.match(r"(?:[AL]?GPL|GFDL)-", one.id):
        suffix = "-or-later" if one.or_later else "-only"
        text = one.id + suffix + (f" WITH {one.exception}" if one.exception else "")
    return spdx_spelling(text)


def _metrics(facts: Facts) -> str:
    values = {metric.name: Decimal(metric.value) for metric in facts.metrics if metric.value}
    tables = [
        f"[metrics.{_quoted(name)}]\nmax = {values[name]}"
        for name in sorted(values)[:_METRICS_SHOWN]
    ]
    if not tables:
        return '[metrics."http_req_duration.p95"]\nmax = 300'
    return "\n".join(["# Today's values. Choose min or max for the metrics that matter.", *tables])


def _quoted(text: str) -> str:
    escaped = (
        char if char.isprintable() and char not in '"\\' else f"\\U{ord(char):08X}" for char in text
    )
    return f'"{"".join(escaped)}"'
