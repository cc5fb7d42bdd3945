"""Every speed benchmark, in one run."""

from benchmarks import commands, extraction, heads

extraction.main([], standalone_mode=False)
heads.main([], standalone_mode=False)
commands.main([], standalone_mode=False)
