"""`shipseal init`."""

import click

from shipseal.cli import options, output
from shipseal.cli.connect import own_home


@click.command(
    epilog=options.example(
        "shipseal init --discover", "shipseal init", "shipseal init --signer hashivault://seal"
    )
)
@click.option(
    "--discover",
    is_flag=True,
    help="Find the services below this folder, and write shipseal.toml and starter policies. "
    "It makes no home.",
)
@click.option(
    "--signer",
    metavar="URI",
    help="Seal with a key that stays in Vault, a PKCS#11 token or a cloud's KMS.",
)
@options.json_option
def init(discover: bool, signer: str | None) -> None:
    """Make a home with its keys and its owner, or bring one up to this version.

    Any command that needs a home does the same, so this is optional. With --discover, it sets up
    the repository instead, and replaces no file.
    """
    from shipseal.files.project import locate_project
    from shipseal.hosting.first_key import set_up

    if discover and signer is not None:
        raise click.UsageError("--discover makes no home, so it takes no --signer.")
    if discover:
        from shipseal.cli.discovery import show_discovery
        from shipseal.workflows.discovery import setup

        show_discovery(setup.discover())
        return
    home = own_home()
    uri = set_up(home, signer)
    output.result({"home": str(home.path), **({"signer": uri} if uri else {})})
    output.say(f"The home {home.path} is ready.", fg="green")
    if uri:
        output.say(f"Its sealing key is {uri}")
    output.say(
        "Next: `shipseal review SERVICE@VERSION`."
        if locate_project()
        else "Next: `shipseal policy init` writes a policy, and `policy set` puts it in force."
    )
