"""A real gate whose pages are served on loopback, and short ways to fill it."""

import datetime
import html
import re
from contextlib import closing, contextmanager, nullcontext

import httpx2
from starlette.applications import Starlette

from shipseal.canonical import canonical, sha256
from shipseal.files.artifacts import image_artifact
from shipseal.files.home import Home, read_key
from shipseal.gate.access import identities, sessions
from shipseal.gate.admin import policy_changes
from shipseal.gate.admin.setup import open_gate
from shipseal.gate.deployments import queries as deployment_queries
from shipseal.gate.deployments.deployed import deployed
from shipseal.gate.deployments.observe import observe
from shipseal.gate.releases import record as release_record
from shipseal.gate.reviews import decisions, lease, lifecycle, submit
from shipseal.gate.reviews.inputs import load_inputs
from shipseal.messages.api import Decision, NewIdentity, NewPolicy
from shipseal.messages.deployments import NewDeployment, Observation, RunningQuery
from shipseal.messages.skills import RecordRequest, ReviewRequest
from shipseal.model.artifacts import Artifact
from shipseal.model.deployments import PodImage
from shipseal.model.identity import Caller, Right
from shipseal.model.manifest import Manifest, normalise
from shipseal.model.verdict import ExceptionRequest
from shipseal.packages.components import make_component
from shipseal.readers.evidence import read_facts
from shipseal.server.pages import page_routes
from shipseal.settings import Settings
from shipseal.store import blobs
from shipseal.store import identities as stored_identities
from shipseal.trust.keys import SigningKey
from shipseal.trust.links import sign_in_link
from tests.support.evidence import encoded, junit
from tests.support.servers import free_socket, running

ALWAYS_ASK = "[tests]\n[approvals]\nrequired = 1\n"


def passing_tests(count=1):
    return junit("".join(f'<testcase name="test_{n}"/>' for n in range(count)))


def npm(name, version="1.0.0", licence="MIT"):
    return make_component(name, version, f"pkg:npm/{name}@{version}", (licence,))


def image(name, repository="registry.example.org/app"):
    """A reference whose digest follows from the name."""
    return f"{repository}@sha256:{sha256(name.encode())}"


def pod_image(given, **fields):
    if isinstance(given, PodImage):
        return given
    name, _, digest = given.partition("@sha256:")
    return PodImage(name=name, digests=(digest,) if digest else (), **fields)


def plain_client(**options):
    """For HTTP on loopback, so it loads no certificates."""
    return httpx2.Client(timeout=60, trust_env=False, verify=False, **options)


def text(reply):
    """What a page says, on one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def form(reply):
    """The hidden fields of a page's forms."""
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', reply.text))


def next_page(reply):
    found = re.search(r'rel="next" href="/ui([^"]*)"', reply.text)
    return found and html.unescape(found[1])


class Office:
    """It has the identities `owner`, `pipeline` and `approver`. No worker runs but `work`."""

    def __init__(self, gate, url):
        self.gate, self.url = gate, url
        self.keys = {"owner": read_key(gate.keyring.home.owner_key)}
        with gate.database.read() as db:
            self.callers = {"owner": Caller((stored_identities.by_name(db, "default", "owner"),))}
        self.add("pipeline", "record", "review", kind="service")
        self.add("approver", "approve")

    def add(self, name, *rights, kind="person", tenant="", provider=None):
        self.keys[name] = SigningKey.generate()
        new = NewIdentity(
            name=name,
            kind=kind,
            rights=tuple(Right(each) if isinstance(each, str) else each for each in rights),
            tenant=tenant,
            public_key=self.keys[name].public.pem,
            provider=provider,
        )
        self.callers[name] = Caller((identities.add(self.gate, self.callers["owner"], new),))

    def caller(self, names):
        """Such as "agent for owner"."""
        return Caller(tuple(self.callers[name].identity for name in names.split(" for ")))

    def policy(self, toml, environment="production", service="", by="owner"):
        new = NewPolicy(
            replace=True,
            environment=environment,
            service=service,
            name="policy.toml",
            content=toml.encode(),
        )
        policy_changes.set_policy(self.gate, self.caller(by), new)

    def record(
        self,
        release,
        components=None,
        reports=None,
        *,
        by="pipeline",
        files=(),
        images=(),
        **fields,
    ):
        service, version = release.split("@")
        digest = sha256(release.encode())
        artifacts = tuple(Artifact(name, "file", digest, 48_211) for name in files or ["app.tar"])
        artifacts += tuple(map(image_artifact, images))
        components = tuple(components or [npm("quill")])
        draft = Manifest(
            service=service, version=version, components=components, artifacts=artifacts
        )
        manifest = canonical(normalise(draft))
        request = RecordRequest(
            service=service, version=version, manifest_sha256=sha256(manifest), **fields
        )
        reports = {"junit.xml": passing_tests()} if reports is None else reports
        evidence = [(name, encoded(content)) for name, content in reports.items()]
        release_record.record(self.gate, self.caller(by), request, manifest, evidence)

    def ask(self, release, environment="production", *, by="pipeline", exceptions=None):
        service, _, version = release.partition("@")
        request = ReviewRequest(
            service=service,
            version=version,
            environment=environment,
            exceptions=tuple(ExceptionRequest(*pair) for pair in (exceptions or {}).items()),
        )
        return submit.ask(self.gate, self.caller(by), request).id

    def work(self):
        for review in lease.due(self.gate, 1000):
            self.work_on(review)

    def work_on(self, review):
        if claim := lease.claim(self.gate, review):
            with self.gate.database.read() as db:
                case = load_inputs(db, claim.inputs)
                evidence = claim.inputs.snapshot.evidence
                files = [(each.name, blobs.get(db, each.sha256)) for each in evidence]
            facts = read_facts(files, cite_statements=case.wanted_signatures.vex)
            lease.finish(self.gate, review, case, facts)

    def review(self, release, components=None, reports=None, environment="production", **fields):
        """Record, ask and judge. Gives the review's id."""
        self.record(release, components, reports, **fields)
        review = self.ask(release, environment, by=fields.get("by", "pipeline"))
        self.work()
        return review

    def deployed(self, release, by="owner", **fields):
        service, _, version = release.partition("@")
        asked = NewDeployment(service=service, version=version, **fields)
        return deployed(self.gate, self.caller(by), asked)

    def observe(self, *images, by="owner", **fields):
        """Each image is a reference, which a started container runs, or a `PodImage`."""
        asked = Observation(images=tuple(map(pod_image, images)), **fields)
        return observe(self.gate, self.caller(by), asked)

    def running(self, by="owner", **filters):
        with self.gate.database.read() as db:
            query = RunningQuery(**filters)
            return deployment_queries.running(db, self.caller(by), query, self.gate.clock())

    def approve(self, review, by="approver", comment=""):
        digest = self.stored(review).judgement.digest
        decision = Decision(decision="approve", digest=digest, comment=comment)
        decisions.decide(self.gate, self.caller(by), review, decision)

    def stored(self, review):
        with self.gate.database.read() as db:
            return lifecycle.load(db, review)

    def let_pass(self, **duration):
        later = self.gate.clock() + datetime.timedelta(**duration)
        self.gate.clock = lambda: later

    def link(self, name, review=""):
        return sign_in_link(self.keys[name], self.url, sessions.seconds(self.gate), review)

    def client(self, name=None):
        """Signed in as `name`, if one is given. It posts as a browser on our own pages would."""
        client = plain_client(base_url=f"{self.url}/ui", headers={"origin": self.url})
        if name:
            token = httpx2.URL(self.link(name)).params["token"]
            assert client.post("/sign-in/link", data={"token": token}).status_code == 303
        return client


@contextmanager
def open_office(folder, database_url=None, kind=Office):
    gate = open_gate(Home(folder, Settings.read()), database_url)
    bound, url = free_socket()
    app = Starlette(routes=page_routes(gate, url))
    with closing(gate.database), running(nullcontext(app), bound):
        yield kind(gate, url)
