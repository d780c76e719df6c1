"""Saying what `init --discover` found, wrote and missed."""

from shipseal.cli import output
from shipseal.model.items import counted
from shipseal.render.text import plain
from shipseal.workflows.discovery.service_files import ServiceFiles
from shipseal.workflows.discovery.setup import Discovery, service_keys


def show_discovery(found: Discovery) -> None:
    """Print each service with its files and its gaps, then the files that were written."""
    output.result(
        {
            "services": {one.package.name: _document(one) for one in found.services},
            "unlisted": {one.package.name: _document(one) for one in found.unlisted},
            "written": list(map(str, found.written)),
            "kept_policy": found.kept_policy and str(found.kept_policy),
        }
    )
    output.say(f"Found {counted(len(found.services), 'service')}.", fg="green")
    for service in found.services:
        _say_service(service)
    if found.unlisted:
        output.say("\nThese are left out until they have an inventory:", fg="yellow")
    for service in found.unlisted:
        _say_service(service)
    output.say(f"\nWrote {', '.join(map(str, found.written))}.")
    if found.kept_policy:
        output.say(f"The policy in {found.kept_policy} is used as it is.")
    if any(service.gaps for service in (*found.services, *found.unlisted)):
        output.say("Make what is missing in the service's folder, and list it in shipseal.toml.")
    first = found.services[0].package.name
    output.say(f"Next: `shipseal check`, then `shipseal review {first}@1.0.0`.")


def _say_service(service: ServiceFiles) -> None:
    package = service.package
    kinds = ", ".join(one.name for one in package.ecosystems)
    output.say(f"\n{package.name} ({kinds}) in {plain(str(package.folder))}")
    for key, paths in service_keys(service).items():
        if paths:
            output.say(f"  {key:<9}  {plain(', '.join(paths))}")
    for gap in service.gaps:
        output.say(f"  missing    {plain(gap.what)}: {plain(gap.remedy)}", fg="yellow")


def _document(service: ServiceFiles) -> dict[str, object]:
    missing = [gap._asdict() for gap in service.gaps]
    return {"path": str(service.package.folder), **service_keys(service), "missing": missing}
