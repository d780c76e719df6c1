"""The checks in their order. One that fails leaves out only those that rest on it."""

from collections.abc import Iterator
from contextlib import closing

import anyio

from shipseal.client import credentials
from shipseal.doctor import local, remote, trusting
from shipseal.doctor.findings import Diagnosis, log_verified, problem, signer_failed
from shipseal.errors import ServiceError, ShipsealError, UnauthenticatedError
from shipseal.files.home import Home
from shipseal.hosting import background
from shipseal.hosting.homes import read_only_store
from shipseal.messages.addresses import local_reviewer
from shipseal.messages.api import SignerCheck
from shipseal.model.identity import AUDIT, Caller, Identity
from shipseal.model.names import DEFAULT_TENANT
from shipseal.server.middleware.admission import Admission
from shipseal.trust.signer import Signer
from shipseal.trust.signers.remote import RemoteSigner
from shipseal.trust.trustfile import EPHEMERAL_ORIGIN, Trust
from shipseal.workflows import log as log_workflow
from shipseal.workflows.session import Session, Target, run


def examine(target: Target) -> list[Diagnosis]:
    """Run every check that applies to the target, and return the findings."""
    keys = {
        "SHIPSEAL_KEY": target.settings.key,
        "SHIPSEAL_SIGNING_KEY": target.settings.signing_key,
    }
    found = [*filter(None, map(local.exposed_key_file, keys, keys.values()))]
    found += _shared(target, target.reviewer) if target.reviewer else _embedded(target)
    if target.tools:
        found += anyio.run(remote.probe, "tools", target.tools, target.settings)
    for service in background.status(target.home) if target.home.services.exists() else ():
        if not service.ready:
            message = f"the {service.role} that `up` started does not answer"
            remedy = f"Read {service.log}, then run `shipseal down` and `shipseal up`."
            found.append(Diagnosis("services", "warning", message, remedy))
        elif service.signer == "down" and not target.reviewer:
            message = "the reviewer that `up` started cannot use its signer"
            remedy = f"{service.log} says why. It has the variables that `up` was run with."
            found.append(Diagnosis("services", "problem", message, remedy))
    return found


def _shared(target: Target, url: str) -> Iterator[Diagnosis]:
    probed = anyio.run(remote.probe, "reviewer", url, target.settings)
    yield from probed
    if probed[0].status == "problem":
        return
    try:
        identity = run(target, lambda session: session.api.get("me", Identity))
    except ShipsealError as error:
        yield problem("identity", error)
        return
    yield _known_as(identity)
    if identity.tenant == DEFAULT_TENANT and Caller((identity,)).may(("admin",), "", ""):
        yield from _reviewers_signer(target)
    if Caller((identity,)).may(AUDIT, "", ""):
        try:
            yield log_verified(run(target, log_workflow.check_records))
        except ShipsealError as error:
            yield problem("log", error)

    async def compare(session: Session) -> Diagnosis:
        known = target.trust_file() or await session.trust()
        current = await session.api.get("trust", Trust, known=known.checkpoint)
        return trusting.compare(known, current)

    try:
        yield run(target, compare)
    except ShipsealError as error:
        yield problem("trust", error)


def _reviewers_signer(target: Target) -> Iterator[Diagnosis]:
    try:
        told = run(target, lambda session: session.api.post("keys/check", {}, SignerCheck))
    except ShipsealError as error:
        yield Diagnosis("keys", "warning", f"the signer was not checked: {error.message}")
        return
    if told.problem:
        yield signer_failed(ServiceError(told.problem, remedy=told.remedy))
    elif told.remote:
        yield Diagnosis("keys", "ok", "the reviewer's signer signs")


def _embedded(target: Target) -> Iterator[Diagnosis]:
    home, given, stored = target.home, None, None
    try:
        given = credentials.sealing_signer(home)
        if isinstance(given, RemoteSigner) and (failure := given.check()):
            # The other checks would only say that the key is not there.
            yield signer_failed(failure.cause)
            return
    except ShipsealError as error:
        yield problem("keys", error)
    if not local.is_made(home):
        yield local.unmade_home(home)
    else:
        try:
            stored = local.read_store(home)
        except ShipsealError as error:
            yield problem("home", error)
    if stored:
        yield from local.home_findings(home, stored, given)
        yield anyio.run(_local_identity, home)
    try:
        if known := target.trust_file():
            yield _local_trust(home, known, stored, given)
    except ShipsealError as error:
        yield problem("trust", error)


def _local_trust(
    home: Home, known: Trust, stored: local.StoreSummary | None, given: Signer | None
) -> Diagnosis:
    if known.origin == EPHEMERAL_ORIGIN:
        return trusting.serverless(known, given)
    if stored:
        lost = local.lost_history(home, known) if known.origin == stored.trust.origin else None
        return lost or trusting.compare(known, stored.trust)
    message = "it can be read, but there is no reviewer to compare it with"
    return Diagnosis("trust", "warning", message, "Give --reviewer to learn whether it is current.")


async def _local_identity(home: Home) -> Diagnosis:
    url = local_reviewer()
    try:
        if (credential := credentials.choose(home)) is None:
            raise UnauthenticatedError("there is no credential")
        with closing(read_only_store(home)) as database:
            admitted = await Admission(database, (url,)).identify(await credential.token(url, None))
    except UnauthenticatedError as error:
        # The reason is for the log of a server. Here the caller can read the store anyway.
        return Diagnosis("identity", "problem", error.reason, error.remedy)
    except ShipsealError as error:
        return problem("identity", error)
    return _known_as(admitted.caller.identity)


def _known_as(identity: Identity) -> Diagnosis:
    roles = ", ".join(sorted({right.role for right in identity.rights})) or "no role"
    return Diagnosis("identity", "ok", f"{identity.name} ({identity.kind}): {roles}")
