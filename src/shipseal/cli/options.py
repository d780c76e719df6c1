"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from shipseal.model.names import DEFAULT_ENVIRONMENT, check_name
from shipseal.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

#: A path that the command opens itself, so that every file's trouble is explained the same way.
PATH = click.Path(path_type=Path, readable=False)
PORT = click.IntRange(1, 65_535)


def settings() -> Settings:
    """Give the settings that `main` read for this run."""
    found: Settings = click.get_current_context().obj
    return found


def example(*commands: str) -> str:
    """Format command lines as a command's `epilog`, which click leaves unwrapped."""
    heading = "Examples:" if len(commands) > 1 else "Example:"
    return "\n".join(("\b", heading, *(f"  {command}" for command in commands)))


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Join options into one decorator, in the order that `--help` lists them."""

    def add(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add


def _environment(_context: click.Context, _option: click.Parameter, name: str) -> str:
    return check_name("environment", name)


def name_if_given(_context: click.Context, option: click.Parameter, name: str | None) -> str:
    """Refuse an empty name, which is most likely an unset variable."""
    return "" if name is None else check_name(str(option.name), name)


def name_option(*names: str, about: str) -> Callable[[F], F]:
    """Make an option for a service's or an environment's name, which may be absent, not empty."""
    return click.option(*names, metavar="NAME", callback=name_if_given, help=about)


def trust_option(about: str, *, required: bool = True) -> Callable[[F], F]:
    """Make the --trust option, whose default is SHIPSEAL_TRUST."""
    return click.option(
        "--trust",
        type=PATH,
        required=required,
        metavar="FILE",
        envvar="SHIPSEAL_TRUST",
        show_envvar=True,
        help=about,
    )


json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _option, given: context.meta.update(json=given),
    help="Print one JSON document, and nothing else, on stdout.",
)
env_option = click.option(
    "--env",
    "environment",
    default=DEFAULT_ENVIRONMENT,
    show_default=True,
    metavar="NAME",
    callback=_environment,
    help="The environment.",
)
inventory_option = click.option(
    "--inventory",
    "inventories",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="An SBOM, lock file or list of components. Repeat to merge several.",
)
evidence_option = click.option(
    "--evidence",
    type=PATH,
    multiple=True,
    help="A report (tests, coverage, findings, vulnerabilities, VEX, metrics) or a folder of "
    "them. Repeatable.",
)
omit_dev_option = click.option(
    "--omit-dev", is_flag=True, help="Leave out development dependencies."
)
report_option = click.option(
    "--report",
    "reports",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Also write the verdict here, as .txt, .md, .html, .xml (JUnit) or .json. Repeatable.",
)
artifact_option = click.option(
    "--artifact",
    "artifacts",
    type=click.Path(readable=False),
    multiple=True,
    help="A file or folder that ships. It is hashed here, and never sent. Repeatable.",
)
exclude_option = click.option(
    "--exclude", multiple=True, metavar="GLOB", help="Artifacts to leave out. Repeatable."
)
image_option = click.option(
    "--image", "images", multiple=True, metavar="REF", help="An image, by digest. Repeatable."
)
allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="PATTERN",
    help="Images that need no seal, as in 'registry.example.org/vendor/*'. Repeatable.",
)
source_option = click.option(
    "--source",
    default="",
    metavar="TEXT",
    help="The commit that was built.  [default: the CI job's]",
)
first_release_option = click.option(
    "--first-release",
    is_flag=True,
    help="There is no earlier release to compare with. A gate with a history knows this itself.",
)
unconfined_option = click.option(
    "--allow-unconfined",
    is_flag=True,
    help="Start even if the system cannot confine the sandbox that parses reports. "
    "SHIPSEAL_ALLOW_UNCONFINED=1 does the same.",
)
save_option = click.option("--out", type=PATH, metavar="FILE", help="Save it here, not to stdout.")
filter_options = together(
    click.option("--service", default="", metavar="NAME", help="Only this service's."),
    click.option(
        "--env", "environment", default="", metavar="NAME", help="Only this environment's."
    ),
)


not_secret_option = click.option(
    "--not-secret", is_flag=True, help="Keep the comment or reason though it looks like a secret."
)


signer_option = click.option(
    "--signer",
    metavar="URI",
    help="The next sealing key, in Vault, a PKCS#11 token or a cloud's KMS; or `file`, for a new "
    "one in the home. It needs the reviewer's home.",
)
