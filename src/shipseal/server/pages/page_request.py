"""What stands between a request and a page: the session, the CSRF checks and the headers."""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from shipseal.errors import (
    DeniedError,
    InputError,
    NotFoundError,
    RefusedError,
    ShipsealError,
    UnauthenticatedError,
)
from shipseal.gate.access import sessions
from shipseal.gate.transaction import Gate
from shipseal.limits import LIMITS
from shipseal.model.identity import AUDIT, Caller
from shipseal.server.calls import T, Ts
from shipseal.server.pages.rendering import TEMPLATES
from shipseal.server.pages.site import Site
from shipseal.server.threads import CHANGES, TOKENS
from shipseal.store.database import DbConnection
from shipseal.telemetry import logs
from shipseal.trust.tokens import Claims

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, a browser would send our own forms with the origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PROBLEMS: dict[type[ShipsealError], tuple[int, str]] = {
    NotFoundError: (404, "Not found"),
    DeniedError: (403, "Not allowed"),
    InputError: (400, "That cannot be used"),
    RefusedError: (409, "Refused"),
    ShipsealError: (503, "Not available"),
}


@dataclass
class PageRequest:
    """One request for a page, from anyone."""

    site: Site
    request: Request
    #: The form's fields, or for a GET the query's.
    fields: dict[str, str]

    @property
    def gate(self) -> Gate:
        """Give the gate that the pages show."""
        return self.site.gate

    def field(self, name: str) -> str:
        """Give a field of the form or the query, or "" if it is absent."""
        return self.fields.get(name, "").strip()

    def values(self, *names: str) -> dict[str, Any]:
        """Give several fields by their names, as `field` gives each."""
        return {name: self.field(name) for name in names}

    def number(self, name: str) -> int | None:
        """Give a field as a whole number, if it is there. Raises InputError for other text."""
        text = self.field(name)
        if text and not re.fullmatch(r"[0-9]{1,12}", text):
            raise InputError(f"{name} must be a whole number")
        return int(text) if text else None

    def cookie(self, purpose: str) -> str:
        """Give the value of this site's cookie for a purpose, or ""."""
        return self.request.cookies.get(self.site.cookie_name(purpose), "")

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        """Answer with a template, filled with these values."""
        page = TEMPLATES.get_template(f"{template}.html")
        member = self if isinstance(self, Member) else None
        html = page.render(values, incoming=self, member=member, href=self.site.href)
        return HTMLResponse(html, status)

    def again(self, /, **changed: object) -> str:
        """Give this page's address, with some of its query changed."""
        segments = self.place.removeprefix("/").split("/")
        return self.site.href(*segments, **{**self.request.query_params, **changed})

    @property
    def place(self) -> str:
        """Give the path among the pages, such as /reviews."""
        path: str = self.request.scope["path"]
        return path.removeprefix(self.request.scope.get("root_path", "")).removeprefix("/ui")


@dataclass
class Member(PageRequest):
    """A request from someone who has signed in."""

    caller: Caller
    session: Claims

    @property
    def csrf(self) -> str:
        """Give the token that this session's forms must carry."""
        return self.session.jti

    def read(self, query: Callable[[DbConnection, Caller, *Ts], T], *arguments: *Ts) -> T:
        """Run a use case that only reads, as this caller."""
        return self.gate.database.query(query, self.caller, *arguments)

    @property
    def sees_log(self) -> bool:
        """Tell whether the member may read the log."""
        return self.caller.may(AUDIT, "", "")


def for_anyone(
    site: Site, method: str, path: str, page: Callable[[PageRequest], Response]
) -> Route:
    """Make the route of a page that needs no session."""
    pool = TOKENS if path.startswith("/sign-") else CHANGES
    run = pool.run if method == "POST" else run_in_threadpool

    async def endpoint(request: Request) -> Response:
        incoming = PageRequest(site, request, dict(request.query_params))
        try:
            if method == "POST":
                _check_origin(incoming)
                incoming.fields = await _form(request)
            response = await run(page, incoming)
        except ShipsealError as error:
            response = _problem(incoming, error)
        response.headers.update(_HEADERS)
        return response

    return Route(f"/ui{path}", endpoint, methods=[method])


def for_members(site: Site, method: str, path: str, page: Callable[[Member], Response]) -> Route:
    """Make the route of a page that needs a session, and for a form its CSRF token."""

    def admit(incoming: PageRequest) -> Response:
        try:
            caller, session = sessions.resume(site.gate, incoming.cookie("session"))
        except UnauthenticatedError:
            return _to_sign_in(incoming)
        member = Member(site, incoming.request, incoming.fields, caller, session)
        try:
            sent = member.field("csrf").encode()
            if method == "POST" and not hmac.compare_digest(sent, member.csrf.encode()):
                raise _foreign_form()
            return page(member)
        except ShipsealError as error:
            return _problem(member, error)

    return for_anyone(site, method, path, admit)


def not_found(_: Member) -> Response:
    """Raise NotFoundError, for an address that has no page."""
    raise NotFoundError("there is no page at this address")


def status_of(error: ShipsealError) -> tuple[int, str]:
    """Give the HTTP status and the title of an error's page."""
    return next(said for kind, said in _PROBLEMS.items() if isinstance(error, kind))


def _problem(incoming: PageRequest, error: ShipsealError) -> Response:
    status, title = status_of(error)
    logs.log("reviewer", "page refused", refusal=type(error).__name__)
    return incoming.render("problem", status, title=title, error=error)


def _to_sign_in(incoming: PageRequest) -> Response:
    query = incoming.request.scope["query_string"].decode("latin-1")
    target = quote(incoming.place) + (f"?{query}" if query else "")
    wanted = "" if target in ("/", "/sign-out") else target
    lost = incoming.request.method == "POST" and wanted
    return RedirectResponse(incoming.site.href("sign-in", next=wanted, lost=lost and 1), 303)


def _check_origin(incoming: PageRequest) -> None:
    """Every browser names the origin of a form that it posts. The sign-in form has only this."""
    if incoming.request.headers.get("origin") not in incoming.site.origins:
        raise _foreign_form()


def _foreign_form() -> DeniedError:
    return DeniedError(
        "nothing was done: the form did not come from this session's pages",
        remedy="Open the page again at the reviewer's own address, and send it from there.",
    )


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > LIMITS.form_bytes:
            raise InputError(f"the form is larger than {LIMITS.form_bytes:,} bytes")
    return dict(parse_qsl(body.decode(errors="replace")))
