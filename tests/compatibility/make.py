"""Keep what this version stores, for all later ones: python -m tests.compatibility.make NAME"""

import datetime
import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support import deployment, provenance
from tests.support.fake_registry import fake_registry

POLICY = """\
[tests]
max_flaky = 2

[licenses]
allow = ["MIT"]
only_new = true

[components]
deny = ["pkg:npm/left-pad"]

[changes]
allow_downgrades = false

[approvals]
required = 1
when = ["new-component"]

[exceptions]
approvals = 1

[[waivers]]
id = "broken_0"
reason = "It needs a printer."
owner = "platform-team"
expires = 2999-01-01
"""


def fill(gate):
    """A retired key, and releases that are sealed, revoked, refused and waiting."""
    gate.set_policy("shop", POLICY)
    approver = gate.identity("person", "approve")
    gate.key_file(approver).rename(gate.key_file("approver"))
    gate.ok("webhook", "add", "https://chat.example.org/hook", "--service", "never-released")
    build = gate.build(failed=1)

    def approved(version):
        review = gate.run("review", f"shop@{version}", *build.flags, "--json").json
        gate.ok("approve", review["id"], "--digest", review["digest"], who="approver")

    approved("1.0")
    gate.ok("key", "rotate")
    for version in ("1.1", "1.2"):
        gate.ok("review", f"shop@{version}", *build.flags)
    gate.ok("revoke", "shop@1.2", "--reason", "It leaks.")
    assert gate.run("review", "shop@1.3", *gate.build(failed=2).flags).code == 1
    added = gate.build(components={"click": "8.2.0", "jinja2": "3.1.6"})
    assert gate.run("review", "shop@2.0", *added.flags).code == 4
    return build


def fill_after_the_seal(gate, kept):
    """An image with provenance and an attached seal, which runs and which an advisory hits."""
    with fake_registry() as registry:
        copy = registry.image("web")
        image = f"registry.example.org/web@{copy.partition('@')[2]}"
        bundle, rule = provenance.sign_provenance(gate.folder / "builder", [image])
        gate.set_policy("web", f'[tests]\n[vulnerabilities]\nmode = "warn"\n{rule}')
        build = gate.build()
        files = ("--inventory", build.inventory, "--evidence", build.reports, "--evidence", bundle)
        source = ("--source", provenance.COMMIT, "--link", "ticket=https://example.org/7")
        gate.ok("review", "web@1", *files, *source, "--image", image, "--out", kept / "web-1.seal")
        gate.ok("attach", kept / "web-1.seal", "--image", copy, "--whole")
        for kind in ("blobs", "manifests"):
            (kept / "registry" / kind).mkdir(parents=True)
            for (_, digest), content in getattr(registry, kind).items():
                (kept / "registry" / kind / digest.removeprefix("sha256:")).write_bytes(content)
    (kept / "image.txt").write_text(image)

    for release in ("shop@1.1", "shop@1.0", "web@1"):
        gate.ok("deployed", release)
    containers = [{"name": "web", "image": image}, {"name": "debug", "image": "example.org/sh:1"}]
    pod = {"spec": {"containers": containers}, "status": {"phase": "Running"}}
    assert gate.run("observe", "-", stdin=json.dumps({"items": [pod]})).code == 1
    affected = [{"package": {"ecosystem": "PyPI", "name": "rich"}, "versions": ["14.0.0"]}]
    advisory = {"id": "PYSEC-2031-7", "modified": "2026-01-01T00:00:00Z", "affected": affected}
    (gate.folder / "advisory.json").write_text(json.dumps(advisory))
    assert "PYSEC-2031-7" in gate.run("recheck", "--advisories", "advisory.json").out
    today = datetime.datetime.now(datetime.UTC).date()
    gate.ok(
        "audit", "--since", today, "--until", today, "--service", "web", "--out", kept / "audit"
    )


def seal_an_index(gate, kept):
    """An image for two platforms, which the registry gives for its tag."""
    with fake_registry() as registry:
        _, (platform, _) = registry.index("api", "1")
        gate.set_policy("api", "[tests]\n")
        gate.ok("review", "api@1", *gate.build().flags, "--image", f"{registry.host}/api:1")
    (kept / "platform.txt").write_text(platform.partition("@")[2])


def main(name):
    kept = Path(__file__).parent / "stored" / name
    kept.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        with deployment.embedded(Path(scratch)) as gate:
            build = fill(gate)
            fill_after_the_seal(gate, kept)
            seal_an_index(gate, kept)
            for version in ("1.0", "1.1"):
                gate.ok("show", f"shop@{version}", "--out", kept / f"shop-{version}.seal")
            gate.ok("trust", "export", "--out", kept / "trust.json")
            gate.ok("store", "backup", kept / "gate.backup")
            (kept / "log.jsonl").write_text(gate.run("log", "export").out)
        (kept / "policy.toml").write_text(POLICY)
        shutil.copy(gate.key_file("approver"), kept)
        shutil.copytree(build.inventory.parent, kept / "files")
        unkept = shutil.ignore_patterns(".gitignore", "*.lock")
        shutil.copytree(gate.home.path, kept / "home", ignore=unkept)


if __name__ == "__main__":
    main(*sys.argv[1:])
