"""What commands print. Users' text goes through here, so that it stays text."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar

import click

from shipseal.render.text import json_text, neutralise, plain

#: Whether this run has printed its one JSON document, so that a later error adds no second.
json_printed = ContextVar("json_printed", default=False)

#: This run's command line, whose secrets no error or warning may repeat.
arguments: ContextVar[Sequence[str]] = ContextVar("arguments", default=())

PROGRESS_DELAY_SECONDS = 0.5
#: Gets how much is done and how much there is, from one thread at a time.
Progress = Callable[[int, int], None]


def wants_json() -> bool:
    """Tell whether the command was given --json. Its stdout then takes one document, no text."""
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get("json"))


def wants_color(*, err: bool = False) -> bool:
    """Tell whether to use colour on stdout, or with `err` on stderr."""
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "") not in ("", "0"):
        return True
    return (sys.stderr if err else sys.stdout).isatty() and os.environ.get("TERM") != "dumb"


def print_json(value: object) -> None:
    """Print the run's one JSON document, which may hold anything that msgspec encodes."""
    click.echo(json_text(value).encode(), nl=False)
    json_printed.set(True)
    # Under PYTHONUNBUFFERED a write that is cut short raises nothing, but the next one does.
    click.echo()


def result(value: object) -> None:
    """Give the command's result to a program: with --json it is printed, and else it is not."""
    if wants_json():
        print_json(value)


def say(text: str = "", *, fg: str | None = None, err: bool = False) -> None:
    """Print a line, with any control characters made harmless. With --json, only on stderr."""
    if err or not wants_json():
        click.echo(click.style(neutralise(text), fg=fg), err=err, color=wants_color(err=err))


def print_file(text: str) -> None:
    """Print a file's content: exactly for a pipe, and made harmless for a terminal."""
    if not wants_json():
        click.echo(neutralise(text) if sys.stdout.isatty() else text.encode(), nl=False)


def warn(text: str) -> None:
    """Print a warning on stderr."""
    say(f"warning: {discreet(text)}", fg="yellow", err=True)


def discreet(text: str) -> str:
    """Give an error's or a warning's text without the secrets of the command line."""
    from shipseal.cli.echoes import without_secrets

    return without_secrets(text, arguments.get())


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns."""
    if wants_json():
        return
    lines = [[plain(str(cell)) for cell in row] for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


@contextmanager
def hashing_progress() -> Iterator[Progress]:
    """Give a `(bytes done, bytes in all)` callback, which on a terminal draws a bar."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    show_from = time.monotonic() + PROGRESS_DELAY_SECONDS
    bar: Progress | None = None

    def update(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and time.monotonic() >= show_from:
            bar = stack.enter_context(_bar("Hashing", of_bytes=True))
        if bar is not None:
            bar(done, total)

    with ExitStack() as stack:
        yield update


def step_progress(label: str) -> AbstractContextManager[Progress | None]:
    """On a terminal, draw a bar that pulses until its `(done, all)` callback is first called."""
    return _bar(label, of_bytes=False) if sys.stderr.isatty() else nullcontext()


@contextmanager
def _bar(label: str, *, of_bytes: bool) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    figures = (
        (progress.DownloadColumn(binary_units=True), progress.TimeRemainingColumn())
        if of_bytes
        else (progress.TimeElapsedColumn(),)
    )
    columns, console = (progress.TextColumn(label), progress.BarColumn()), Console(stderr=True)
    with progress.Progress(
        *columns, *figures, console=console, transient=True, redirect_stdout=False
    ) as display:
        task = display.add_task("", total=None)

        def update(done: int, total: int) -> None:
            display.update(task, completed=done, total=total)
            # What follows the hashing may take long, and must not run under a full bar.
            if of_bytes and done >= total:
                display.stop()

        yield update
