"""The `tingxin` command. It parses, calls a workflow and shows the result."""

from tingxin.cli.commands import main
from tingxin.cli.review import review

main.add_command(review)

__all__ = ["main"]
