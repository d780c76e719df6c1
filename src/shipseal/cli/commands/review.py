"""`shipseal review` and `shipseal record`."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shipseal.cli import github, options, output
from shipseal.cli.commands.attach import say_attached
from shipseal.cli.connect import target_options
from shipseal.cli.destinations import Saving, say_set_aside
from shipseal.errors import Exit, InputError, ShipsealError
from shipseal.files.output_kinds import SEAL
from shipseal.files.outputs import check_distinct, check_output, write_output
from shipseal.files.set_aside import drop_if_restored, set_aside
from shipseal.model.review import STATE_EXIT_CODES, Review

if TYPE_CHECKING:
    from shipseal.workflows.registry import Attached
    from shipseal.workflows.session import Target


def _links(_context: click.Context, _option: object, given: tuple[str, ...]) -> dict[str, str]:
    links = {key: url for key, mark, url in (each.partition("=") for each in given) if mark}
    if len(links) != len(given):
        raise click.BadParameter("Write each as KEY=URL, and each key once.")
    return links


_build_options = options.together(
    options.inventory_option,
    options.evidence_option,
    options.artifact_option,
    click.option(
        "--image",
        "images",
        multiple=True,
        metavar="REF",
        help="An image that ships. A tag is resolved to its digest, once. Repeatable.",
    ),
    options.exclude_option,
    options.omit_dev_option,
    click.option(
        "--build",
        callback=options.name_if_given,
        metavar="ID",
        help="Names the build, as a CI run's id does.",
    ),
    click.option("--part", default="", metavar="N/M", help="These files are one part of --build."),
    options.source_option,
    click.option(
        "--run-url",
        default="",
        metavar="URL",
        help="The CI run that built it.  [default: this one]",
    ),
    click.option(
        "--author",
        "authors",
        multiple=True,
        metavar="NAME_OR_EMAIL",
        help="Cannot approve it, like the commit's authors and the CI run's starter. Repeatable.",
    ),
    click.option(
        "--link",
        "links",
        multiple=True,
        callback=_links,
        metavar="KEY=URL",
        help="A ticket or pull request, for the seal and the page. Repeatable.",
    ),
)


@click.command(
    epilog=options.example(
        "shipseal record shop@1.4.0 --inventory bom.json --evidence reports/ --artifact dist/",
        "shipseal record shop@1.4.0 --build 5512 --part 2/4 --evidence junit.xml",
    )
)
@click.argument("release")
@_build_options
@target_options
@options.json_option
def record(release: str, target: "Target", **build: Any) -> None:
    """Store a build of SERVICE@VERSION, or one part of it, for a later review.

    With no file flags, it takes the files that shipseal.toml lists for the service.
    """
    from shipseal.workflows import review as review_workflow
    from shipseal.workflows.build import Files

    with output.hashing_progress() as progress:
        files, _ = review_workflow.project_build(target, release, Files(**build))
        files = replace(files, progress=progress, on_notice=_say_notice)
        recorded = review_workflow.record(target, release, files)
    if recorded.superseded:
        output.warn("a later build of this version has begun, so this one will not be reviewed")
    output.result(recorded)
    output.say(f"Recorded {release}, build {recorded.build}", fg="green")
    output.say(f"  manifest  {recorded.manifest_sha256}\n  reports   {recorded.reports:,}")
    if recorded.missing_parts:
        output.say(f"  to come   parts {', '.join(recorded.missing_parts)}")


def _say_notice(text: str) -> None:
    output.say(text, err=True)


def _ships_as(given: dict[str, Any]) -> Callable[[Path], str]:
    from shipseal.files.places import artifact_name

    return lambda path: artifact_name(path, given["artifacts"], given["exclude"])


@contextmanager
def _cleared(out: Path | None, reports: tuple[Path, ...], **given: Any) -> Iterator[None]:
    """Leave nothing at `out` and the reports' paths. Afterwards, say where an earlier seal went."""
    from shipseal.cli.verdicts import clear_reports

    inputs = (*given["inventories"], *given["evidence"], *given["previous"])
    inputs += (given["policy"], given["trust"])
    earlier = None
    try:
        try:
            if out:
                check_output(out, SEAL, (*inputs, *given["artifacts"]))
                earlier = set_aside(out, _ships_as(given))
        finally:
            clear_reports(reports, inputs, _ships_as(given))
        for report in reports:
            check_distinct((out, report))
        yield
    finally:
        if out and earlier and not drop_if_restored(earlier, out):
            say_set_aside(out, earlier)


def _clear(**given: Any) -> None:
    if not given["out"] and given["release"] and given["environment"]:
        with suppress(ShipsealError):
            given["out"] = _default_out(given["release"], given["environment"])
    with _cleared(**given):
        pass


def _default_out(release: str, environment: str) -> Path:
    from shipseal.model.names import parse_release, seal_name

    return Path(seal_name(*parse_release(release), environment))


@click.command(
    cls=Saving,
    clear=_clear,
    epilog=options.example(
        "shipseal review shop@1.4.0",
        "shipseal review shop@1.4.0 --inventory bom.json --evidence reports/ --artifact dist/",
        "shipseal review shop@1.4.0 --env staging --wait --timeout 1800",
    ),
)
@click.argument("release")
@_build_options
@options.env_option
@click.option(
    "--recorded", is_flag=True, help="Ask about the recorded build, not the project file's files."
)
@click.option("--policy", type=options.PATH, metavar="FILE", help="For this embedded run alone.")
@click.option(
    "--previous",
    type=options.PATH,
    multiple=True,
    metavar="SEAL",
    help="For a home that does not outlive its CI job: the last release's seal, or this "
    "version's from the environment before. Repeatable.",
)
@options.first_release_option
@click.option(
    "--exception", "rules", multiple=True, metavar="RULE", help="Ask to pass a failed rule once."
)
@click.option("--reason", default="", metavar="TEXT", help="Why the exception is needed.")
@options.not_secret_option
@click.option(
    "--out",
    type=options.PATH,
    metavar="FILE",
    help="Where the seal goes.  [default: SERVICE-VERSION-ENV.seal]",
)
@click.option(
    "--attach", is_flag=True, help="Also put the seal beside its images, as `attach` does."
)
@click.option("--wait", is_flag=True, help="Wait for approvals, and for evidence still to come.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 7 * 86_400),
    metavar="SECONDS",
    help="Stop waiting then. The review goes on.  [default: 600, or 3600 with --wait]",
)
@options.report_option
@target_options
@options.json_option
def review(
    release: str,
    target: "Target",
    environment: str,
    recorded: bool,
    policy: Path | None,
    previous: tuple[Path, ...],
    first_release: bool,
    rules: tuple[str, ...],
    reason: str,
    not_secret: bool,
    out: Path | None,
    attach: bool,
    wait: bool,
    timeout: float | None,
    reports: tuple[Path, ...],
    **build: Any,
) -> Exit:
    """Have SERVICE@VERSION judged by its policy and, if it passes, save its seal.

    Any files are recorded first, as a new build. With no file flags, they are those that
    shipseal.toml lists for the service. If it is not listed, the latest build is reviewed.
    """
    from shipseal.cli.verdicts import show_sheet
    from shipseal.model.verdict import ExceptionRequest
    from shipseal.render.sheet import review_sheet
    from shipseal.workflows import review as review_workflow
    from shipseal.workflows.build import Files

    earlier: tuple[Path | None, ...] = previous
    try:
        out = out or _default_out(release, environment)
        files, listed = review_workflow.project_build(
            target, release, Files(**build), recorded=recorded
        )
        build |= vars(files)
        if listed and target.settings.signing_key and not previous:
            # With no lasting home, that seal is the only baseline, so --out may not take its place.
            with suppress(InputError):
                earlier = (listed.previous(environment, first_release=first_release),)
    finally:
        inputs = {"policy": policy, "previous": earlier, "trust": target.trust, **build}
        click.get_current_context().with_resource(_cleared(out, reports, **inputs))
    if attach and files and not (files.images or files.part):
        raise click.UsageError("--attach puts the seal beside images, and no --image was given.")
    if bool(rules) != bool(reason.strip()):
        raise click.UsageError("--exception and --reason go together.")
    with output.hashing_progress() as progress:
        found, seal = review_workflow.review(
            target,
            release,
            replace(files, progress=progress, in_registry=attach, on_notice=_say_notice),
            environment=environment,
            policy=policy,
            previous=previous,
            listed=listed,
            first_release=first_release,
            exceptions=[ExceptionRequest(rule, reason) for rule in rules],
            not_secret=not_secret,
            wait=wait,
            timeout=timeout,
            on_waiting=lambda waiting: say_waiting(
                waiting, review_workflow.approval_url(waiting, target)
            ),
        )
    saved: dict[str, Any] = {"seal": str(out)} if seal else {}
    if seal:
        _save(seal, out, found)
        if attach:
            saved["attached"] = _attach(seal, out, target)
    sheet, page = review_sheet(found), review_workflow.approval_url(found, target)
    try:
        show_sheet(sheet, reports=reports, **saved)
        if seal:
            output.say(f"The seal is in {out}.")
            say_attached(saved.get("attached", ()))
        if found.state == "needs_approval" and not (output.wants_json() or wait):
            _say_how_to_approve(found, page)
        github.publish(sheet, seal=out if seal else None, approval_url=page)
    except BrokenPipeError:
        # A reader that has seen enough, such as `head`, takes nothing away from the seal.
        raise
    except BaseException:
        if seal:
            say_set_aside(out, set_aside(out, _ships_as(build)))
        raise
    return Exit.REFUSED if found.revoked else STATE_EXIT_CODES[found.state]


def _save(seal: bytes, out: Path, review: Review) -> None:
    try:
        say_set_aside(out, write_output(out, SEAL, seal))
    except InputError as error:
        raise InputError(
            f"{review.service}@{review.version} is sealed for {review.environment}, but its seal "
            f"was not saved: {error.message}",
            remedy=f"Fetch it with `shipseal show {review.id} --out FILE`.",
        ) from None


def _attach(seal: bytes, out: Path, target: "Target") -> list["Attached"]:
    from shipseal.workflows import registry

    try:
        return registry.attach(seal, str(out), whole=False, settings=target.settings)
    except ShipsealError as error:
        error.message = f"the seal is in {out}, but was not attached: {error.message}"
        if error.code != "no_image":
            error.remedy = (
                f"{error.remedy} Then run `shipseal attach {shlex.quote(str(out))}`.".strip()
            )
        raise


def say_waiting(review: Review, page: str) -> None:
    """Say what the review waits for, and how to approve it."""
    output.say(f"Waiting. {review.message}", fg="yellow", err=True)
    if review.state == "needs_approval":
        _say_how_to_approve(review, page)
        github.annotate("notice", "Waiting for approval", review.message, page)


def _say_how_to_approve(review: Review, page: str) -> None:
    in_a_browser = page or f"shipseal ui {review.id}"
    output.say(f"To approve: shipseal approve {review.id}, or {in_a_browser}", err=True)
