"""The errors that users are meant to read."""


class TingxinError(Exception):
    """Input or set-up that stops the work. The message says what was found and what to do."""


class UnreadableError(TingxinError):
    """One recording or transcript cannot be used. The rest of a cohort goes on without it."""


class MissingExtraError(TingxinError):
    def __init__(self, need: str, extra: str) -> None:
        super().__init__(f'{need}. In Tingxin\'s folder, install it with: pip install ".[{extra}]"')
