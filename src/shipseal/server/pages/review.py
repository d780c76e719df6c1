"""One review: its page, its long lists, its downloads, and the decision on it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import msgspec
from starlette.responses import Response

from shipseal.errors import DeniedError, InputError, NotFoundError, RefusedError, ShipsealError
from shipseal.gate.admin import policies
from shipseal.gate.releases import compare, history
from shipseal.gate.releases.compare import Comparison
from shipseal.gate.reviews import approvers, decisions, inbox, lifecycle, queries
from shipseal.gate.reviews.decisions import StaleError
from shipseal.messages.api import Decision, Withdrawal
from shipseal.model.comments import LooksSecretError
from shipseal.model.identity import AUDIT
from shipseal.model.manifest import Manifest
from shipseal.model.names import seal_name
from shipseal.model.review import RUNNING, Review
from shipseal.model.verdict import RuleResult
from shipseal.render.outline import Status, rule_status
from shipseal.server.pages import contents
from shipseal.server.pages.page_request import Member, status_of
from shipseal.server.pages.tables import Table, window
from shipseal.store import blobs
from shipseal.store.reviews import Digests, StoredReview
from shipseal.store.seals import SealedRelease

_ITEMS_A_RULE = 5


@dataclass
class ReviewView:
    """A review as one member sees it. What is costly is read only if the page shows it."""

    member: Member
    stored: StoredReview
    review: Review
    baseline: SealedRelease | None
    #: The numbers of the decisions that this member may withdraw.
    withdrawable: list[int]
    waits_for_me: bool

    @cached_property
    def comparison(self) -> Comparison:
        """Compare the release's manifest with its baseline's."""
        old = self.baseline.manifest_sha256 if self.baseline else ""
        return compare.compare(self.member.gate.database, old, self.review.manifest_sha256)

    @property
    def rules(self) -> list[tuple[Status, RuleResult]]:
        """List each rule's status and result, worst first."""
        results = self.review.verdict.rules if self.review.verdict else ()
        marked = [(rule_status(result), result) for result in results]
        return sorted(marked, key=lambda pair: get_args(Status).index(pair[0]))

    @property
    def worst_excused(self) -> Table:
        """Give the table of each rule's worst excused items, so that no rule hides another's."""
        assert self.review.verdict
        return contents.excuses(self.review.verdict, _ITEMS_A_RULE)

    def table(self, name: str, rule: str = "") -> Table:
        """Make the table of this name. Raises NotFoundError if there is none."""
        review, site, verdict = self.review, self.member.site, self.review.verdict
        if verdict is None:
            raise NotFoundError("this review has not been judged")
        match name:
            case "changes":
                return contents.changes(site, self.comparison.changes)
            case "changed-artifacts":
                return contents.artifact_changes(self.comparison.artifact_changes)
            case "components" | "artifacts":
                manifest = site.gate.database.query(blobs.load, review.manifest_sha256, Manifest)
                if name == "artifacts":
                    return contents.artifacts(manifest.artifacts)
                return contents.components(site, manifest.components)
            case "excused":
                return contents.excuses(verdict)
            case "policy-changes":
                return contents.sentences("Changes to the policy", "Setting", review.policy_changes)
            case "parts":
                return contents.recordings(review.recordings)
            case "reports":
                allowed = self.member.caller.may(AUDIT, review.service, review.environment)
                place = ("reviews", review.id, "reports")
                link = (lambda report: site.href(*place, report.sha256)) if allowed else None
                return contents.reports(review.reports, link)
        return contents.verdict_lines(verdict, name, rule)


def review_page(member: Member) -> Response:
    """Show one review."""
    return _page(member, _view(member))


def table_page(member: Member) -> Response:
    """Show one page of one of a review's tables."""
    subject = _view(member)
    table = subject.table(member.request.path_params["table"], member.field("rule"))
    table = table.filtered(member.field("filter"))
    shown = window(len(table.rows), member.number("page"))
    return member.render("review_table", review=subject.review, table=table, shown=shown)


def decide(member: Member) -> Response:
    """Record the member's approval or rejection, or show why it was not taken."""
    review_id = member.request.path_params["id"]
    try:
        decisions.decide(member.gate, member.caller, review_id, _decision(member))
    except (StaleError, DeniedError, InputError) as error:
        return _page(member, _view(member), error)
    return member.site.redirect(f"/reviews/{review_id}")


def withdraw(member: Member) -> Response:
    """Take back the member's decision whose button was pressed."""
    review_id = member.request.path_params["id"]
    try:
        asked = Withdrawal(number=member.number("number") or 0)
        decisions.withdraw(member.gate, member.caller, review_id, asked)
    except (RefusedError, DeniedError, InputError) as error:
        return _page(member, _view(member), error)
    return member.site.redirect(f"/reviews/{review_id}")


def download_seal(member: Member) -> Response:
    """Send a review's seal as a file."""
    with member.gate.database.read() as db:
        review = lifecycle.visible(db, member.caller, member.request.path_params["id"])
        seal = queries.seal_of(db, member.caller, review.id)
    request = review.request
    return as_download(seal, seal_name(request.service, request.version, request.environment))


def download_report(member: Member) -> Response:
    """Send one of a review's reports as a file."""
    review_id, sha256 = (member.request.path_params[name] for name in ("id", "sha256"))
    with member.gate.database.read() as db:
        data = queries.report_of(db, member.caller, review_id, sha256)
        judged = lifecycle.load(db, review_id).judgement
    names = [report.name for report in judged.reports if report.sha256 == sha256] if judged else []
    return as_download(data, names[0].rpartition("/")[2])


def download_policy(member: Member) -> Response:
    """Send the policy that judged a review, as a file."""
    with member.gate.database.read() as db:
        review = lifecycle.visible(db, member.caller, member.request.path_params["id"])
        if review.judgement is None:
            raise NotFoundError("this review has not been judged")
        scope = (review.request.environment, review.request.service)
        policy = policies.show(db, member.caller, *scope, review.judgement.inputs.policy_sha256)
    return as_download(policy.content, "policy.toml")


def _view(member: Member) -> ReviewView:
    with member.gate.database.read() as db:
        stored = lifecycle.visible(db, member.caller, member.request.path_params["id"])
        waits = inbox.waits_for(db, member.caller, stored)
        baseline = compare.baseline_of(db, stored)
        review = queries.view(db, stored)
        mine = decisions.withdrawable(db, member.caller, stored)
    return ReviewView(member, stored, review, baseline, mine, waits)


def _page(member: Member, subject: ReviewView, error: ShipsealError | None = None) -> Response:
    database, judged, baseline = member.gate.database, subject.stored.judgement, subject.baseline
    running = subject.review.state in RUNNING
    response = member.render(
        "review",
        status_of(error)[0] if error else 200,
        subject=subject,
        review=subject.review,
        # While it is judged again, the earlier verdict says nothing of what will be sealed.
        verdict=None if running else subject.review.verdict,
        running=running,
        now=history.figures(database, judged.facts_sha256) if judged else None,
        before=history.figures(database, baseline.facts_sha256) if baseline else None,
        change_groups=contents.change_groups,
        holds_role=approvers.holds_role(member.caller.identity, subject.stored),
        inputs=" ".join(msgspec.structs.astuple(judged.inputs)) if judged else "",
        error=error,
        looks_secret=isinstance(error, LooksSecretError),
        changed=_changed(member, subject.stored) if isinstance(error, StaleError) else "",
    )
    if running and not error:
        response.headers["Refresh"] = "2"
    return response


def _decision(member: Member) -> Decision:
    fields = member.values("decision", "digest", "comment")
    fields["comment"] = fields["comment"].replace("\r\n", "\n")
    try:
        return msgspec.convert(fields | {"not_secret": bool(member.field("not_secret"))}, Decision)
    except msgspec.ValidationError:
        raise InputError("the form says neither approve nor reject") from None


def _changed(member: Member, review: StoredReview) -> str:
    """Say what differs from the page that the form was on. It only words the refusal."""
    seen = member.fields.get("inputs", "").split(" ")
    judged = review.judgement
    if not judged or judged.digest == member.field("digest"):
        return ""
    if len(seen) != len(msgspec.structs.fields(Digests)):
        return ""
    old, scope = Digests(*seen), (review.request.environment, review.request.service)
    when = "after you opened this review"
    with member.gate.database.read() as db:
        try:
            # The form names the old policy, so it must be one that this member may read.
            policies.show(db, member.caller, *scope, old.policy_sha256)
            changed = approvers.what_changed(
                db, scope[1], old.content(()), judged.inputs.content(()), when
            )
        except NotFoundError:
            return ""
    other = "decisions on this version" if judged.rejections else "rules' results"
    return changed or f"the {other} changed {when}"


def as_download(data: bytes, name: str) -> Response:
    """Send a file to be saved, and never shown in place: a report is anybody's HTML or XML."""
    safe = re.sub(r"[^A-Za-z0-9._+-]", "_", name)[-200:].lstrip(".") or "report"
    headers = {"Content-Disposition": f'attachment; filename="{safe}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)
