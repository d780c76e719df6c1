"""`shipseal verify`."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from shipseal.cli import options, output
from shipseal.cli.failures import explain
from shipseal.errors import ShipsealError
from shipseal.model.items import counted, some
from shipseal.render.text import plain

if TYPE_CHECKING:
    from shipseal.workflows.manifests import WantedImages
    from shipseal.workflows.verify import Verification
    from shipseal.workflows.verify_images import ImagesVerification

_NO_DIFFERENCES: dict[str, object] = {"changed": (), "missing": (), "extra": ()}


@click.command(
    epilog=options.example(
        "shipseal verify shop-1.4.0-production.seal dist/ --trust trust.json --release shop@1.4.0",
        "shipseal verify --image registry.example.org/shop@sha256:… --trust trust.json",
        "helm template shop chart/ | shipseal verify --manifests - --trust trust.json",
    )
)
@click.argument("seal", type=options.PATH, required=False)
# Not `PATH`, which takes the empty text of an unset variable for the current folder.
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@options.trust_option("The reviewer's trust file, from `shipseal trust export`.")
@click.option(
    "--release",
    metavar="SERVICE[@VERSION]",
    help="What you mean to deploy. With no version, any sealed one is accepted. "
    "Required with a SEAL.",
)
@options.image_option
@click.option(
    "--manifests",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="Rendered Kubernetes YAML, or - for stdin. Every image in it is checked. Repeatable.",
)
@options.allow_option
@options.env_option
@click.option("--partial", is_flag=True, help="Allow sealed artifacts to be missing.")
@click.option("--seal-only", is_flag=True, help="Check the seal, and compare no artifact.")
@click.option("--replay", is_flag=True, help="Compute the verdict again from the seal.")
@click.option(
    "--reviewer",
    metavar="URL",
    help="Also ask this reviewer whether it was revoked.  [default: SHIPSEAL_REVIEWER]",
)
@click.option("--offline", is_flag=True, help="Do not ask the reviewer of SHIPSEAL_REVIEWER.")
@options.json_option
def verify(
    seal: Path | None,
    paths: tuple[str, ...],
    images: tuple[str, ...],
    manifests: tuple[Path, ...],
    allow: tuple[str, ...],
    partial: bool,
    seal_only: bool,
    **asked: Any,
) -> None:
    """Check that the files or images in hand are the ones that were sealed.

    With no SEAL, each image's seal is found beside it, in its registry.
    """
    from shipseal.workflows import verify as verify_workflow
    from shipseal.workflows.manifests import images_to_verify

    if seal is None and not (images or manifests):
        raise click.UsageError(
            "Give a SEAL, or --image or --manifests to find seals in registries."
        )
    if seal is None and (partial or seal_only):
        raise click.UsageError("--partial and --seal-only need a SEAL.")
    if seal is not None and asked["release"] is None:
        raise click.UsageError("Missing option '--release'.")
    try:
        wanted = images_to_verify(images, manifests, allow)
        if seal is None:
            _verify_images(wanted, **asked)
            return
        with output.hashing_progress() as progress:
            result = verify_workflow.verify(
                seal,
                paths,
                images=list(wanted.images),
                partial=partial,
                seal_only=seal_only,
                progress=progress,
                settings=options.settings(),
                **asked,
            )
    except ShipsealError as error:
        found = error.verification if isinstance(error, verify_workflow.ArtifactsError) else None
        if not output.json_printed.get():
            fields = asdict(found) if found else {"verified": False, **_NO_DIFFERENCES}
            output.result(fields | explain(error).document())
        if found:
            _name_differences(found)
        raise
    output.result(asdict(result) | (_left_out(wanted) if manifests or allow else {}))
    _confirm(result, wanted)


def _verify_images(wanted: "WantedImages", **asked: Any) -> None:
    from shipseal.workflows.verify_images import verify_images

    result, failure = verify_images(wanted.images, settings=options.settings(), **asked)
    fields = asdict(result) | _NO_DIFFERENCES | _left_out(wanted)
    output.result(fields | (explain(failure).document() if failure else {}))
    if result.verified or len(result.images) > 1:
        if result.verified:
            count = counted(len(result.images), "image")
            output.say(f"Verified {count} for {result.environment}", fg="green")
        for each in result.images:
            if each.verified:
                how = f"{each.service}@{each.version}, sealed {each.sealed_at}"
                how += f", as a platform of {each.index}" if each.index else ""
                output.say(f"  sealed     {each.image}: {how}")
            else:
                owners = f" (in {some(each.used_by, 3)})" if each.used_by else ""
                output.say(f"  REFUSED    {plain(f'{each.image}{owners}: {each.error}')}", fg="red")
        _say_limits(result, wanted)
    if failure:
        raise failure


def _left_out(wanted: "WantedImages") -> dict[str, object]:
    return {"allowed": wanted.allowed, "unchecked": wanted.silent}


def _name_differences(result: "Verification") -> None:
    groups = {"changed": result.changed, "missing": result.missing, "extra": result.extra}
    if lines := [f"{what:<8} {plain(name)}" for what, names in groups.items() for name in names]:
        output.say("\n".join(lines))


def _confirm(result: "Verification", wanted: "WantedImages") -> None:
    output.say(f"Verified {result.service}@{result.version} for {result.environment}", fg="green")
    output.say(f"  sealed     {result.sealed_at} by key {result.key_id[:16]}")
    artifacts = f"{result.compared:,} compared, all as sealed"
    if not result.compared:
        artifacts = "none compared (--seal-only)"
    elif result.missing:
        artifacts += f"; {len(result.missing):,} not given (--partial)"
    output.say(f"  artifacts  {artifacts}")
    if result.ignored:
        reasons = plain(" or ".join((*result.exclude, "the seal itself")))
        output.say(f"  ignored    {result.ignored:,} not checked ({reasons})", fg="yellow")
    _say_limits(result, wanted)


def _say_limits(result: "Verification | ImagesVerification", wanted: "WantedImages") -> None:
    for image in wanted.allowed:
        output.say(f"  allowed    {image}: not checked (--allow)", fg="yellow")
    if wanted.silent:
        owners = plain(some(wanted.silent, 5))
        output.say(f"  unchecked  any images that operators choose for {owners}", fg="yellow")
    if not result.verified:
        return
    if result.replayed:
        output.say("  verdict    computed again, and the same")
    if result.online:
        output.say("  reviewer   has not revoked it")
    else:
        output.say(f"  trust      {_trust_age(result)}")
        output.say("  reviewer   not asked, so a later revocation is not seen")


def _trust_age(result: "Verification | ImagesVerification") -> str:
    if not (exported := result.trust_exported_at):
        since = result.trust_not_older_than
        return "the file does not say when it was exported" + (
            f"; it may be as old as {plain(since)}" if since else ""
        )
    age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(exported)
    if age.days < 0:
        return f"exported {exported}, which is ahead of this machine's clock"
    days = f"{age.days:,} day{'s' * (age.days != 1)}" if age.days else "less than a day"
    return f"exported {exported}, {days} ago"
