"""Runs the Validator without network weights."""


def use_stand_in(monkeypatch):
    """The Validator loads no network yet, so there is nothing to replace."""
