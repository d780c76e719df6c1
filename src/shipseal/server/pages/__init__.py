"""The pages of approvers and auditors: rendered here, with no script and no outside asset."""

from starlette.routing import BaseRoute

from shipseal.gate.transaction import Gate
from shipseal.server.pages import (
    advisories,
    assets,
    audit,
    lists,
    log,
    review,
    services,
    sign_in,
    waivers,
)
from shipseal.server.pages.oidc import configured_provider
from shipseal.server.pages.page_request import for_anyone, for_members, not_found
from shipseal.server.pages.site import Site


def page_routes(gate: Gate, url: str) -> list[BaseRoute]:
    """Make the routes of every page. `url` is the reviewer's public address."""
    site = Site(gate, url, configured_provider(gate.keyring.home.settings))
    return [
        *assets.routes(),
        for_anyone(site, "GET", "/sign-in", sign_in.invitation),
        for_anyone(site, "GET", "/sign-in/link", sign_in.link),
        for_anyone(site, "POST", "/sign-in/link", sign_in.link),
        for_anyone(site, "GET", "/sign-in/oidc", sign_in.go_to_provider),
        for_anyone(site, "GET", "/sign-in/callback", sign_in.back_from_provider),
        for_members(site, "POST", "/sign-out", sign_in.sign_out),
        for_members(site, "GET", "/", lists.inbox_page),
        for_members(site, "GET", "/reviews", lists.reviews_page),
        for_members(site, "GET", "/reviews/{id}", review.review_page),
        for_members(site, "POST", "/reviews/{id}", review.decide),
        for_members(site, "POST", "/reviews/{id}/withdraw", review.withdraw),
        for_members(site, "GET", "/reviews/{id}/seal", review.download_seal),
        for_members(site, "GET", "/reviews/{id}/policy", review.download_policy),
        for_members(site, "GET", "/reviews/{id}/reports/{sha256}", review.download_report),
        for_members(site, "GET", "/reviews/{id}/{table}", review.table_page),
        for_members(site, "GET", "/services", services.services_page),
        for_members(site, "GET", "/services/{service}", services.service_page),
        for_members(site, "GET", "/compare", services.compare_page),
        for_members(site, "GET", "/advisories", advisories.advisories_page),
        for_members(site, "GET", "/waivers", waivers.waivers_page),
        for_members(site, "GET", "/find", lists.find_page),
        for_members(site, "GET", "/audit", audit.download_audit),
        for_members(site, "GET", "/log", log.log_page),
        for_members(site, "POST", "/log", log.log_page),
        for_members(site, "GET", "/{rest:path}", not_found),
    ]
