"""The floor of a large review: the work on its bytes that keeping and sealing them asks for.

It lists an inventory, reads the baseline, stores and zips all three, and checks the zip. It
screens, judges, indexes and signs nothing. Run it with the inventory and a folder of its own.
"""

import gc
import hashlib
import io
import re
import sqlite3
import sys
import zipfile
from importlib import import_module
from operator import itemgetter
from pathlib import Path

import msgspec

_LIBRARIES = ("anyio", "click", "cryptography.x509", "joserfc.jws", "sqlalchemy")
_SPLIT = re.compile("(pkg:[a-z]+/([^@]+)@([^?]+)).*").fullmatch


class _Entry(msgspec.Struct, gc=False):
    purl: str
    licenses: msgspec.Raw


class _Bom(msgspec.Struct):
    components: list[_Entry]


def _manifest(inventory: bytes) -> bytes:
    entries = msgspec.json.decode(inventory, type=_Bom).components
    found = {each.purl: (*_SPLIT(each.purl).group(2, 3, 1), each.licenses) for each in entries}
    return msgspec.json.encode(sorted(found.values(), key=itemgetter(0)))


def _keep(store: sqlite3.Connection, *files: bytes) -> None:
    rows = [(hashlib.sha256(data).hexdigest(), data) for data in files]
    with store:
        store.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", rows)


def main(inventory: Path, folder: Path) -> None:
    gc.disable()
    for name in _LIBRARIES:
        import_module(name)
    store = sqlite3.connect(folder / "bare.db")
    store.execute("PRAGMA journal_mode = WAL")
    store.execute("CREATE TABLE IF NOT EXISTS files (sha256 TEXT PRIMARY KEY, data BLOB)")
    members = {"inventory": inventory.read_bytes()}
    members["manifest"] = _manifest(members["inventory"])
    first = store.execute("SELECT data FROM files ORDER BY rowid LIMIT 1").fetchone()
    members["baseline"] = first[0] if first else members["manifest"]
    msgspec.json.decode(members["baseline"], type=list[tuple[str, str, str, msgspec.Raw]])
    # As in the benchmark's reviews, the inventory is the same each time and the manifest is new.
    version = store.execute("SELECT count(*) FROM files").fetchone()[0]
    members["manifest"] += b" " * version
    _keep(store, members["manifest"], members["inventory"])

    seal = io.BytesIO()
    with zipfile.ZipFile(seal, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    _keep(store, seal.getvalue())
    with zipfile.ZipFile(seal) as archive:
        for name in members:
            hashlib.sha256(archive.read(name))
    (folder / "bare.seal").write_bytes(seal.getvalue())
    store.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
