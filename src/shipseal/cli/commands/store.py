"""`shipseal store`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, own_home, target_options
from shipseal.errors import InputError, RefusedError

if TYPE_CHECKING:
    from shipseal.tlog.checkpoint import Checkpoint
    from shipseal.workflows.session import Target

_URL = "SHIPSEAL_DATABASE_URL"


@click.group(epilog=options.example("shipseal store backup gate.backup"))
def store() -> None:
    """Move, back up, restore or reindex the database, or recover from an older backup."""


@store.command(epilog=options.example(f"{_URL}=postgresql://db/shipseal shipseal store move"))
@options.json_option
def move() -> None:
    """Move the home's SQLite database into the empty PostgreSQL of SHIPSEAL_DATABASE_URL."""
    from shipseal.gate.admin import backup as admin_backup

    home = own_home()
    if not (url := home.settings.database_url):
        raise InputError(f"{_URL} is not set", remedy="Set it to the database to move into.")
    advice = f"From now on this home needs {_URL}."
    _report("Moved", admin_backup.move(home, url), advice)


@store.command(epilog=options.example("shipseal store backup gate.backup"))
@click.argument("file", type=options.PATH)
@options.json_option
def backup(file: Path) -> None:
    """Copy the database, even while it is in use, to a new file. It holds no private key."""
    from shipseal.files.output_kinds import BACKUP
    from shipseal.files.outputs import check_output
    from shipseal.gate.admin import backup as admin_backup
    from shipseal.hosting.homes import read_only_store

    check_output(file, BACKUP)
    home = own_home()
    with closing(read_only_store(home, migrated=False)) as database:
        size = admin_backup.back_up(database, file)
    output.result({"file": str(file), "size": size})
    output.say(f"Saved {file}, with {size:,} log entries.", fg="green")
    output.say(f"A restore also needs {home.keys}, which is not in it.")


@store.command(epilog=options.example("shipseal store restore gate.backup"))
@click.argument("file", type=options.PATH)
@options.json_option
def restore(file: Path) -> None:
    """Load a backup into an empty database of either kind. The home must have its keys."""
    from shipseal.gate.admin import backup as admin_backup
    from shipseal.gate.admin import rollback

    home = own_home()
    checkpoint, signs = admin_backup.restore(file, home, home.settings.database_url or None)
    advice = "If anything changed after the backup, run `shipseal store recover TRUST_FILE`."
    if signs:
        output.warn(f"the backup is older than this home: {'; '.join(signs)}")
        advice = f"Nothing is sealed until that is settled. {rollback.REMEDY}"
    _report("Restored", checkpoint, advice)


@store.command(epilog=options.example("shipseal store recover trust.json"))
@click.argument("files", metavar="[TRUST_FILE]...", type=options.PATH, nargs=-1)
@click.option(
    "--accept-loss",
    is_flag=True,
    help="Go on although the files do not reach the end of the lost history.",
)
@options.signer_option
@target_options
@options.json_option
def recover(
    files: tuple[Path, ...], accept_loss: bool, signer: str | None, target: "Target"
) -> None:
    """Take back in the revocations and key changes that an older backup lacks, and seal again.

    Give the newest trust file of each tenant. The loss is logged.
    """
    from shipseal.files.keys import read_trust_file
    from shipseal.gate.admin import next_key
    from shipseal.messages.api import Recovery, RecoveryRequest

    if target.trust and not files:
        files = (target.trust,)
    contents = tuple(read_trust_file(path).to_json() for path in files)
    with next_key.offered(target.home, signer, recovering=True) as successor:
        request = RecoveryRequest(
            trust_files=contents, accept_loss=accept_loss, successor=successor
        )
        done = call(target, lambda session: session.api.post("recover", request, Recovery))
    if successor and successor not in done.keys:
        target.home.discard_key(successor)
        output.warn("the sealing key stays as it was. `shipseal key rotate --signer` changes it.")
    if output.wants_json():
        output.print_json(done)
    elif done == Recovery():
        output.say("Neither the home nor a given file knows more than the store.")
    else:
        output.say("Recovered. The loss is logged, and sealing goes on.", fg="green")
        if done.lost_log_size:
            output.say(f"The lost log had reached {done.lost_log_size:,} entries.")
        for release in done.revocations:
            output.say(f"Revoked again: {release}")
        for key_id in done.keys:
            output.say(f"Added, retired or revoked: the key {key_id[:16]}")
        for gap in done.gaps:
            output.warn(f"{gap}. Revoke again any release or key that is not listed here.")
        output.say(
            "Seals, rejections, policies, identities and deployments from after the backup do not "
            "come back. Remove again any identity that was removed, set again any policy that was "
            "set, and record what runs with `shipseal deployed` or `shipseal observe`."
        )
        output.say("Give every verifier and client a new `shipseal trust export`.")


@store.command(epilog=options.example("shipseal store reindex"))
@options.json_option
def reindex() -> None:
    """Make the index that `find` reads anew, from the seals and reviews. Sealing waits for it."""
    from shipseal.hosting.homes import read_only_store
    from shipseal.model.items import counted
    from shipseal.store import search_index
    from shipseal.store.database import Database

    # Opening it to read first refuses a store that is missing, or of another version.
    with (
        closing(read_only_store(own_home())) as found,
        closing(Database(found.url)) as database,
        database.write() as db,
    ):
        releases, damaged = search_index.rebuild(db)
    if damaged:
        raise RefusedError(
            f"the stored files of {damaged:,} of {counted(releases, 'sealed release')} are damaged",
            remedy="The rest are indexed. Restore the database from a backup.",
        )
    output.result({"releases": releases})
    output.say(f"Indexed {counted(releases, 'sealed release')}.", fg="green")


def _report(done: str, checkpoint: "Checkpoint", advice: str) -> None:
    head = {"origin": checkpoint.origin, "size": checkpoint.size, "root": checkpoint.root.hex()}
    output.result(head)
    output.say(f"{done}. The log is intact: {checkpoint.size:,} entries.", fg="green")
    output.say(advice)
