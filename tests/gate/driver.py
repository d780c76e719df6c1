"""Drives a real gate in the terms of model.py. Every call that test_model.py makes is here."""

import datetime
import json
from typing import get_args

from shipseal.canonical import canonical, sha256
from shipseal.errors import DeniedError, ShipsealError
from shipseal.files.artifacts import image_artifact
from shipseal.files.home import Home
from shipseal.gate.access import identities
from shipseal.gate.admin import backup, keys, recovery
from shipseal.gate.admin.log import check_log
from shipseal.gate.admin.setup import open_gate
from shipseal.gate.rechecks.recheck import recheck
from shipseal.gate.releases import history, record, sealing, search
from shipseal.gate.reviews import inbox, lease, queries, submit
from shipseal.messages.api import RecoveryRequest, ReviewQuery, Revoke
from shipseal.messages.rechecks import RecheckRequest
from shipseal.messages.search import FindQuery
from shipseal.messages.skills import RecordRequest, ReviewRequest
from shipseal.model.artifacts import Artifact
from shipseal.model.identity import Right
from shipseal.model.manifest import Manifest, normalise
from shipseal.model.records import timestamp
from shipseal.model.review import Label
from shipseal.model.verdict import ExceptionRequest
from shipseal.seal.verify import verify_seal
from shipseal.settings import Settings
from shipseal.store import log
from tests.gate.desk import Desk
from tests.gate.model import Place
from tests.gate.model_rechecks import LATER_ADVISORY
from tests.gate.model_running import image_name
from tests.pages.office import image, npm
from tests.support import osv
from tests.support.evidence import encoded, grype, junit

ADVISORY = "CVE-2031-0001"
LABELS = get_args(Label)


def refusal(call, *args, **fields):
    """Make a call, and give the name of the error that refused it, or `None`."""
    try:
        call(*args, **fields)
    except ShipsealError as error:
        return "DeniedError" if isinstance(error, DeniedError) else type(error).__name__
    return None


def place_of(found):
    return Place(found.service, found.version, found.environment)


def artifact_digest(artifact):
    return sha256(artifact.encode())


def report_files(reports):
    cases = f'<testcase name="works" time="{reports.rerun}"/>'
    cases += '<testcase name="breaks"><failure/></testcase>' * reports.failed_tests
    files = [("junit.xml", encoded(junit(cases)))]
    if reports.scan:
        # A scan with no match at all would not show that it looked at this release.
        found = grype(ADVISORY) if reports.scan == "vulnerable" else grype("GO-1", severity="Low")
        files.append(("grype.json", encoded(found)))
    return files


class Driver(Desk):
    """A gate with its own clock. `new_store` gives the URL of an empty store, or `None`."""

    def __init__(self, folder, new_store):
        self.folder, self.new_store = folder, new_store
        self.home = Home(folder / "home", Settings.read())
        tomorrow = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=1)
        self.start = self.now = tomorrow.replace(hour=0, minute=0, second=0, microsecond=0)
        super().__init__(self._open(new_store()), "http://127.0.0.1")
        self._logged = self.log_size()

    def _open(self, url):
        gate = open_gate(self.home, url)
        gate.clock = self._tick
        return gate

    def _tick(self):
        self.now += datetime.timedelta(milliseconds=50)
        return self.now

    def close(self):
        self.gate.database.close()

    # Changes.

    def pass_days(self, days):
        self.now += datetime.timedelta(days=days)

    def next_second(self):
        """Go to the start of the next second, in which a change will be dated, and give it."""
        self.now = self.now.replace(microsecond=0) + datetime.timedelta(seconds=1)
        return timestamp(self.now)

    def set_policy(self, policy, environment, service):
        text = f'[tests]\n[approvals]\nrequired = {policy.approvals}\nwhen = ["{policy.when}"]\n'
        text += f"[exceptions]\napprovals = {policy.exceptions}\n" * bool(policy.exceptions)
        text += "[vulnerabilities]\n" * policy.scan
        text += '[promotion]\nfrom = "staging"\n' * policy.promotion
        if policy.waiver_ends is not None:
            ends = self.start.date() + datetime.timedelta(days=policy.waiver_ends)
            text += f'[[waivers]]\nid = "{ADVISORY}"\nreason = "Unused."\nowner = "team"\n'
            text += f"expires = {ends}\n"
        self.policy(text, environment, service)

    def recheck(self, advisory, by, place=None):
        entry = osv.affected("left-pad", osv.span("introduced 0"))
        given = osv.record(
            LATER_ADVISORY, entry, severity=advisory.severity, aliases=["CVE-2031-9"]
        )
        given |= {"withdrawn": given["modified"]} if advisory.withdrawn else {}
        read = osv.advisories(given, *[osv.catalog("CVE-2031-9")] * advisory.exploited)
        asked = RecheckRequest(advisories=read, **(place._asdict() if place else {}))
        return recheck(self.gate, self.caller(by), asked)

    def record_build(self, release, name, by, inventory=None, reports=None):
        service, version = release.split("@")
        shipped = {"components": ()}
        if inventory:
            artifact = Artifact("app.tar", "file", artifact_digest(inventory.artifact), 1)
            built = image_name(release, inventory)
            artifacts = (artifact, image_artifact(image(built))) if built else (artifact,)
            shipped = {"components": tuple(map(npm, inventory.packages)), "artifacts": artifacts}
        manifest = canonical(normalise(Manifest(service=service, version=version, **shipped)))
        request = RecordRequest(
            service=service,
            version=version,
            manifest_sha256=sha256(manifest),
            build=name,
            part="" if inventory and reports else "1/2" if inventory else "2/2",
        )
        files = report_files(reports) if reports else []
        record.record(self.gate, self.caller(by), request, manifest, files)

    def submit(self, place, by, exceptions=(), build=""):
        asked = tuple(ExceptionRequest(rule, "It cannot wait.") for rule in exceptions)
        request = ReviewRequest(**place._asdict(), build=build, exceptions=asked)
        return submit.ask(self.gate, self.caller(by), request).id

    def cancel(self, review, by):
        submit.cancel(self.gate, self.caller(by), review)

    def revoke_release(self, place):
        asked = Revoke(environment=place.environment)
        sealing.revoke(self.gate, self.caller("owner"), place.service, place.version, asked)

    def rotate_key(self):
        keys.rotate(self.gate, self.caller("owner"), "seal")

    def revoke_key_by_id(self, key):
        keys.revoke(self.gate, self.caller("owner"), key)

    def add_reader(self, name, environment):
        self.add(name, Right("read", (), (environment,)))

    def remove(self, name):
        identities.remove(self.gate, self.caller("owner"), name)

    def back_up(self):
        path = self.folder / f"{self._tick().timestamp()}.backup"
        backup.back_up(self.gate.database, path)
        return path, dict(self.callers)

    def restore(self, saved):
        """Put a backup in the store's place. Tells whether the gate calls it an older one."""
        self.close()
        for path in self.home.path.glob(f"{self.home.database.name}*"):
            path.unlink()
        url, self.callers = self.new_store(), dict(saved[1])
        _, signs_of_loss = backup.restore(saved[0], self.home, url)
        self.gate = self._open(url)
        self._logged = self.log_size()
        return bool(signs_of_loss)

    def recover(self, *trusts):
        asked = RecoveryRequest(trust_files=tuple(trust.to_json() for trust in trusts))
        recovery.recover(self.gate, self.caller("owner"), asked)

    def drain(self, reviews):
        """Work until nothing is due. Lists the reviews that came to rest, in the log's order."""
        while due := lease.due(self.gate, 1000):
            # In an order that is the same in every run, so that a failure can be repeated.
            self.work_on(min(due, key=reviews.index))
        entries = self.read(lambda db: list(log.entries(db)))[self._logged :]
        self._logged += len(entries)
        return [
            entry["details"]["review"]
            for entry in map(json.loads, entries)
            if entry["event"].startswith("review.") and entry["event"] != "review.received"
        ]

    # Readers.

    def log_size(self):
        return self.read(log.head).size

    def listed(self, by="owner", **filters):
        query = ReviewQuery(limit=100, **filters)
        return self.read(queries.listing, self.caller(by), query).reviews

    def of_release(self, place):
        return self.read(queries.review_of_release, self.caller("owner"), *place).id

    def releases(self, by):
        return self.read(queries.releases, self.caller(by))

    def inbox(self, by):
        return self.read(inbox.inbox, self.caller(by))

    def find(self, text, by, **filters):
        return self.read(search.find, self.caller(by), FindQuery(text=text, **filters))

    def services(self, by):
        """Give each line's standing version with its figures, and each version's standing."""
        found = {}
        for line in self.read(history.lines, self.caller(by)):
            current = self.read(history.current, line)
            if current:
                shown = history.figures(self.gate.database, current.facts_sha256)
                high = None if shown.vulnerabilities is None else shown.vulnerabilities["high"]
                current = current.version, shown.failed, high
            every = self.read(history.releases, line, 0, line.releases)
            found[line.service, line.environment] = current, [(s.version, now) for s, now in every]
        return found

    def seal_bytes(self, review):
        return self.read(queries.seal_of, self.caller("owner"), review)

    def verify(self, data, trust, place):
        sealed = verify_seal(data, trust, source="the seal", **place._asdict())
        sealed.replay()
        return sealed

    def trust(self):
        return keys.current_trust(self.gate, self.caller("owner"))

    def sealing_key(self):
        (key,) = self.trust().current("seal")
        return key

    def check_log(self):
        return check_log(self.gate, self.caller("owner"))
