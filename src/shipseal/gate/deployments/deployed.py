"""Recording that a release was deployed or rolled back to, or that a service has stopped."""

from shipseal.errors import InputError, NotFoundError, RefusedError
from shipseal.gate import events
from shipseal.gate.deployments import changes, queries
from shipseal.gate.transaction import Gate, Transaction
from shipseal.messages.deployments import Deployed, NewDeployment
from shipseal.model.comments import check_words
from shipseal.model.deployments import DEFAULT_CLUSTER, Deployment, Run, RunKey
from shipseal.model.identity import DEPLOY, Caller
from shipseal.model.items import some
from shipseal.model.names import check_name, check_version
from shipseal.store import deployments, seals
from shipseal.store.builds import ReleaseKey

_CAUSES = {
    "not_sealed": "has no seal in {}",
    "revoked": "had its seal for {} revoked",
    "key_revoked": "was sealed for {} with a key that is now revoked",
}


def deployed(gate: Gate, caller: Caller, asked: NewDeployment) -> Deployed:
    """Record that a release now runs, or has stopped. A repeat changes nothing.

    Raises RefusedError, once the attempt is logged, if the release has no standing seal there.
    """
    _check(asked)
    caller.require(DEPLOY, asked.service, asked.environment)
    with changes.changing(gate, caller) as transaction:
        made = _stop(transaction, asked) if asked.stopped else _deploy(transaction, asked)
        running = queries.as_releases(transaction.db, _runs(transaction, asked))
    if made and made[0].kind == "refused":
        release = f"{asked.service}@{asked.version}"
        raise RefusedError(
            f"{release} {_CAUSES[made[0].cause].format(asked.environment)}, so it was not "
            "recorded as running. The attempt is in the log",
            remedy="Deploy a release whose seal stands there, or have this one sealed with "
            f"`shipseal review {release} --env {asked.environment} --recorded`."
            if made[0].cause != "revoked"
            else "Deploy a release whose seal stands there.",
            code="deployment_refused",
        )
    return Deployed(
        service=asked.service,
        version=asked.version,
        environment=asked.environment,
        cluster=asked.cluster,
        changes=tuple(made),
        running=running,
    )


def _check(asked: NewDeployment) -> None:
    for what in ("service", "environment", "cluster"):
        check_name(what, getattr(asked, what))
    if asked.version or not asked.stopped:
        check_version(asked.version)
    if asked.stopped and asked.alongside:
        raise InputError("a release cannot both stop and run alongside others")
    check_words("reason", asked.reason, not_secret=asked.not_secret)


def _runs(transaction: Transaction, asked: NewDeployment) -> list[Run]:
    """List the service's runs in the environment, in every cluster."""
    runs = deployments.open_runs(transaction.db, transaction.tenant, asked.environment)
    return [run for run in runs if run.service == asked.service]


def _deploy(transaction: Transaction, asked: NewDeployment) -> list[Deployment]:
    db, tenant = transaction.db, transaction.tenant
    named = (asked.service, asked.version, asked.environment, asked.cluster)
    release = ReleaseKey(tenant, asked.service, asked.version)
    sealed = seals.find(db, release, asked.environment)
    if sealed is None or seals.is_withdrawn(db, sealed):
        lost = "revoked" if seals.revocation_of(db, release, asked.environment, None) else ""
        cause = seals.standing(db, sealed) if sealed else lost or "not_sealed"
        return [changes.record(transaction, events.DeploymentRefused(*named, cause, asked.reason))]

    runs = _runs(transaction, asked)
    same = [run for run in runs if run.version == asked.version]
    meant = _clusters_meant(transaction, asked)
    is_running = any(run.cluster in meant for run in same)
    others = [run for run in runs if run.cluster in meant and run not in same]
    key = RunKey(asked.environment, asked.cluster, asked.service, asked.version, "")
    last = deployments.last_deployed(db, tenant, key)
    replaced = [] if asked.alongside else others
    before = [run.version for run in reversed(replaced)]
    # A pod list may already have shown the end of the version that was deployed last.
    before += [last.version] if last and not others else []
    rollback_from = changes.rolled_back_from(transaction, sealed, before)
    if is_running and last and _repeats(asked, last, rollback_from):
        return []
    event = events.ReleaseDeployed(
        *named,
        seal_sha256=sealed.seal_sha256,
        replaces=" ".join(run.version for run in replaced if run.cluster == asked.cluster),
        rollback_from="" if asked.alongside else rollback_from,
        alongside="yes" if asked.alongside else "",
        since="" if is_running else changes.running_since(same),
        running="yes" if is_running else "",
        reason=asked.reason,
    )
    return [changes.record(transaction, event)]


def _clusters_meant(transaction: Transaction, asked: NewDeployment) -> set[str]:
    """A deployment that names no cluster is about the observed ones, if they all have names."""
    observed = changes.observed_clusters(transaction, asked.environment)
    is_unplaced = asked.cluster == DEFAULT_CLUSTER and DEFAULT_CLUSTER not in observed
    return {asked.cluster, *observed} if is_unplaced else {asked.cluster}


def _repeats(asked: NewDeployment, last: Deployment, rollback_from: str) -> bool:
    """Tell whether a deployment of a release that runs says only what the last one said.

    A pod list may still show the version that the last one went back from. Any other is news.
    """
    if last.version != asked.version or asked.alongside:
        return last.version == asked.version
    return not last.alongside and rollback_from in ("", last.rollback_from)


def _stop(transaction: Transaction, asked: NewDeployment) -> list[Deployment]:
    runs = [run for run in _runs(transaction, asked) if asked.version in ("", run.version)]
    here = [run for run in runs if run.cluster == asked.cluster]
    what = f"{asked.service}@{asked.version}".removesuffix("@")
    if runs and not here:
        raise InputError(
            f"{what} does not run in the cluster {asked.cluster} of {asked.environment}",
            remedy=f"Give --cluster one of these: {some(sorted({r.cluster for r in runs}), 20)}.",
        )
    where = {"service": asked.service, "environment": asked.environment}
    where |= {"version": asked.version} if asked.version else {}
    if not deployments.has_run(transaction.db, transaction.tenant, **where):
        raise NotFoundError(
            f"{what} has never been recorded as running in {asked.environment}",
            remedy="`shipseal running` lists what runs.",
        )
    stops = (
        events.ReleaseStopped(run.service, run.version, run.environment, run.cluster, asked.reason)
        for run in here
    )
    return [changes.record(transaction, event) for event in stops]
