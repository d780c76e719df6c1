"""A gate with running releases, and short ways to recheck them through the use cases."""

import datetime
from contextlib import closing, contextmanager

import msgspec
from sqlalchemy import select

from shipseal.files.home import Home
from shipseal.gate.admin import webhooks
from shipseal.gate.admin.setup import open_gate
from shipseal.gate.deployments.deployed import deployed
from shipseal.gate.rechecks.queries import overview
from shipseal.gate.rechecks.recheck import recheck
from shipseal.gate.releases import search
from shipseal.messages.deployments import NewDeployment
from shipseal.messages.notices import NewWebhook, Notice
from shipseal.messages.rechecks import RecheckRequest
from shipseal.messages.search import FindQuery
from shipseal.settings import Settings
from shipseal.store import tables
from tests.gate.desk import Desk
from tests.pages.office import passing_tests
from tests.support.evidence import grype
from tests.support.osv import advisories

SCANNED = "[tests]\n[vulnerabilities]\n"
#: A scan with no match at all would not show that it looked at the release.
MILD_SCAN = grype("MILD-1", severity="Low")


class Watch(Desk):
    def ship(self, release="shop@1", components=None, environment="production", **reports):
        reports = {"junit.xml": passing_tests(), "scan": MILD_SCAN, **reports}
        review = self.review(release, components, reports, environment)
        assert self.stored(review).state == "sealed", self.stored(review).message
        self.deploy(release, environment)

    def deploy(self, release, environment="production"):
        service, version = release.split("@")
        asked = NewDeployment(service=service, version=version, environment=environment)
        deployed(self.gate, self.caller("owner"), asked)

    def waiver(self, name, days=1):
        ends = self.gate.clock().date() + datetime.timedelta(days=days)
        return f'[[waivers]]\nid = "{name}"\nreason = "Unused."\nowner = "team"\nexpires = {ends}\n'

    def recheck(self, *documents, by="owner", **fields):
        asked = RecheckRequest(advisories=advisories(*documents), **fields)
        return recheck(self.gate, self.caller(by), asked)

    def judged(self, *documents, **fields):
        """The one release's outcome, and the status of each hit but the mild one."""
        (one,) = self.recheck(*documents, **fields).releases
        return one.outcome, {h.id: h.status for h in one.vulnerabilities if h.id != "MILD-1"}

    def open_hits(self):
        releases = overview(self.gate, self.caller("owner")).releases
        return [hit.id for one in releases for hit in one.known.hits if hit.needs_action]

    def found(self, text, by="owner"):
        found = self.read(search.find, self.caller(by), FindQuery(text=text))
        return [f"{one.service}@{one.version}" for one in found.releases]

    def listen(self):
        """Add a webhook. Nothing delivers its notices, so they stay in the outbox."""
        webhooks.add_webhook(self.gate, self.caller("owner"), NewWebhook("http://127.0.0.1:9/"))

    def events(self):
        rows = self.rows(tables.outbox)
        notices = (msgspec.json.decode(row.document, type=Notice) for row in rows)
        return sorted((one.event, one.advisory or one.waiver) for one in notices)

    def rows(self, table):
        return self.read(lambda db: db.execute(select(table).order_by(*table.primary_key)).all())


@contextmanager
def open_watch(folder, database_url):
    gate = open_gate(Home(folder, Settings.read()), database_url)
    with closing(gate.database):
        watch = Watch(gate, "http://127.0.0.1")
        watch.policy(SCANNED)
        yield watch
