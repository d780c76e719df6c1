"""TLS, mutual TLS, the trial authority, and tokens that never cross a network in clear."""

import contextlib
import datetime
import ssl
import stat
import subprocess

import pytest
from starlette.responses import JSONResponse

from shipseal.client import tls
from shipseal.client.connection import open_connection
from shipseal.client.credentials import FixedToken
from shipseal.errors import InputError, ServiceError
from shipseal.hosting.listener import Listener
from shipseal.hosting.reviewer import reviewer_service
from shipseal.hosting.tools import tools_service
from shipseal.hosting.trial_ca import write_trial
from shipseal.settings import Settings
from shipseal.store.database import Database
from tests.identity.calls import refused
from tests.support import cli, deployment
from tests.support.codes import raises_code
from tests.support.programs import program
from tests.support.servers import free_socket, running

HOSTS = ("server,127.0.0.1", "client")


@pytest.fixture(scope="module")
def certs(tmp_path_factory):
    """Two authorities, and a third whose certificates have run out."""
    folder = tmp_path_factory.mktemp("certs")
    for name in ("ours", "theirs"):
        assert cli.run("tls", *HOSTS, "--out", folder / name).code == 0
    long_ago = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=31)
    write_trial(folder / "old", HOSTS, long_ago, 30)
    return folder


def client(certs, trusts="ours", shows="ours"):
    return {
        "SHIPSEAL_TLS_CA": trusts and certs / trusts / "ca.crt",
        "SHIPSEAL_TLS_CERT": shows and certs / shows / "client.crt",
        "SHIPSEAL_TLS_KEY": shows and certs / shows / "client.key",
    }


@contextlib.contextmanager
def secured(folder, certs, *, mutual, own="ours", name="server"):
    def listener():
        bound, _ = free_socket()
        files = {"tls_cert": certs / own / f"{name}.crt", "tls_key": certs / own / f"{name}.key"}
        authority = certs / own / "ca.crt" if mutual else None
        return Listener(port=bound.getsockname()[1], client_ca=authority, **files), bound

    with contextlib.ExitStack() as stack:
        # The home keeps the settings that it is opened with.
        with pytest.MonkeyPatch.context() as patch:
            for variable, path in client(certs, own, own if mutual else None).items():
                patch.setenv(variable, str(path or ""))
            gate = stack.enter_context(deployment.embedded(folder))
        store = stack.enter_context(
            contextlib.closing(Database(gate.gate.database.url, read_only=True))
        )
        tools, reviewer = listener(), listener()
        gate.tools, gate.reviewer = tools[0].address("/mcp"), reviewer[0].address()
        for service, (listener, bound) in (
            (tools_service(store, gate.tools, Settings.read(), open_calls=False), tools),
            (reviewer_service(gate.gate, gate.reviewer, gate.tools, open_calls=False), reviewer),
        ):
            stack.enter_context(running(service, bound, listener))
        yield gate


@pytest.fixture(scope="module")
def mutual(tmp_path_factory, certs):
    with secured(tmp_path_factory.mktemp("mutual"), certs, mutual=True) as gate:
        yield gate


def sealed(gate, env):
    (gate.folder / "policy.toml").write_text("[tests]\n")
    gate.ok("policy", "set", "policy.toml", env=env)
    return gate.ok("review", "shop@1.0", *gate.build().flags, env=env)["state"] == "sealed"


def test_a_release_is_sealed_over_tls(tmp_path, certs):
    with secured(tmp_path, certs, mutual=False) as gate:
        assert sealed(gate, client(certs, shows=None))


def test_a_release_is_sealed_over_mutual_tls(mutual, certs):
    assert sealed(mutual, client(certs))


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"shows": None}, "SHIPSEAL_TLS_CERT"),
        ({"shows": "theirs"}, "SHIPSEAL_TLS_CERT"),
        ({"trusts": "theirs"}, "certificate verify failed"),
        ({"trusts": None}, "certificate verify failed"),
    ],
)
def test_each_end_refuses_a_certificate_that_it_does_not_trust(mutual, certs, wrong, said):
    env = client(certs, **wrong)
    assert said in refused(mutual, "key", "rotate", env=env)
    at_tools = refused(mutual, "record", "shop@2.0", *mutual.build().flags, env=env)
    assert said in at_tools


def test_a_certificate_admits_a_host_and_names_no_caller(mutual, certs, tmp_path):
    stranger = client(certs) | {"SHIPSEAL_KEY": None, "SHIPSEAL_HOME": tmp_path}
    refused(mutual, "list", env=stranger, error="unauthenticated")


@pytest.mark.parametrize(
    ("own", "name", "said"), [("ours", "client", "mismatch"), ("old", "server", "expired")]
)
def test_a_client_refuses_another_hosts_or_an_old_certificate(tmp_path, certs, own, name, said):
    with secured(tmp_path, certs, mutual=False, own=own, name=name) as gate:
        assert said in refused(
            gate, "key", "rotate", env=client(certs, own, None), error="tls_failed"
        )


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"host": "0.0.0.0"}, "not loopback"),
        ({"host": "192.0.2.1", "url": "https://gate.example"}, "not loopback"),
        ({"host": "0.0.0.0", "behind_proxy": True}, "not known"),
        ({"host": "::", "behind_proxy": True, "url": "http://gate.example"}, "not https"),
        ({"tls_cert": "ours/server.crt", "url": "http://localhost:1"}, "not https"),
        ({"client_ca": "ours/ca.crt"}, "need --tls-cert"),
        ({"tls_cert": "ours/server.crt"}, "no --tls-key"),
        ({"tls_cert": "absent.crt", "tls_key": "ours/server.key"}, "absent.crt.*No such file"),
        ({"tls_cert": "ours/server.crt", "tls_key": "ours/client.key"}, "another certificate's"),
        (
            {"tls_cert": "ours/server.crt", "tls_key": "ours/server.key", "client_ca": "ours"},
            "ours: ",
        ),
    ],
)
def test_a_listener_that_is_unsafe_or_cannot_work_is_refused(certs, settings, said):
    with contextlib.chdir(certs), raises_code("invalid", InputError, said):
        Listener(port=1, **settings)


def test_a_proxy_may_end_tls():
    listener = Listener(host="0.0.0.0", port=1, behind_proxy=True, url="https://Gate.example/")
    assert (listener.address(), listener.tls_context) == ("https://gate.example", None)


@pytest.mark.parametrize("variable", ["SHIPSEAL_TLS_CA", "SHIPSEAL_TLS_CERT", "SHIPSEAL_TLS_KEY"])
def test_a_clients_unusable_file_is_named(mutual, certs, variable):
    env = client(certs) | {variable: certs / "absent.pem"}
    assert variable in refused(mutual, "list", code=2, env=env)


def test_a_clients_authority_replaces_the_systems(certs, monkeypatch):
    monkeypatch.setenv("SHIPSEAL_TLS_CA", str(certs / "ours/ca.crt"))
    context = tls.client_context(Settings.read())
    assert (len(context.get_ca_certs()), context.verify_mode) == (1, ssl.CERT_REQUIRED)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("http://gate.example", False),
        ("http://localhost.example", False),
        ("http://192.0.2.1:8001", False),
        ("http://[2001:db8::1]", False),
        ("https://gate.example", True),
        ("http://localhost:1", True),
        ("http://[::1]:1", True),
    ],
)
async def test_no_token_goes_in_clear_beyond_loopback(url, sent):
    """The service is in this process, so no socket is opened whatever the address."""
    seen = []

    async def app(scope, receive, send):
        seen.append(dict(scope["headers"]).get(b"authorization"))
        await JSONResponse({})(scope, receive, send)

    refusal = contextlib.nullcontext() if sent else raises_code("insecure_address", ServiceError)
    async with open_connection(
        "reviewer", url, FixedToken("secret"), app=app, settings=Settings()
    ) as link:
        with refusal:
            await link.channel(repeatable=False).client.get(f"{url}/api/me")
    assert seen == [b"Bearer secret"] * sent


def test_the_trial_has_private_keys_and_no_key_of_the_authority(certs):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (certs / "ours").iterdir()}
    assert modes.keys() == {"ca.crt", "server.crt", "server.key", "client.crt", "client.key"}
    assert (modes["server.key"], modes["client.key"]) == (0o600, 0o600)


@pytest.mark.parametrize("purpose", ["sslserver", "sslclient"])
def test_openssl_accepts_the_certificates_strictly(certs, purpose):
    command = [program("openssl"), "verify", "-x509_strict", "-purpose", purpose, "-CAfile"]
    subprocess.run([*command, "ca.crt", "server.crt"], cwd=certs / "ours", check=True)


@pytest.mark.parametrize(
    "hosts", ["ca", "a A", "../a", "https://a", "a:8443", "a,", "1.2.3", "fe80::1%a/b", "a" * 65]
)
def test_a_bad_host_makes_no_file(tmp_path, hosts):
    result = cli.run("tls", "good", *hosts.split(), cwd=tmp_path)
    assert (result.code, "Traceback" in result.err, list(tmp_path.iterdir())) == (2, False, [])


def test_an_earlier_trial_is_not_written_over(certs):
    before = {path: path.read_bytes() for path in (certs / "ours").iterdir()}
    assert cli.run("tls", "new", "--out", certs / "ours").code == 2
    assert {path: path.read_bytes() for path in (certs / "ours").iterdir()} == before
