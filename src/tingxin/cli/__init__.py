"""The `tingxin` command. It parses, calls a workflow and shows the result."""

from tingxin.cli.commands import main

__all__ = ["main"]
