"""`shipseal approve`, `reject`, `withdraw`, `cancel` and `revoke`."""

import sys
from typing import TYPE_CHECKING, Any, Literal

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options
from shipseal.client.api import path
from shipseal.errors import Exit, RefusedError, ShipsealError
from shipseal.messages.api import Decision, Revoke, Withdrawal
from shipseal.model.review import OPEN, Review

if TYPE_CHECKING:
    from shipseal.render.sheet import Sheet
    from shipseal.workflows.session import Session, Target

_id = click.argument("name", metavar="ID")
_decision_options = options.together(
    click.option("--digest", default="", help="The digest that `show` gave. Nothing is asked."),
    click.option(
        "--comment",
        "--reason",
        default="",
        metavar="TEXT",
        help="Kept with the decision, as written. A rejection needs one.",
    ),
    options.not_secret_option,
    options.env_option,
    target_options,
    options.json_option,
)


@click.command(epilog=options.example("shipseal approve shop@1.4.0 --comment 'Read the diff.'"))
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@_decision_options
def approve(names: tuple[str, ...], **given: Any) -> Exit:
    """Approve exactly what each waiting review shows. The last approval seals it.

    Each is shown and asked about in turn. The exit code is 0 only if all were approved.
    """
    if len(names) == 1:
        _say_where_it_stands(_decide("approve", name=names[0], **given))
        return Exit.OK
    if given["digest"]:
        raise click.UsageError("A --digest is of one review. Give one release with it.")
    code, approved, left = Exit.OK, [], {}
    for name in dict.fromkeys(names):
        try:
            approved.append(_decide("approve", name=name, **given))
        except ShipsealError as error:
            code = max(code, error.exit_code)
            left[output.discreet(name)] = output.discreet(error.message)
            output.warn(f"{name}: {error.message}. {error.remedy}".strip())
        else:
            output.say(f"{name}: {approved[-1].message}", err=output.wants_json())
    output.result({"reviews": list(map(_document, approved)), "not_approved": left})
    return code


@click.command(epilog=options.example("shipseal reject shop@1.4.0 --comment 'Needs a licence.'"))
@_id
@_decision_options
def reject(**given: Any) -> Exit:
    """Reject a waiting review. Any other build of the version then needs approval."""
    _say_where_it_stands(_decide("reject", **given))
    return Exit.OK


@click.command(epilog=options.example("shipseal withdraw shop@1.4.0"))
@_id
@click.option(
    "--number", type=click.IntRange(1), help="Which of your decisions, if you have several."
)
@options.env_option
@target_options
@options.json_option
def withdraw(name: str, number: int | None, environment: str, target: "Target") -> None:
    """Take back your approval or rejection of a version."""
    from shipseal.workflows import stored

    async def job(session: "Session") -> Review:
        review = await stored.review_to_decide(session, name, environment)
        route = path("reviews", review.id, "withdraw")
        return await session.api.post(route, Withdrawal(number=number or 0), Review)

    review = call(target, job)
    release = f"{review.service}@{review.version}"
    again = f"shipseal review {release} --env {review.environment} --recorded"
    output.result(_document(review))
    output.say(f"Your decision on {release} is withdrawn.", fg="green")
    output.say(f"To have it judged again: {again}" if review.state == "refused" else review.message)


@click.command(epilog=options.example("shipseal cancel shop@1.4.0"))
@_id
@options.env_option
@target_options
@options.json_option
def cancel(name: str, environment: str, target: "Target") -> None:
    """Withdraw a review that has not ended, or every such review of SERVICE@VERSION."""
    from shipseal.workflows.stored import ids_in

    async def job(session: "Session") -> Review:
        canceled = [
            await session.api.post(path("reviews", review_id, "cancel"), {}, Review)
            for review_id in await ids_in(session, OPEN, name, environment)
        ]
        return canceled[0]

    _say_where_it_stands(call(target, job))


@click.command(epilog=options.example("shipseal revoke shop@1.4.0 --reason 'It leaks sessions.'"))
@click.argument("release")
@click.option("--reason", default="", metavar="TEXT", help="Verifiers are shown it.")
@options.not_secret_option
@options.env_option
@target_options
@options.json_option
def revoke(release: str, reason: str, not_secret: bool, environment: str, target: "Target") -> None:
    """Withdraw a release's seal, for good."""
    from shipseal.model.names import parse_release
    from shipseal.trust.trustfile import Revocation

    route = path("releases", *parse_release(release), "revoke")
    asked = Revoke(environment=environment, reason=reason, not_secret=not_secret)
    revocation = call(target, lambda session: session.api.post(route, asked, Revocation))
    output.result(revocation)
    output.say(f"Revoked {release} in {environment}.", fg="green")
    output.say("Offline verifiers learn of it from a new `shipseal trust export`.")


def _decide(
    decision: Literal["approve", "reject"],
    target: "Target",
    name: str,
    environment: str,
    digest: str,
    comment: str,
    *,
    not_secret: bool,
) -> Review:
    from shipseal.model.comments import check_words
    from shipseal.workflows import stored

    async def find(session: "Session") -> Review:
        return await stored.review_to_decide(session, name, environment)

    async def look(session: "Session") -> "Sheet":
        return await stored.sheet_of(session, await find(session))

    async def send(session: "Session") -> Review:
        review = shown or await find(session)
        seen = digest or review.digest
        body = Decision(decision=decision, digest=seen, comment=comment, not_secret=not_secret)
        return await session.api.post(path("reviews", review.id, "decision"), body, Review)

    check_words("comment", comment, not_secret=not_secret)
    shown = None
    if decision == "approve" and not digest:
        # No session stays open while a person reads.
        sheet = call(target, look)
        assert sheet.review
        _ask(sheet, shown := sheet.review)
    return call(target, send)


def _ask(sheet: "Sheet", review: Review) -> None:
    from shipseal.render.terminal import terminal

    if review.state != "needs_approval":
        raise RefusedError(
            f"this review is not waiting for approval: it is {review.label}", remedy=review.message
        )
    color = output.wants_color(err=True)
    click.echo(terminal(sheet, color), nl=False, color=color, err=True)
    rejecters = dict.fromkeys(each.approver for each in review.decisions if each.status == "stands")
    despite = f", though {', '.join(rejecters)} rejected this version" if rejecters else ""
    click.echo(f"\nApprove {sheet.title}{despite}? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline()
    if not answer:
        raise click.UsageError(f"There is nobody to ask. Give --digest {review.digest}")
    if answer.strip().lower() not in ("y", "yes"):
        raise RefusedError("nothing was approved")


def _document(review: Review) -> object:
    from shipseal.render.document import as_document
    from shipseal.render.sheet import review_sheet

    return as_document(review_sheet(review))


def _say_where_it_stands(review: Review) -> None:
    output.result(_document(review))
    output.say(review.message)
