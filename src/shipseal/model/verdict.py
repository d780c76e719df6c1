"""A verdict, and the inputs to one besides manifest, facts and policy."""

import datetime
from collections.abc import Iterable
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from shipseal.errors import Exit
from shipseal.model.facts import Facts, InventoryFile
from shipseal.model.manifest import Manifest
from shipseal.model.origin import ResolvedImage
from shipseal.model.signed import Signed, Source

Outcome = Literal["pass", "fail", "incomplete"]
EXIT_CODES: dict[Outcome, Exit] = {
    "pass": Exit.OK,
    "fail": Exit.REFUSED,
    "incomplete": Exit.INCOMPLETE,
}


class _Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Excuse(_Record, frozen=True):
    """An item that broke a rule and was let through. It gives no standing under `only_new`."""

    #: What the rule knows the item by from one release to the next.
    key: str
    item: str
    by: Literal["waiver", "vex", "exception"]
    #: The reason, with the waiver's owner and expiry.
    note: str
    #: Every name of the advisory, SARIF rule, test or package, for searching.
    ids: tuple[str, ...] = ()


class RuleResult(_Record, frozen=True):
    """One rule's outcome, with the items that broke it and those let through."""

    rule: str
    outcome: Outcome
    message: str
    #: Every offending item, worst first. Reports cap the list; the verdict does not.
    items: tuple[str, ...] = ()
    remedy: str = ""
    #: The rule was not met, and passes only because its mode is "warn".
    warned: bool = False
    excused: tuple[Excuse, ...] = ()
    #: The key of each of `items`.
    keys: tuple[str, ...] = ()
    #: Details that decide nothing, such as the packages that no scan saw.
    notes: tuple[str, ...] = ()

    @property
    def excepted(self) -> bool:
        """Tell whether an exception lifted the rule's failure."""
        return any(excuse.by == "exception" for excuse in self.excused)

    def meaning(self) -> tuple[object, ...]:
        """Give what the rule decided, and about what, with none of its wording."""
        # An exception's reason is its author's words, and the approvers go by it.
        excused = sorted(
            (one.key, one.by, one.note if one.by == "exception" else "") for one in self.excused
        )
        return self.outcome, self.warned, sorted(self.keys), excused


class ApprovalNeed(_Record, frozen=True):
    """How many approvals a release needs, and why."""

    required: int = 0
    #: Why a person is needed, a sentence each.
    reasons: tuple[str, ...] = ()
    #: How many of them must come from each group. Left out where the policy names none.
    groups: dict[str, int] | UnsetType = UNSET


class Verdict(_Record, frozen=True, kw_only=True):
    """The outcome of a policy for one release, rule by rule."""

    outcome: Outcome
    rules: tuple[RuleResult, ...]
    #: Advice that decides nothing, such as a waiver that is unused or about to end.
    warnings: tuple[str, ...] = ()
    approvals: ApprovalNeed = ApprovalNeed()
    #: As in `Circumstances`, to be shown with the rules.
    inventories: tuple[InventoryFile, ...] = ()
    passed_over: tuple[str, ...] = ()
    #: Where `[provenance]` verified that the artifacts were built. Left out if it verified none.
    sources: tuple[Source, ...] | UnsetType = UNSET
    date: datetime.date
    #: Raised whenever the same inputs could give another verdict.
    evaluator: int

    @property
    def excepted(self) -> tuple[str, ...]:
        """Name the rules whose failure an exception lifted."""
        return tuple(sorted(rule.rule for rule in self.rules if rule.excepted))

    def meaning(self) -> tuple[object, ...]:
        """Give what approvals and replay compare: no wording, and not the date."""
        return (
            self.outcome,
            {rule.rule: rule.meaning() for rule in self.rules},
            self.approvals.required,
            *([self.approvals.groups] if self.approvals.groups else []),
            *([self.sources] if self.sources else []),
        )


class Baseline(_Record, frozen=True):
    """The release to compare with. One known only by its inventory has empty facts."""

    manifest: Manifest
    facts: Facts = Facts()
    #: (rule, `Excuse.key`) for everything that it had only by a waiver or an exception.
    excused: tuple[tuple[str, str], ...] = ()


class ExceptionRequest(_Record, frozen=True):
    """A request to pass one failed rule, once."""

    rule: str
    reason: str


class Promoted(_Record, frozen=True, omit_defaults=True):
    """This version's unrevoked seal in the environment that `[promotion]` names."""

    environment: str
    #: The digest of that manifest's `artifacts`.
    artifacts_sha256: str
    manifest_sha256: str
    exclude: tuple[str, ...] = ()


class Circumstances(_Record, frozen=True):
    """What a verdict rests on besides the manifest, the facts, the baseline and the policy."""

    #: It is a review. `check` has no store, so it knows no promotion and no exception.
    stateful: bool = False
    promoted: Promoted | None = None
    exceptions: tuple[ExceptionRequest, ...] = ()
    #: The parts of the build that are not in yet, such as "2/4".
    missing_parts: tuple[str, ...] = ()
    #: The store or the caller knows that no release came before. Left unsaid, as the seals of
    #: evaluator 1 leave it, it holds for a review with no baseline.
    first_release: bool | None = None
    #: The commits that the release was built from, as far as its builder said.
    commits: tuple[str, ...] = ()
    inventories: tuple[InventoryFile, ...] = ()
    #: The files in the evidence folders that are no reports.
    passed_over: tuple[str, ...] = ()
    #: An approver rejected this version in this environment, and has not withdrawn that.
    rejected: bool = False
    #: The envelopes that the policy verifies. Left out if it verifies none.
    signed: Signed | UnsetType = UNSET
    #: The images whose platforms are known. Left out if there is none.
    resolved: tuple[ResolvedImage, ...] | UnsetType = UNSET


def worst_outcome(results: Iterable[RuleResult]) -> Outcome:
    """Give the outcome of several rules together: a failure beats a doubt, which beats a pass."""
    seen = {result.outcome for result in results}
    return "fail" if "fail" in seen else "incomplete" if "incomplete" in seen else "pass"


def baseline_of(manifest: Manifest, facts: Facts, verdict: Verdict) -> Baseline:
    """Make a sealed release the baseline of later ones, remembering what it had excused."""
    excused = {(result.rule, excuse.key) for result in verdict.rules for excuse in result.excused}
    return Baseline(manifest, facts, tuple(sorted(excused)))
