"""Progress bars, on standard error."""

import sys

from tqdm import tqdm


def progress(description: str, total: int, unit: str = "recording") -> tqdm:
    """A bar to `update()` inside a `with` block. No work, no bar."""
    quiet = {} if total else {"disable": True}  # otherwise TQDM_DISABLE decides
    interval = 0.2 if sys.stderr.isatty() else 30  # a log file needs few lines
    return tqdm(desc=description, total=total, unit=unit, mininterval=interval, **quiet)
