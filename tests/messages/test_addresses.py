"""These read addresses as text. None is contacted."""

import re

import pytest

from shipseal.errors import InputError
from shipseal.messages.addresses import (
    check_private,
    local_reviewer,
    local_tools,
    normal_url,
    origin_of,
    spellings,
)
from tests.support.codes import raises_code


@pytest.mark.parametrize(
    ("url", "normal"),
    [
        ("HTTPS://Gate.Example.org:443/", "https://gate.example.org"),
        ("https://gate.example.org:80/Team/mcp/", "https://gate.example.org:80/Team/mcp"),
        ("http://tools_1:80/mcp?a=1#b", "http://tools_1/mcp"),
        ("http://[::1]:8001", "http://[::1]:8001"),
        (local_tools(), "http://127.0.0.1:8000/mcp"),
        (local_reviewer(9), "http://127.0.0.1:9"),
    ],
)
def test_an_address_has_one_spelling(url, normal):
    assert normal_url(url) == normal_url(normal) == normal


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8001",
        "ftp://localhost:21",
        "http://",
        "http://:8001",
        "http://localhost:0",
        "http://localhost:65536",
        "http://localhost:port",
        "http://[::1",
        "http://example.org[::1]",
        "http://[::1]example.org",
        "http://example.org\\.localhost",
        "http://local\nhost",
        "https://gate example.org",
        "http://localhost@example.org",
        "https://ci:hunter2@example.org",
    ],
)
def test_what_is_no_address_is_refused_without_its_password(url):
    with raises_code("invalid", InputError, "address") as raised:
        origin_of(url)
    assert "hunter2" not in raised.value.message


@pytest.mark.parametrize(
    "host", ["example.org", "localhost.example.org", "127.0.0.1.example.org", "192.0.2.1", "[::]"]
)
def test_another_machine_is_private_only_over_https(host):
    check_private(f"https://{host}")
    with raises_code("invalid", InputError, f"{re.escape(host)}.* https"):
        check_private(f"http://{host}/localhost")


@pytest.mark.parametrize("host", ["LOCALHOST", "127.0.0.1", "127.0.0.2", "[::1]"])
def test_this_machine_is_private(host):
    assert origin_of(f"http://{host}:8001").is_private


def test_only_the_usual_loopback_names_stand_for_each_other():
    assert spellings("http://localhost:8000/mcp/") == (
        "http://localhost:8000/mcp",
        "http://127.0.0.1:8000/mcp",
        "http://[::1]:8000/mcp",
    )
    for url in ("https://gate.example.org/mcp", "http://127.0.0.2:8000"):
        assert spellings(url) == (url,)
