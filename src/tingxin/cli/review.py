"""The `review` command."""

import threading
import webbrowser
from pathlib import Path

import click

from tingxin.cli.parsing import PATH


@click.command()
@click.argument("path", metavar="DIR", type=PATH)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: a free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--contact", metavar="TEXT", help="Whom to tell of a disclosure. Kept in DIR.")
def review(path: Path, port: int, no_browser: bool, contact: str | None) -> None:
    """Hear the evidence and record decisions, in a browser.

    DIR is the --out folder of screen, study, validate or release.
    """
    from tingxin.review.folder import Folder
    from tingxin.review.server import Server

    folder = Folder(path)
    if contact is not None:
        folder.set_contact(contact)
    server = Server(folder, port)
    click.echo(server.address)
    click.echo("Keep this address private. Press Ctrl+C to stop.", err=True)
    if not no_browser:
        # In a thread, since opening a text browser returns only when it is closed.
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    server.run()
