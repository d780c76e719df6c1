import gc
import json
import os

import pytest
from hypothesis import settings

from shipseal.errors import ServiceError
from shipseal.sandbox.reader import ALLOW_UNCONFINED, confined_sandbox
from shipseal.settings import Settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--postgres",
        action="store_true",
        help="run the tests that take either store, and only those, on PostgreSQL",
    )
    parser.addoption("--forbid-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--forbid-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: left out of a run with --postgres")


def pytest_collection_modifyitems(config, items):
    def takes_either(item):
        return "new_store" in item.fixturenames and not item.get_closest_marker("sqlite_only")

    if config.getoption("--postgres"):
        config.hook.pytest_deselected(items=[item for item in items if not takes_either(item)])
        items[:] = filter(takes_either, items)


def pytest_collection_finish():
    # The SDKs' objects last as long as the run, and scanning them again and again slows it.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def sandbox_setting():
    """Let the tools start on a machine that cannot confine their sandbox, and only there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(ALLOW_UNCONFINED, raising=False)
        try:
            confined_sandbox().close()
        except ServiceError:
            patch.setenv(ALLOW_UNCONFINED, "1")
        yield


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No test sees the developer's home, credentials, signers or CI platform."""
    signers = ("VAULT_", "TRANSIT_", "COSIGN_PKCS11_")
    platforms = ("GITHUB_", "GITLAB_", "ACTIONS_", "CI_", "JENKINS_")
    for name in set(os.environ) - {ALLOW_UNCONFINED}:
        if name.startswith(("SHIPSEAL_", *signers, *platforms)):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SHIPSEAL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def postgres():
    """A server that all tests share, so none may stop it."""
    from tests.support import postgres

    with postgres.running() as server:
        yield server


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    """An API server that all tests share, so each removes the webhooks that it registers."""
    from tests.support import kubernetes

    with kubernetes.running(tmp_path_factory.mktemp("kubernetes")) as running:
        yield running


@pytest.fixture(scope="session")
def vault(tmp_path_factory):
    """A Vault with a transit engine, which all tests share, so none may stop it."""
    from tests.support import vault

    with vault.running(tmp_path_factory.mktemp("vault")) as server:
        yield server


@pytest.fixture(scope="session")
def new_store(request):
    """Call it for a `database_url`: with --postgres a new database's, else `None` for SQLite."""
    if not request.config.getoption("--postgres"):
        return lambda: None
    try:
        return request.getfixturevalue("postgres").new_database
    except pytest.skip.Exception as absent:
        pytest.fail(f"--postgres needs PostgreSQL: {absent}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    """Two reviewers and the tools as processes on PostgreSQL, shared by a module's tests."""
    from tests.support import cluster

    with cluster.running(tmp_path_factory.mktemp("cluster"), postgres.new_database()) as running:
        yield running


@pytest.fixture(scope="module")
def served(tmp_path_factory, new_store):
    """Both services on loopback, shared by a module's tests."""
    from tests.support import deployment

    with deployment.served(tmp_path_factory.mktemp("served"), new_store()) as running:
        yield running


@pytest.fixture
def embedded(tmp_path, new_store):
    """A new home, with no service running."""
    from tests.support import deployment

    with deployment.embedded(tmp_path, new_store()) as home:
        yield home


@pytest.fixture(params=["embedded", "served"])
def anywhere(request, new_store):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def issuer():
    """An OpenID Connect provider on loopback."""
    from tests.support.oidc import running_issuer

    with running_issuer() as running:
        yield running


@pytest.fixture
def logged(tmp_path, monkeypatch):
    """Call it for what the services in this process have logged during the test."""
    from shipseal.telemetry import logs

    path = tmp_path / "services.log"
    monkeypatch.setenv("SHIPSEAL_LOG", str(path))
    logs.start(Settings.read())
    yield lambda: [json.loads(line) for line in path.read_text().splitlines()]
    monkeypatch.delenv("SHIPSEAL_LOG")
    logs.start(Settings.read())
