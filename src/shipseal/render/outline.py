"""What a report says, in the order it says it. The renderers add only the form.

Every string here is one line, bounded in length, and free of hidden characters.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from shipseal.limits import LIMITS
from shipseal.model.items import counted
from shipseal.model.records import Approval, PastDecision
from shipseal.model.review import ENDED, Overview, Review, State
from shipseal.model.subjects import describe
from shipseal.model.verdict import Excuse, RuleResult, Verdict
from shipseal.render.sheet import Sheet, Summary
from shipseal.render.sources import describe_inventory, describe_report
from shipseal.render.text import plain

if TYPE_CHECKING:
    from shipseal.packages.changes import Change, Changes

#: Worst first, which is the order in which rules are shown.
Status = Literal["fail", "incomplete", "excepted", "warn", "pass"]
_RULE_WORDS: dict[Status, str] = {
    "fail": "failed",
    "incomplete": "incomplete",
    "excepted": "excepted",
    "warn": "warned",
    "pass": "passed",
}
_STATES: dict[State, tuple[str, Status]] = {
    "received": ("Waiting to be reviewed", "incomplete"),
    "evaluating": ("Under review", "incomplete"),
    "needs_version": ("Waiting for a version", "incomplete"),
    "needs_evidence": ("Waiting for evidence", "incomplete"),
    "needs_approval": ("Waiting for approval", "incomplete"),
    "sealed": ("Sealed", "pass"),
    "revoked": ("Revoked", "fail"),
    "key_revoked": ("Key revoked", "fail"),
    "refused": ("Refused", "fail"),
    "rejected": ("Not allowed", "fail"),
    "canceled": ("Canceled", "fail"),
    "failed": ("Review failed", "fail"),
}
_EXCUSED_BY = {"waiver": "waiver", "vex": "VEX", "exception": "exception"}
_STANDINGS = {"revoked": " (revoked)", "key_revoked": " (key revoked)"}
_ITEM_LENGTH = 400
_SOURCES = 5

_T = TypeVar("_T")


class Listing(NamedTuple):
    """A titled list, of which only the first items may be shown."""

    title: str
    shown: list[str]
    total: int

    @property
    def rest(self) -> str:
        """Say how many items are hidden, or nothing if all are shown."""
        hidden = self.total - len(self.shown)
        return f"… and {hidden:,} more" if hidden else ""

    @property
    def lines(self) -> list[str]:
        """Return the items shown, then the count of hidden ones."""
        return [*self.shown, self.rest] if self.rest else self.shown


class RuleOutline(NamedTuple):
    """One rule's result, ready to show."""

    name: str
    status: Status
    message: str
    items: Listing
    remedy: str
    excused: Listing
    notes: Listing


class Outline(NamedTuple):
    """Everything that a report shows, in no particular format."""

    #: The decision in a word or three, such as "Pass" or "Waiting for approval".
    decision: str
    status: Status
    title: str
    message: str
    #: How many rules came out which way.
    tally: str
    rules: list[RuleOutline]
    #: Approvals and warnings: what a reader may have to act on.
    notices: list[Listing]
    #: Changes and evidence: what a reader may want to look up.
    background: list[Listing]
    details: list[tuple[str, str]]
    #: What each of `rules` is.
    row_kind: Literal["Rule", "Service"] = "Rule"


def outline(sheet: Sheet, cap: int) -> Outline:
    """Choose and order what a report shows. `cap` is the most items that any one list shows."""
    verdict, review = sheet.verdict, sheet.review
    rules = [_rule(result, cap) for result in verdict.rules] if verdict else []
    rules.sort(key=lambda rule: list(_RULE_WORDS).index(rule.status))
    left = [f"{name}: {demand}" for name, demand in sheet.left_to_review]
    notices = [listing("Only a review can judge", left, cap), *_notices(verdict, review, cap)]
    message = review.message if review else ""
    if error := sheet.error:
        message = f"{error.local_message.rstrip('.')}. {error.remedy}".strip()
    background = change_listings(sheet.changes, cap) if sheet.changes is not None else []
    background += _files(sheet, cap)
    return Outline(
        *_decision(sheet),
        title=plain(sheet.title, _ITEM_LENGTH),
        message=_sentence(message),
        tally=_rules_tally(rules),
        rules=rules,
        notices=[each for each in notices if each.total],
        background=[each for each in background if each.total],
        details=[(name, _sentence(text)) for name, text in _details(sheet) if text],
    )


def outlines(judged: Sheet | Summary, cap: int) -> list[Outline]:
    """Outline a sheet, or else a summary and then each of its services, the worst first.

    The summary's own outline has a row for each service, where a sheet's has one for each rule.
    """
    if isinstance(judged, Sheet):
        return [outline(judged, cap)]
    parts = [(name, outline(sheet, cap)) for name, sheet in judged.services.items()]
    parts.sort(key=lambda part: list(_RULE_WORDS).index(part[1].status))
    rows = [_service_row(name, part, judged.services[name]) for name, part in parts]
    head = Outline(
        judged.outcome.capitalize(),
        judged.outcome,
        title=judged.title,
        message=f"Services: {_tally(rows)}.",
        tally=_rules_tally([rule for _, part in parts for rule in part.rules]),
        rules=rows,
        notices=[],
        background=[],
        details=[],
        row_kind="Service",
    )
    return [head, *(part for _, part in parts)]


def listing(
    title: str, items: Sequence[_T], cap: int | None, describe: Callable[[_T], str] = str
) -> Listing:
    """Describe the first `cap` items, or all of them if it is None."""
    return Listing(title, [plain(describe(item), _ITEM_LENGTH) for item in items[:cap]], len(items))


def change_listings(changes: "Changes", cap: int | None) -> list[Listing]:
    """List the changed components, grouped by the kind of change."""
    groups = {
        "Added": changes.added,
        "Removed": changes.removed,
        "Upgraded": changes.upgraded,
        "Downgraded": changes.downgraded,
        "Changed, in no known version order": changes.unordered,
    }
    listings = [listing(title, group, cap, _new_version) for title, group in groups.items()]
    listings.append(listing("Relicensed", changes.relicensed, cap, _new_license))
    return [each for each in listings if each.total]


def rule_status(result: RuleResult) -> Status:
    """Return a rule's outcome, telling a plain pass from one that warned or was excepted."""
    if result.excepted and result.outcome == "pass" and not result.warned:
        return "excepted"
    return "warn" if result.warned and result.outcome == "pass" else result.outcome


def worst_excuses(result: RuleResult) -> list[Excuse]:
    """List what a rule let through: by an exception first, and then in the rule's own order."""
    return sorted(result.excused, key=lambda excuse: excuse.by != "exception")


def _tally(rules: list[RuleOutline]) -> str:
    counts = Counter(rule.status for rule in rules)
    return ", ".join(f"{counts[one]:,} {word}" for one, word in _RULE_WORDS.items() if counts[one])


def _rules_tally(rules: list[RuleOutline]) -> str:
    return f"Rules: {_tally(rules)}." if rules else "No rule has been judged."


def _service_row(name: str, part: Outline, sheet: Sheet) -> RuleOutline:
    left, none = ", ".join(table for table, _ in sheet.left_to_review), Listing("", [], 0)
    message = part.message or part.tally + (left and f" Left to a review: {left}.")
    return RuleOutline(name, part.status, message, none, "", none, none)


def _decision(sheet: Sheet) -> tuple[str, Status]:
    if (review := sheet.review) is None:
        return sheet.outcome.capitalize(), sheet.outcome
    return _STATES[review.state]


def _sentence(text: str) -> str:
    return plain(text, LIMITS.text_length)


def _rule(result: RuleResult, cap: int) -> RuleOutline:
    return RuleOutline(
        name=plain(result.rule, _ITEM_LENGTH),
        status=rule_status(result),
        message=_sentence(result.message),
        items=listing("Items", result.items, cap),
        remedy=_sentence(result.remedy),
        excused=listing("Let through", worst_excuses(result), cap, _excuse),
        notes=listing("Notes", result.notes, cap),
    )


def _notices(verdict: Verdict | None, review: Review | None, cap: int) -> Iterator[Listing]:
    if verdict and (required := verdict.approvals.required) and not (review and review.repeats):
        verb = "Needed" if review and review.seal_sha256 else "Needs"
        title = f"{verb} {counted(required, 'approval')}"
        yield listing(title, verdict.approvals.reasons or ("The policy asks for it.",), cap)
    if review:
        # No decision is left out or cut short: an approver must have each rejection in view.
        for title, lines in (
            ("Decisions", list(map(_approval, review.approvals))),
            ("Earlier decisions on this version", list(map(_past, review.earlier_decisions))),
        ):
            yield Listing(title, list(map(plain, lines)), len(lines))
        yield listing(f"The policy changed since {review.baseline}", review.policy_changes, cap)
        yield listing("Who can approve", review.approvers, cap)
        yield listing("Who cannot approve", [f"{b.name} {b.reason}" for b in review.barred], cap)
        if review.shortfall:
            remedy = "An admin adds an approver, or gives one a --group: `shipseal identity add`."
            yield listing("Too few approvers", (review.shortfall, remedy), cap)
    if verdict:
        yield listing("Warnings", verdict.warnings, cap)


def _details(sheet: Sheet) -> Iterator[tuple[str, str]]:
    sources = (sheet.verdict and sheet.verdict.sources) or ()
    for source in sources[:_SOURCES]:
        yield from ((f"Provenance: {title.lower()}", text) for title, text in source.parts())
    if len(sources) > _SOURCES:
        yield "Provenance", f"… and {len(sources) - _SOURCES:,} more sources"
    if review := sheet.review:
        recordings = review.recordings
        yield from _totals(review.overview) if review.overview else ()
        yield "Review", review.id
        yield "Asked by", str(review.submitter)
        yield "Recorded by", ", ".join(sorted({str(each.by) for each in recordings}))
        yield "Source", " ".join(sorted({each.source for each in recordings} - {""}))
        yield "CI run", " ".join(sorted({each.run_url for each in recordings} - {""}))
        yield "Authors", ", ".join(dict.fromkeys(each.name for each in review.authors))
        yield "Links", " ".join(f"{each.key}={each.url}" for each in review.links)
        yield "Build", review.build
        yield "Baseline", review.baseline + _STANDINGS.get(review.baseline_standing or "", "")
        yield "Sealed by review", review.repeats
        yield "Replaced by review", review.replaced_by
        # The manifest's and the policy's hashes are in the JSON alone: no command takes them.
        yield "Digest to approve", "" if review.state in ENDED else review.digest
        yield "Seal SHA-256", review.seal_sha256
    if sheet.verdict:
        yield "Judged on", sheet.verdict.date.isoformat()


def _totals(of: Overview) -> Iterator[tuple[str, str]]:
    changed = f" ({of.changed_artifacts:,} changed)" if of.changed_artifacts else ""
    ships = counted(of.components, "component"), counted(of.artifacts, "artifact")
    yield "Ships", ", ".join(ships) + changed
    yield "Left out", ", ".join((*of.exclude, *["development dependencies"] * of.omit_dev))
    if of.tests is not None:
        yield "Tests run", f"{of.tests:,}, of which {of.failed_tests:,} failed"
    if of.line_coverage is not None:
        yield "Line coverage", f"{of.line_coverage}%"
    if of.vulnerabilities is not None:
        severe = of.severe_vulnerabilities
        yield "Vulnerabilities", f"{of.vulnerabilities:,}, of which {severe:,} high or worse"


def _excuse(excuse: Excuse) -> str:
    # The item is shortened first, so that a long one cannot push out who let it through.
    return f"{plain(excuse.item, _ITEM_LENGTH // 2)} — {_EXCUSED_BY[excuse.by]}: {excuse.note}"


def _past(decision: PastDecision) -> str:
    return f"{decision.number}. {_approval(decision)} — {decision.note}"


def _approval(approval: Approval | PastDecision) -> str:
    verb = "approved" if approval.decision == "approve" else "rejected"
    comment = f": {approval.comment}" if approval.comment else ""
    return f"{approval.approver} {verb} at {approval.time}{comment}"


def _files(sheet: Sheet, cap: int) -> Iterator[Listing]:
    verdict = sheet.verdict
    if sheet.review and (overview := sheet.review.overview):
        yield listing("Images", overview.images, cap)
    if verdict and any(describe(one.subject) for one in verdict.inventories):
        yield listing("Inventory", verdict.inventories, cap, describe_inventory)
    yield listing("Evidence", sheet.reports, cap, describe_report)
    if verdict:
        yield listing("Passed over, as no reports", verdict.passed_over, cap)


def _new_version(change: "Change") -> str:
    return f"{change.name} {' → '.join(filter(None, (change.old, change.new)))}".rstrip()


def _new_license(change: "Change") -> str:
    return f"{change.name} {change.old or 'no licence'} → {change.new or 'no licence'}"
