"""A gate with a spring quarter behind it, and short ways to export and to read its audit."""

import csv
import datetime
from contextlib import closing, contextmanager

from shipseal.audit.check import check_folder
from shipseal.audit.export import export_audit
from shipseal.audit.saving import staged
from shipseal.errors import RefusedError
from shipseal.files.home import Home
from shipseal.gate.access import identities
from shipseal.gate.admin import keys
from shipseal.gate.admin.setup import open_gate
from shipseal.gate.deployments.deployed import deployed
from shipseal.gate.deployments.observe import observe
from shipseal.limits import LIMITS
from shipseal.messages.api import IdentityParts
from shipseal.messages.audit import AuditRequest
from shipseal.messages.deployments import NewDeployment, Observation, PodImage
from shipseal.model.duties import Author, Link
from shipseal.model.identity import Right
from shipseal.settings import Settings
from tests.gate.desk import Desk
from tests.pages.office import passing_tests
from tests.support.evidence import trivy

SPRING = {"since": "2091-04-01", "until": "2091-06-30"}
POLICY = """
[tests]
[vulnerabilities]
fail_on = "high"
[approvals]
required = 1
[exceptions]
approvals = 1
[[waivers]]
id = "CVE-2091-0001"
service = "shop"
reason = "The parser is not loaded."
owner = "platform"
expires = 2099-01-01
[[waivers]]
id = "CVE-2091-0002"
service = "payroll"
reason = "Salaries are not parsed."
owner = "finance"
expires = 2099-01-01
"""
FORMULA = '=HYPERLINK("https://example.org");@SUM(1)'
MARKUP = "<script>alert(1)</script>"


class Gatehouse(Desk):
    def at(self, time):
        moment = datetime.datetime.fromisoformat(time).replace(tzinfo=datetime.UTC)
        self.gate.clock = lambda: moment

    def ship(self, release, advisory="CVE-2091-0009", severity="LOW", by="ann", **fields):
        """Review a release, and approve it if it waits for that."""
        reports = {"junit.xml": passing_tests(), "trivy.json": trivy(advisory, Severity=severity)}
        environment = fields.pop("environment", "production")
        exceptions = fields.pop("exceptions", None)
        self.record(release, None, reports | fields.pop("reports", {}), **fields)
        review = self.ask(release, environment, exceptions=exceptions)
        self.work()
        if by and self.stored(review).state == "needs_approval":
            self.approve(review, by)
        return review

    def deploy(self, release, **fields):
        service, version = release.split("@")
        asked = NewDeployment(service=service, version=version, **fields)
        deployed(self.gate, self.caller("owner"), asked)

    def trust(self, tenant="default"):
        return self.read(keys.trust_of, tenant)

    def archive(self, who="owner", limit=LIMITS.audit_bytes, **asked):
        return export_audit(self.gate, self.caller(who), AuditRequest(**SPRING | asked), limit)

    def export(self, out, who="owner", **asked):
        with staged(self.archive(who, **asked), out) as folder:
            return check_folder(folder, self.trust(self.caller(who).tenant), None)


@contextmanager
def opened(folder, store):
    gate = open_gate(Home(folder / "home", Settings.read()), store)
    with closing(gate.database):
        yield Gatehouse(gate, "http://127.0.0.1")


def rows(folder, table, *columns):
    with (folder / f"{table}.csv").open(newline="", encoding="utf-8") as file:
        found = list(csv.DictReader(file))
    return [tuple(row[name] for name in columns) for row in found] if columns else found


def tell(gate):
    gate.at("2091-03-01T09:00:00")
    for name in ("ann", "ben", "leaver"):
        gate.add(name, "approve")
    gate.add("auditor", "read")
    gate.add("shop-auditor", Right("read", ("shop",), ("production",)))
    gate.add("both", Right("approve", ("payroll", "shop")))
    gate.add("clerk", Right("approve", ("payroll",)))
    gate.policy(POLICY)
    gate.policy("[tests]\n", "staging")
    gate.ship("shop@0.9")
    gate.ship("shop@1.0")
    gate.ship("cart@3.0")
    gate.deploy("cart@3.0")
    identities.remove(gate.gate, gate.caller("owner"), "leaver")
    gate.at("2091-03-31T23:59:59")
    gate.ship("payroll@6.0")

    gate.at("2091-04-01T00:00:00")
    gate.ship("shop@1.10", environment="staging")
    gate.ship(
        "shop@1.10",
        "CVE-2091-0001",
        "HIGH",
        source="9f2c1ab",
        authors=(Author("@dev"), Author(MARKUP)),
        links=(Link("ticket", "https://example.org/CHG-7"),),
    )
    gate.ask("shop@1.10")
    gate.work()
    gate.deploy("shop@1.10")
    gate.at("2091-04-02T10:00:00")
    gate.deploy("shop@1.0", reason=FORMULA)
    try:
        gate.deploy("shop@5.0")
    except RefusedError:
        gate.reject(gate.ship("shop@5.0", by=None))

    gate.at("2091-05-01T10:00:00")
    gate.policy(POLICY.replace('"high"', '"medium"'))
    gate.ship("payroll@7.0", "CVE-2091-0003", "HIGH", exceptions={"vulnerabilities": "Payday."})
    gate.deploy("payroll@7.0")
    miner = PodImage(name="example.org/miner", digests=("ab" * 32,))
    observe(gate.gate, gate.caller("owner"), Observation(cluster="edge", images=(miner,)))
    gate.at("2091-05-02T10:00:00")
    gate.revoke("payroll@7.0", reason="It paid twice.")
    gate.add("ben", "read")
    parts = IdentityParts(roles=("approve",))
    identities.remove_parts(gate.gate, gate.caller("owner"), "ben", parts)
    gate.at("2091-06-30T23:59:59")
    gate.ship("shop@1.11")
    gate.at("2091-07-01T00:00:00")
    gate.ship("shop@1.12")
    gate.add("newcomer", "approve")
