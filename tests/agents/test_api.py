"""`shipseal.check`, `review` and `verify`."""

import ast
import asyncio
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import shipseal
from tests.support.builds import APPROVAL_POLICY, write_build
from tests.support.codes import raises_code

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()


@pytest.fixture
def use(monkeypatch):
    def settle_in(gate):
        for name, value in gate.settings().items():
            if value:
                monkeypatch.setenv(name, str(value))
        return gate

    return settle_in


def files(build):
    return {"inventory": build.inventory, "evidence": build.reports, "artifacts": [build.dist]}


def loaded_by(code):
    script = f"import sys; old = set(sys.modules); {code}; print(*set(sys.modules) - old)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_importing_loads_nothing_and_the_offline_calls_no_sdk(tmp_path):
    assert loaded_by("import shipseal") == {"shipseal"}
    build = write_build(tmp_path)
    (policy := tmp_path / "policy.toml").write_text("[tests]\n")
    call = f"check(inventory='{build.inventory}', evidence='{build.reports}', policy='{policy}')"
    loaded = loaded_by(f"from shipseal import *; {call}")
    assert not loaded & {"a2a", "google.adk", "mcp", "sqlalchemy", "starlette", "click"}


def test_review_passes_on_no_warning_of_the_a2a_sdk(tmp_path):
    build = write_build(tmp_path)
    (policy := tmp_path / "policy.toml").write_text("[tests]\n")
    given = f"inventory='{build.inventory}', evidence='{build.reports}', policy='{policy}'"
    script = f"import shipseal; shipseal.review('shop@1.0', {given})"
    run = subprocess.run(
        [sys.executable, "-W", "always", "-c", script],
        env={"SHIPSEAL_HOME": os.environ["SHIPSEAL_HOME"]},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, "A2A tracing" in run.stderr) == (0, False), run.stderr


def test_the_public_names_are_the_typed_and_documented_ones():
    stub = ast.parse(Path(shipseal.__file__).with_suffix(".pyi").read_text())
    typed = {n.names[0].asname: n.module for n in stub.body if isinstance(n, ast.ImportFrom)}
    assert typed == {name: getattr(shipseal, name).__module__ for name in shipseal.__all__}
    assert all(re.search(rf"`{name}\b", PAGE) for name in shipseal.__all__)
    assert not hasattr(shipseal, "approve")


def test_the_example_on_the_page(embedded, use, monkeypatch, capsys):
    use(embedded).set_policy("shop", "[tests]\n")
    write_build(embedded.folder).inventory.rename(embedded.folder / "bom.json")
    embedded.trust_file().rename(embedded.folder / "trust.json")
    monkeypatch.chdir(embedded.folder)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("1 verified")


def test_check_returns_only_a_pass(tmp_path):
    (policy := tmp_path / "policy.toml").write_text(APPROVAL_POLICY)
    build = write_build(tmp_path)
    verdict = shipseal.check(inventory=build.inventory, evidence=build.reports, policy=policy)
    assert ([rule.name for rule in verdict.rules], verdict.approvals_required) == (["tests"], 1)

    write_build(tmp_path, failed=1)
    for evidence, state, code in ((str(build.reports), "fail", 1), ((), "incomplete", 3)):
        with pytest.raises(shipseal.NotPassedError, match="tests: ") as caught:
            shipseal.check(inventory=iter([build.inventory]), evidence=evidence, policy=policy)
        # As it comes back from a process pool.
        refusal = pickle.loads(pickle.dumps(caught.value))
        assert (refusal.state, refusal.verdict.rules[0].outcome) == (state, state)
        assert refusal.exit_code == code
    with pytest.raises(shipseal.InputError, match="absent"):
        shipseal.check(inventory=tmp_path / "absent", policy=policy)


def test_review_raises_until_it_is_sealed_and_after_it_is_revoked(served, use):
    release = f"{use(served).service(APPROVAL_POLICY)}@1.0"

    def refusal(**options):
        with pytest.raises(shipseal.NotPassedError) as caught:
            shipseal.review(release, **options)
        return caught.value

    nothing = refusal()
    assert (nothing.state, nothing.verdict, nothing.exit_code) == ("needs_evidence", None, 3)
    assert "broken_0" in refusal(**files(served.build(failed=1))).verdict.rules[0].items[0]
    waiting = refusal(**files(served.build()))
    assert (waiting.state, waiting.exit_code) == ("needs_approval", 4)
    assert waiting.approval_url.endswith(waiting.review_id)

    digest, approver = (
        served.ok("show", waiting.review_id)["digest"],
        served.identity("person", "approve"),
    )
    served.ok("approve", waiting.review_id, "--digest", digest, who=approver)
    assert shipseal.review(release).seal.startswith(b"PK")
    served.ok("revoke", release, "--reason", "It loses orders.")
    assert refusal().exit_code == 1


def test_verify_raises_on_any_difference_and_both_work_inside_an_event_loop(served, use):
    release, build = f"{use(served).service()}@1.0", served.build()
    expected = {"trust": served.trust_file(), "release": release}
    seal = served.folder / "api.seal"

    async def agent():
        sealed = shipseal.review(release, **files(build))
        verified = shipseal.verify(
            sealed.save(seal), build.dist, **expected, reviewer=served.reviewer
        )
        assert (verified.manifest_sha256, verified.compared) == (sealed.manifest_sha256, 1)

    asyncio.run(agent())
    (build.dist / "app.bin").write_text("App")
    with pytest.raises(shipseal.MismatchError) as caught:
        shipseal.verify(seal, build.dist, **expected)
    assert caught.value.changed == ("app.bin",)
    with pytest.raises(shipseal.MismatchError) as caught:
        shipseal.verify(seal, **expected)
    assert "app.bin" in caught.value.missing and "--seal-only" in caught.value.remedy
    with raises_code("wrong_release", shipseal.RefusedError, match="staging"):
        shipseal.verify(seal, seal_only=True, environment="staging", **expected)


def test_a_caller_who_is_denied_gets_a_service_error(served, use, monkeypatch):
    release = f"{use(served).service()}@1.0"
    monkeypatch.setenv("SHIPSEAL_KEY", str(served.key_file(served.identity("agent", "review"))))
    with raises_code("missing_role", shipseal.ServiceError, match="record"):
        shipseal.review(release, **files(served.build()))
