"""`shipseal deployed`, `observe` and `running`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options
from shipseal.errors import Exit
from shipseal.model.deployments import CAUSES, DEFAULT_CLUSTER, Deployment
from shipseal.model.items import counted
from shipseal.model.names import split_release

if TYPE_CHECKING:
    from shipseal.messages.deployments import RunningRelease, UnsealedImage
    from shipseal.workflows.session import Target

_cluster_option = click.option(
    "--cluster",
    default=DEFAULT_CLUSTER,
    show_default=True,
    metavar="NAME",
    help="Which of the environment's clusters, where it has several.",
)


@click.command(
    epilog=options.example(
        "shipseal deployed shop@1.4.0",
        "shipseal deployed shop@1.3.2 --reason 'checkout errors'",
        "shipseal deployed shop --stopped --env staging",
    )
)
@click.argument("release")
@options.env_option
@_cluster_option
@click.option("--alongside", is_flag=True, help="Its other versions go on running, as in a canary.")
@click.option("--stopped", is_flag=True, help="It no longer runs. RELEASE may be a service's name.")
@click.option("--reason", default="", metavar="TEXT", help="Why. It is kept in the log.")
@options.not_secret_option
@target_options
@options.json_option
def deployed(
    target: "Target", release: str, environment: str, stopped: bool, **fields: Any
) -> None:
    """Record that a sealed release now runs, in place of its service's other versions.

    Going back to an earlier release is recorded as a rollback, and needs no new review. A release
    with no standing seal in the environment is refused, and the attempt is logged.
    """
    from shipseal.workflows import deployments

    done = deployments.deployed(target, release, environment=environment, stopped=stopped, **fields)
    service, version = split_release(release)
    output.result(done)
    _say_changes(done.changes)
    if not done.changes:
        state = "stopped" if stopped else "running"
        output.say(f"{release} was already recorded as {state} in {environment}.")
    for each in done.running:
        if each.version != version or stopped:
            output.say(f"{service}@{each.version} still runs there, in {_clusters(each)}.")


@click.command(
    epilog=options.example(
        "kubectl get pods -A -o json | shipseal observe - --ignore-namespace kube-system",
        "shipseal observe pods.json --env production --cluster eu",
        "shipseal observe --retire --cluster eu",
    )
)
@click.argument("file", required=False)
@options.env_option
@_cluster_option
@click.option(
    "--ignore",
    "ignore_images",
    multiple=True,
    metavar="PATTERN",
    help="Leave out the images with no seal whose repository matches. Repeatable.",
)
@click.option(
    "--ignore-namespace",
    "ignore_namespaces",
    multiple=True,
    metavar="PATTERN",
    help="Leave out the images with no seal that run only in such namespaces. Repeatable.",
)
@click.option("--retire", is_flag=True, help="The cluster is gone, and runs nothing. Give no FILE.")
@target_options
@options.json_option
def observe(
    target: "Target",
    file: str | None,
    environment: str,
    cluster: str,
    retire: bool,
    **patterns: Any,
) -> Exit:
    """Take a cluster's pod list as what runs there, and report each image with no standing seal.

    FILE is the output of `kubectl get pods -o json`, or - for standard input. Only the names and
    digests of images, and their namespaces, are sent to the gate.
    """
    from shipseal.workflows import deployments

    if retire == (file is not None):
        raise click.UsageError("give either FILE or --retire")
    pods, seen = deployments.observe(
        target, file, environment=environment, cluster=cluster, **patterns
    )
    output.result(seen)
    if pods is None:
        _say_changes(seen.changes)
        output.say(f"The cluster {cluster} of {environment} is retired.")
    else:
        _print_tables(seen.running, seen.unsealed)
        _say_changes([each for each in seen.changes if each.kind == "ended" or each.rollback_from])
        said = [f"Read {counted(len(pods.images), 'image')} of {counted(pods.pods, 'pod')}"]
        lacking = f"{len(seen.unsealed):,}" if seen.unsealed else "none"
        said.append(f"{lacking} without a standing seal in {environment}.")
        output.say(": ".join(said), fg="red" if seen.unsealed else None)
        _explain_withdrawn(seen.running, seen.unsealed)
        if seen.ignored or pods.finished:
            ignored = f"{counted(len(seen.ignored), 'image')} with no seal" * bool(seen.ignored)
            finished = counted(pods.finished, "finished pod") * bool(pods.finished)
            output.say(f"Left out: {' and '.join(filter(None, (ignored, finished)))}.")
    return Exit.REFUSED if seen.unsealed else Exit.OK


@click.command(
    epilog=options.example(
        "shipseal running --env production", "shipseal running --at 2031-06-30T12:00:00Z"
    )
)
@options.filter_options
@click.option(
    "--at",
    metavar="TIME",
    help="A past time, in UTC unless it says. A date means the end of that day.",
)
@target_options
@options.json_option
def running(target: "Target", service: str, environment: str, at: str | None) -> None:
    """List what runs now, or ran at a past moment, with each release's standing today."""
    from shipseal.workflows import deployments

    if at == "":
        raise click.UsageError("--at is empty. Is a variable unset?")
    found = call(target, lambda s: deployments.running(s, service, environment, at or ""))
    output.result(found)
    _print_tables(found.running, found.unsealed)
    output.say("\n".join(found.summary()))


def _clusters(release: "RunningRelease") -> str:
    return f"the cluster{'s' * (len(release.clusters) > 1)} {', '.join(release.clusters)}"


def _say_changes(changes: Sequence[Deployment]) -> None:
    for each in changes:
        cluster = f", cluster {each.cluster}" * (each.cluster != DEFAULT_CLUSTER)
        output.say(f"{each.subject} in {each.environment}{cluster}: {each.action}.")


def _explain_withdrawn(
    releases: "Sequence[RunningRelease]", images: "Sequence[UnsealedImage]"
) -> None:
    """Say why a release whose seal does not stand has no image among the unsealed ones."""
    reported = {each.release for each in images}
    for each in releases:
        name = f"{each.service}@{each.version}"
        if each.standing != "standing" and name not in reported:
            output.say(
                f"The seal of {name} does not stand, but another release's seal covers its images. "
                "If that release is the one that runs, say so with `shipseal deployed`.",
                fg="yellow",
            )


def _print_tables(releases: "Sequence[RunningRelease]", images: "Sequence[UnsealedImage]") -> None:
    if releases:
        rows = (
            (
                f"{each.service}@{each.version}",
                each.environment,
                each.since,
                CAUSES.get(each.standing, each.standing),
                ", ".join(each.clusters),
            )
            for each in releases
        )
        output.table(("RELEASE", "ENVIRONMENT", "SINCE", "SEAL", "CLUSTERS"), rows)
        output.say()
    if images:
        rows = (
            (
                each.image,
                each.environment,
                each.since or "not started",
                f"{each.release} {CAUSES[each.cause]}".strip(),
                each.cluster + f" ({', '.join(each.namespaces)})" * any(each.namespaces),
            )
            for each in images
        )
        place = "CLUSTER" + " (NAMESPACES)" * any(any(each.namespaces) for each in images)
        output.table(("IMAGE WITH NO STANDING SEAL", "ENVIRONMENT", "SINCE", "WHY", place), rows)
        output.say()
