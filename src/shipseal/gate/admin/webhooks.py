"""Adding and removing webhooks, and the push configurations of tasks."""

import base64
import re
import uuid

import msgspec

from shipseal.errors import InputError, NotFoundError
from shipseal.gate import events, outbox, secrets
from shipseal.gate.reviews import lifecycle
from shipseal.gate.transaction import Gate, Transaction
from shipseal.limits import LIMITS
from shipseal.messages.addresses import origin_of
from shipseal.messages.notices import NewWebhook, Webhook
from shipseal.model.identity import Caller
from shipseal.model.names import DEFAULT_TENANT, check_name, check_text
from shipseal.store import deliveries, subscriptions
from shipseal.store import secrets as stored_secrets
from shipseal.store.database import DbConnection
from shipseal.store.subscriptions import Subscription

#: How the address of a Mattermost incoming hook ends.
_MATTERMOST_HOOK = re.compile(r"/hooks/[a-z0-9]{26}$")


def is_allowed(gate: Gate, url: str) -> bool:
    """Tell whether the operator lets notices go to this address's origin."""
    return origin_of(url) in gate.notify_origins


def check_address(gate: Gate, url: str, *, by_operator: bool = False) -> None:
    """Raise InputError unless notices may be sent to this address."""
    origin = origin_of(check_text("address", url))
    if by_operator and not origin.is_private:
        raise InputError(f"{origin} is neither https nor on this machine")
    if not by_operator and not is_allowed(gate, url):
        raise InputError(
            f"notices may not be sent to {origin}",
            remedy="The reviewer's operator lists the origins in SHIPSEAL_NOTIFY_ALLOW.",
        )


def webhook_secret(gate: Gate, webhook_id: str) -> bytes:
    """Return the secret that signs a webhook's notices."""
    with gate.database.read() as db:
        return secrets.get(gate, db, secrets.of_webhook(webhook_id))


def add_webhook(gate: Gate, caller: Caller, new: NewWebhook) -> Webhook:
    """Add a webhook for the caller's tenant. Only this answer shows its secret."""
    caller.require(("admin",), "", "")
    by_operator = caller.tenant == DEFAULT_TENANT
    check_address(gate, new.url, by_operator=by_operator)
    hook = Subscription(
        id=uuid.uuid4().hex[:16],
        url=new.url,
        chain=caller.ids,
        services=tuple(check_name("service", name) for name in new.services),
        environments=tuple(check_name("environment", name) for name in new.environments),
        format=new.format or ("mattermost" if _MATTERMOST_HOOK.search(new.url) else "standard"),
    )
    with gate.transaction(caller.tenant, caller.actor) as transaction:
        _keep(transaction, hook, by_operator=by_operator)
        made = secrets.renew(gate, transaction.db, secrets.of_webhook(hook.id))
        secret = f"whsec_{base64.b64encode(made).decode()}"
        return msgspec.structs.replace(_shown(transaction.db, hook), secret=secret)


def webhooks(db: DbConnection, caller: Caller) -> list[Webhook]:
    """List the webhooks of the caller's tenant, without their secrets."""
    caller.require(("admin",), "", "")
    return [_shown(db, hook) for hook in subscriptions.find(db, caller.tenant)]


def remove_webhook(gate: Gate, caller: Caller, webhook_id: str) -> Webhook:
    """Remove a webhook with its secret and its undelivered notices."""
    caller.require(("admin",), "", "")
    with gate.transaction(caller.tenant, caller.actor) as transaction:
        for hook in subscriptions.find(transaction.db, caller.tenant):
            if hook.id == webhook_id:
                _drop(transaction, hook)
                stored_secrets.remove(transaction.db, secrets.of_webhook(hook.id))
                return _shown(transaction.db, hook)
    raise NotFoundError("there is no such webhook", remedy="`shipseal webhook list` shows them.")


def set_push(gate: Gate, caller: Caller, config: Subscription, *, catch_up: bool) -> None:
    """Store a task's push configuration, in place of the caller's earlier one of that name.

    `catch_up` sends it the review's state at once, since that may have changed already.
    """
    with lifecycle.locked(gate, config.review, caller) as (transaction, review):
        check_push(gate, config)
        for earlier in pushes(transaction.db, caller, review.id):
            if earlier.name == config.name:
                _drop(transaction, earlier)
        _keep(transaction, config, by_operator=False)
        if catch_up:
            outbox.post_to(transaction, config, lifecycle.notice_of(review))


def check_push(gate: Gate, config: Subscription) -> None:
    """Raise InputError unless a push configuration's address and credentials can be used."""
    check_address(gate, config.url)
    for text in (config.name, config.token, config.scheme, config.credentials):
        if not (check_text("push configuration", text).isascii() and text.isprintable()):
            raise InputError("a push configuration's id, token and credentials are plain ASCII")


def pushes(db: DbConnection, caller: Caller, review_id: str) -> list[Subscription]:
    """List the caller's own push configurations for a review. Others' hold their credentials."""
    review = lifecycle.visible(db, caller, review_id)
    return [
        each
        for each in subscriptions.find(db, review.tenant, review.id)
        if each.chain == caller.ids
    ]


def remove_push(gate: Gate, caller: Caller, review_id: str, name: str) -> None:
    """Remove the caller's push configuration of this name, if there is one."""
    with lifecycle.locked(gate, review_id, caller) as (transaction, review):
        for each in pushes(transaction.db, caller, review.id):
            if each.name == name:
                _drop(transaction, each)


def _keep(transaction: Transaction, new: Subscription, *, by_operator: bool) -> None:
    held = subscriptions.find(transaction.db, transaction.tenant, new.review)
    if len(held) >= LIMITS.subscriptions:
        what = "push configurations for this task" if new.review else "webhooks"
        raise InputError(
            f"there are already {LIMITS.subscriptions} {what}, which is the limit",
            remedy="Remove one first.",
        )
    subscriptions.add(transaction.db, transaction.tenant, new, by_operator=by_operator)
    transaction.log(
        events.SubscriptionAdded(id=new.id, review=new.review, origin=str(origin_of(new.url)))
    )


def _drop(transaction: Transaction, old: Subscription) -> None:
    subscriptions.remove(transaction.db, old.id)
    transaction.log(events.SubscriptionRemoved(id=old.id, review=old.review))


def _shown(db: DbConnection, hook: Subscription) -> Webhook:
    origin = str(origin_of(hook.url))
    pending = deliveries.count(db, hook)
    return Webhook(
        hook.id,
        origin,
        hook.services,
        hook.environments,
        pending,
        format=hook.format,
        gone=hook.gone,
    )
