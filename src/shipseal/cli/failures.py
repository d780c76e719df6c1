"""The one place where a failure becomes a message, a remedy and an exit code."""

from typing import NamedTuple

import click

from shipseal.cli import github, output
from shipseal.errors import Exit, ShipsealError, leaves_of
from shipseal.render.text import neutralise, plain

# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


class Failure(NamedTuple):
    """An error as the user is told it, with the exit code."""

    exit_code: int
    message: str
    remedy: str = ""
    code: str = "invalid"

    def document(self) -> dict[str, str]:
        """Give the fields that `--json` prints."""
        message, remedy = neutralise(self.message), neutralise(self.remedy)
        return {"error": message, "remedy": remedy, "code": self.code}


def explain(error: BaseException) -> Failure:
    """Turn an error into a failure. Of several that came together, choose the most telling."""
    leaves = list(leaves_of(error))
    leaves.sort(key=lambda leaf: not isinstance(leaf, ShipsealError))
    found = next(filter(None, map(_expected, leaves)), None) or Failure(
        Exit.USAGE,
        f"an internal error stopped the command ({type(leaves[0]).__name__})",
        "Run it again with SHIPSEAL_DEBUG=1 for the traceback, and report that as a bug.",
        "internal",
    )
    return found._replace(
        message=output.discreet(found.message), remedy=output.discreet(found.remedy)
    )


def announce(error: BaseException, *, as_json: bool, debug: bool) -> int:
    """Tell the user what went wrong, and give the exit code."""
    failure = explain(error)
    if debug and not any(map(_expected, leaves_of(error))):
        import traceback

        output.say(output.discreet("".join(traceback.format_exception(error))), err=True)
    # A reader that has seen enough, such as `head`, is not worth a message.
    if failure.exit_code == BROKEN_PIPE:
        return failure.exit_code
    output.say(f"error: {failure.message}", fg="red", err=True)
    if failure.remedy:
        output.say(failure.remedy, err=True)
    github.publish_failure(failure.message, failure.remedy)
    if as_json and not output.json_printed.get():
        output.print_json(failure.document())
    return failure.exit_code


def _expected(error: BaseException) -> Failure | None:
    match error:
        case ShipsealError():
            return Failure(error.exit_code, error.local_message, error.remedy, error.code)
        case click.ClickException():
            from shipseal.cli.echoes import without_arguments

            message = without_arguments(error.format_message(), output.arguments.get())
            context = error.ctx if isinstance(error, click.UsageError) else None
            remedy = f"See '{context.command_path} --help'." if context else ""
            return Failure(Exit.USAGE, message, remedy, "usage")
        case KeyboardInterrupt() | click.Abort():
            return Failure(INTERRUPTED, "interrupted", code="interrupted")
        case BrokenPipeError():
            return Failure(BROKEN_PIPE, "the output was closed", code="interrupted")
        case OSError():
            place = f"{plain(str(error.filename))}: " if error.filename else ""
            cause = error.strerror or str(error) or type(error).__name__
            remedy = "Check the path, its permissions and the free space." if place else ""
            return Failure(Exit.USAGE, place + cause, remedy, "file_access")
        case UnicodeEncodeError(reason="surrogates not allowed"):
            return Failure(Exit.USAGE, "an argument or a setting is not UTF-8")
        case MemoryError():
            return Failure(Exit.USAGE, "out of memory", "Run it on a machine with more memory.")
    return None
