"""Signing in, by a one-use link or at an identity provider, and signing out."""

import hmac

from starlette.responses import RedirectResponse, Response

from shipseal.client.issuers import refusal_reason
from shipseal.errors import NotFoundError, UnauthenticatedError
from shipseal.gate.access import authentication, sessions
from shipseal.limits import LIMITS
from shipseal.model.identity import Caller
from shipseal.server.pages.oidc import Attempt, SignInProvider
from shipseal.server.pages.page_request import Member, PageRequest
from shipseal.telemetry import logs

_ATTEMPT = "attempt"
_BAD_LINK = "This link has been used, has expired, or is not for an identity of this reviewer."


def invitation(incoming: PageRequest) -> Response:
    """Show the sign-in page."""
    lost = "Your session had ended, so nothing was done." if incoming.field("lost") else ""
    return incoming.render("sign_in", trouble=lost)


def link(incoming: PageRequest) -> Response:
    """Use up a sign-in link, and begin a session.

    A GET only shows the button that does so, since chat programs open every link.
    """
    gate, token = incoming.gate, incoming.field("token")
    try:
        caller, claims = sessions.open_link(gate, token, incoming.site.link_audiences)
        if incoming.request.method != "POST":
            return incoming.render("link", identity=caller.identity)
        sessions.end(gate, claims)
    except UnauthenticatedError as error:
        return _refused(incoming, error, _BAD_LINK)
    return _admitted(incoming, caller, incoming.field("next"))


def go_to_provider(incoming: PageRequest) -> Response:
    """Send the browser to the identity provider."""
    gate, site = incoming.gate, incoming.site
    attempt = Attempt(
        incoming.field("next")[:1000], sessions.seconds(gate) + LIMITS.sign_in_seconds
    )
    response = RedirectResponse(_provider(incoming).authorization_url(attempt, site.callback), 303)
    cookie = sessions.sign(gate, _ATTEMPT, attempt)
    site.set_cookie(response, _ATTEMPT, cookie, LIMITS.sign_in_seconds)
    return response


def back_from_provider(incoming: PageRequest) -> Response:
    """Finish a sign-in when the browser returns from the identity provider."""
    response = _finish_attempt(incoming, _provider(incoming))
    incoming.site.clear_cookie(response, _ATTEMPT)
    return response


def sign_out(member: Member) -> Response:
    """End the member's session."""
    sessions.end(member.gate, member.session)
    response = member.site.redirect("/sign-in")
    member.site.clear_cookie(response, "session")
    return response


def _finish_attempt(incoming: PageRequest, provider: SignInProvider) -> Response:
    gate, now = incoming.gate, sessions.seconds(incoming.gate)
    try:
        with gate.database.read() as db:
            attempt = sessions.unsign(gate, db, _ATTEMPT, incoming.cookie(_ATTEMPT), Attempt)
        same = hmac.compare_digest(incoming.field("state").encode(), attempt.state.encode())
        if not same or attempt.expires <= now:
            raise UnauthenticatedError("this browser began no such sign-in, or too long ago")
        # After the state, so that a stranger's link cannot put words on this page.
        if error_code := incoming.field("error"):
            reason = refusal_reason(error_code, incoming.field("error_description"))
            refusal = UnauthenticatedError("the provider refused")
            return _refused(
                incoming, refusal, f"The identity provider refused the sign-in: {reason}"
            )
        if not incoming.field("code"):
            raise UnauthenticatedError("the provider gave no code")
        claims = provider.claims(attempt, incoming.site.callback, incoming.field("code"), now)
    except UnauthenticatedError as error:
        return _refused(incoming, error, "The sign-in was not completed. Try it again.")
    try:
        caller = gate.database.query(authentication.by_claims, provider.issuer, claims)
    except UnauthenticatedError as error:
        advice = f"Ask an admin to add you with the claim sub={claims['sub']}."
        return _refused(incoming, error, f"Your account matches no one identity here. {advice}")
    return _admitted(incoming, caller, attempt.next)


def _provider(incoming: PageRequest) -> SignInProvider:
    if incoming.site.provider is None:
        raise NotFoundError("this reviewer has no identity provider")
    return incoming.site.provider


def _admitted(incoming: PageRequest, caller: Caller, target: str) -> Response:
    logs.log("reviewer", "signed in", actor=caller.actor.name, tenant=caller.tenant)
    response = incoming.site.redirect(target)
    cookie = sessions.begin(incoming.gate, caller)
    incoming.site.set_cookie(response, "session", cookie, LIMITS.session_seconds)
    return response


def _refused(incoming: PageRequest, error: UnauthenticatedError, trouble: str) -> Response:
    logs.log("reviewer", "sign-in refused", refusal=error.reason)
    return incoming.render("sign_in", 403, trouble=trouble)
