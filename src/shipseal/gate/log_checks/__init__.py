"""Checks of the store's records against the log, one class for each kind of record."""

from shipseal.gate.log_checks.access import Identities, Keys
from shipseal.gate.log_checks.base import RecordCheck
from shipseal.gate.log_checks.deployments import ClusterReports, Deployments, Runs
from shipseal.gate.log_checks.policies import Policies
from shipseal.gate.log_checks.rechecks import Rechecks
from shipseal.gate.log_checks.releases import LostRevocations, Seals
from shipseal.gate.log_checks.reviews import Approvals, Reviews

#: To have a new kind of record checked, write a `RecordCheck` and list it here.
KINDS: tuple[type[RecordCheck], ...] = (
    Seals,
    LostRevocations,
    Reviews,
    Approvals,
    Policies,
    Identities,
    Keys,
    Deployments,
    Runs,
    ClusterReports,
    Rechecks,
)
