"""The `tingxin` command. It parses, calls a workflow and shows the result."""

from tingxin.cli.commands import main
from tingxin.cli.fetch import fetch
from tingxin.cli.review import review
from tingxin.cli.sharing import anonymise, forget, release, validate

for _command in (review, validate, anonymise, release, forget, fetch):
    main.add_command(_command)

__all__ = ["main"]
