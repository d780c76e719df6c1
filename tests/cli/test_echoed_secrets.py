"""A secret that is typed in the wrong place is not repeated in the error."""

import pytest

from shipseal.trust.keys import SigningKey
from tests.support.cli import run
from tests.support.servers import free_port

PIN = "73519046"
SIGNER = f"pkcs11:token=gate;object=seal?module-path=/lib/p11.so&pin-value={PIN}"
KEY = SigningKey.generate().pem.decode()
#: Each argument, and a piece of the secret in it.
TYPED = {
    "pin": (SIGNER, PIN[:4]),
    "pin where a name is cut": (f"pkcs11:token={'g' * 112}?pin-value={PIN}", PIN[:4]),
    "variable": (f"COSIGN_PKCS11_PIN={PIN}", PIN[:4]),
    "password": ("postgresql://gate:Tr0ub4dor@db.example.org/shipseal", "Tr0ub4dor"),
    "token": ("ghp_" + "a1B2" * 9, "a1B2a1B2"),
    "vault token": ("hvs." + "c3D4" * 8, "c3D4c3D4"),
    "webhook": ("chat.example.org/hooks/4f1c9a7be2d0", "4f1c9a"),
    "key": (KEY, KEY.splitlines()[2][:12]),
}
UNPARSED = [
    "{}",
    "init {}",
    "key {}",
    "key rotate {}",
    "key rotate --singer={}",
    "key rotate --use {}",
    "key rotate --use={}",
    "key generate -- {}",
    "store recover --signer file --accept-loss={}",
    "up --tools-port {}",
]
MISREAD = [
    "inspect -- {}",
    "diff -- {} {}",
    "check --env={}",
    "review -- {}",
    "tls -- {} a_b",
    "list --reviewer={}",
    "store recover -- {}",
    "verify --release=shop --trust={} -- {}",
]


def said(line, argument, folder):
    words = [word.format(argument) for word in line.split()]
    words.insert(words.index("--") if "--" in words else len(words), "--json")
    result = run(*words, cwd=folder, env={"GITHUB_ACTIONS": "true"})
    assert result.code == 2 and result.json["error"], (line, result.err)
    return result.out + result.err


@pytest.mark.parametrize(("argument", "secret"), TYPED.values(), ids=TYPED)
def test_no_error_repeats_a_secret(argument, secret, tmp_path):
    for line in UNPARSED + MISREAD:
        assert secret.lower() not in said(line, argument, tmp_path).lower(), line


@pytest.mark.parametrize("secret", [PIN, "correct Horse", "https://chat.example.org/hooks/4f1c9a"])
def test_a_usage_error_repeats_nothing_that_could_be_one(secret, tmp_path):
    for line in UNPARSED:
        assert secret not in said(line, secret, tmp_path), line


def test_a_command_that_goes_on_repeats_no_secret(embedded):
    result = embedded.run("approve", f"{SIGNER}@1", "shop@1", "--json")
    assert len(result.json["not_approved"]) == 2 and PIN not in result.out + result.err


def test_the_error_still_says_which_argument_it_is_about(tmp_path):
    assert "<argument 3>" in said("key rotate {}", SIGNER, tmp_path)
    assert "shipseal key rotate --help" in said("key rotate -- {}", KEY, tmp_path)
    assert "'sael'" in said("key rotate --use {}", "sael", tmp_path)
    assert "pkcs11:token=gate" in said("inspect {}", SIGNER, tmp_path)
    assert "reports/junit-2.xml" in said("inspect {}", "reports/junit-2.xml", tmp_path)


@pytest.mark.parametrize(
    ("line", "argument"),
    [
        ("{}", "Check"),
        ("{}", "shop@1.4.0-rc.1"),
        ("check {}", "--Policy"),
        ("review shop {}", "1.4.0"),
        ("review shop@1 {}", "dist/"),
        ("review shop@1 --evidence a.xml {}", "reports/TEST-2031.xml"),
        ("review shop@1 --timeout {}", "5m"),
        ("list --state {}", "Sealed"),
        ("inspect a.json {}", "SBOM_2031"),
        ("inspect {}", "shop.api/hooks/junit.xml"),
        ("inspect {}", f"registry.example.org/webhooks/relay@sha256:{'a1' * 32}"),
    ],
)
def test_an_ordinary_mistake_is_quoted(line, argument, tmp_path):
    (tmp_path / "SBOM_2031").touch()
    assert argument in said(line, argument, tmp_path)


@pytest.mark.parametrize("variable", ["TLS_CERT", "TLS_CA"])
@pytest.mark.parametrize("command", ["list", "doctor"])
def test_no_error_repeats_a_key_that_a_variable_holds_for_its_path(command, variable, tmp_path):
    env = {f"SHIPSEAL_{variable}": KEY, "SHIPSEAL_KEY": KEY}
    reviewer = f"https://127.0.0.1:{free_port()}"
    result = run(command, "--reviewer", reviewer, "--json", cwd=tmp_path, env=env)
    assert result.code and TYPED["key"][1] not in result.out + result.err
