"""The errors that users are meant to read."""


class TingxinError(Exception):
    """Input or set-up that stops the work. The message says what was found and what to do."""


class UnreadableError(TingxinError):
    """One recording or transcript cannot be used. The rest of a cohort goes on without it."""
