"""What the `policy` commands print of changes and of trials."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shipseal.cli import output
from shipseal.render.text import plain

if TYPE_CHECKING:
    from shipseal.messages.policies import PolicyChange, PolicyChanges
    from shipseal.seal.trial import Trial

_ITEMS_SHOWN = 5


def scope_name(service: str, environment: str) -> str:
    """Name an environment, or a service in it."""
    return " in ".join(filter(None, (service, environment)))


def report(done: "PolicyChanges", last_line: str) -> None:
    """Print what a request changed, as JSON or as text that ends in `last_line`."""
    output.result(done)
    print_changes(done.policies)
    if last_line:
        output.say(last_line, fg="green")


def print_changes(changes: "Sequence[PolicyChange]") -> None:
    """Print each changed setting, then what is weaker and what a lock overrules."""
    for one in changes:
        output.say(f"{scope_name(one.service, one.environment)}:")
        for line in one.changes or ("no setting changes",):
            output.say(f"  {plain(line)}")
        for label, lines in (("weaker", one.weaker), ("overruled by a lock", one.overruled)):
            for line in lines:
                output.say(f"  {label}: {plain(line)}", fg="yellow")


def print_trial(trial: "Trial") -> None:
    """Print how a release would fare under a draft, and why."""
    output.say(
        f"{trial.release}: {trial.outcome}", fg="green" if trial.outcome == "pass" else "red"
    )
    for rule in (one for one in trial.rules if one.outcome != "pass"):
        output.say(f"  {rule.rule}: {plain(rule.message)}")
        for item in rule.items[:_ITEMS_SHOWN]:
            output.say(f"    {plain(item)}")
        if len(rule.items) > _ITEMS_SHOWN:
            output.say(f"    and {len(rule.items) - _ITEMS_SHOWN:,} more, which --json lists")
    for note in trial.notes:
        output.say(f"  note: {plain(note)}")
