"""Webhooks and sessions have secrets of their own, which the database does not give away."""

import base64
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from sqlalchemy import select, update

from shipseal.errors import ServiceError, UnauthenticatedError
from shipseal.files.home import Home
from shipseal.gate.access import sessions
from shipseal.gate.admin import backup, keys, webhooks
from shipseal.gate.admin.setup import open_gate
from shipseal.messages.notices import NewWebhook
from shipseal.model.identity import Caller
from shipseal.settings import Settings
from shipseal.store import identities, secrets, subscriptions, tables
from shipseal.trust.encryption import encrypt
from shipseal.trust.keys import SigningKey

STORED = Path(__file__).parents[1] / "compatibility/stored/0.1.0"
#: What 0.1.0 itself gives as the secret of the stored home's webhook.
OLD_ID, OLD_SECRET = (
    "4fdc600539c04865",
    bytes.fromhex("507065c798992624c0f58ee1e1eabdbe52e33c8f6d8437eee60c444b876a6ac4"),
)


@pytest.fixture
def home(tmp_path):
    return Home(shutil.copytree(STORED / "home", tmp_path / "home"), Settings.read())


@pytest.fixture
def opened():
    with ExitStack() as stack:

        def open_and_close_later(home, url=None):
            gate = open_gate(home, url)
            stack.enter_context(closing(gate.database))
            return gate

        yield open_and_close_later


def owner(gate):
    return Caller((gate.database.query(lambda db: identities.by_name(db, "default", "owner")),))


def replica_of(home, tmp_path):
    replica = Home(tmp_path / "replica", Settings.read())
    shutil.copytree(home.keys, replica.keys).chmod(0o500)
    return replica


def add_webhook(gate):
    hook = webhooks.add_webhook(gate, owner(gate), NewWebhook(url="https://example.org/hook"))
    return hook.id, base64.b64decode(hook.secret.removeprefix("whsec_"))


def test_an_old_webhook_keeps_its_secret(home, opened):
    assert webhooks.webhook_secret(opened(home), OLD_ID) == OLD_SECRET


def test_replicas_agree_after_an_old_backup_is_restored(home, opened, new_store, tmp_path):
    home.database.unlink()
    url = new_store() or f"sqlite:///{home.database}"
    backup.restore(STORED / "gate.backup", home, url)
    replica = replica_of(home, tmp_path)
    before = sorted(replica.keys.iterdir())
    first, second = opened(replica, url), opened(home, url)
    hook, secret = add_webhook(first)
    for gate in (first, second):
        assert webhooks.webhook_secret(gate, OLD_ID) == OLD_SECRET
        assert webhooks.webhook_secret(gate, hook) == secret
    assert sessions.resume(second, sessions.begin(first, owner(first)))[0] == owner(first)
    assert sorted(replica.keys.iterdir()) == before


def test_a_home_with_another_key_stores_no_secret(home, opened):
    own = home.reviewer_key.read_bytes()
    home.reviewer_key.write_bytes(SigningKey.generate().pem)
    stranger = opened(home)
    with pytest.raises(ServiceError) as refusal:
        add_webhook(stranger)
    assert refusal.value.code == "key_missing"
    assert list(stranger.database.query(subscriptions.webhook_tenants)) == [OLD_ID]
    home.reviewer_key.write_bytes(own)
    assert webhooks.webhook_secret(opened(home), OLD_ID) == OLD_SECRET


def test_the_database_does_not_show_a_secret(home, opened):
    gate = opened(home)
    hook, secret = add_webhook(gate)
    stored = repr(gate.database.query(lambda db: db.execute(select(tables.secrets)).all()))
    assert hook in stored
    for each in (secret, OLD_SECRET):
        assert each.hex() not in stored
        assert base64.urlsafe_b64encode(each).decode()[:40] not in stored
    webhooks.remove_webhook(gate, owner(gate), hook)
    assert gate.database.query(secrets.names) == {"sessions", f"webhook {OLD_ID}"}


@pytest.mark.parametrize("swapped", ["another name's", "another key's", "damaged"])
def test_a_secret_that_was_replaced_is_refused(home, opened, swapped):
    gate = opened(home)
    with gate.database.write() as db:
        text = {
            "another name's": secrets.find(db, f"webhook {OLD_ID}"),
            "another key's": encrypt(SigningKey.generate(), "sessions", bytes(32)),
            "damaged": "a.b.c.d.e",
        }[swapped]
        db.execute(update(tables.secrets).filter_by(name="sessions"), {"encrypted": text})
    with pytest.raises(ServiceError) as refusal:
        sessions.begin(gate, owner(gate))
    assert refusal.value.code == "key_missing"


def test_rotating_the_card_key_ends_sessions_and_leaves_webhooks(home, opened):
    gate = opened(home)
    cookie = sessions.begin(gate, owner(gate))
    keys.rotate(gate, owner(gate), "card")
    with pytest.raises(UnauthenticatedError):
        sessions.resume(gate, cookie)
    assert webhooks.webhook_secret(gate, OLD_ID) == OLD_SECRET
