"""Progress bars, on standard error."""

import sys
import threading

from tqdm import tqdm

tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped process would leak


def progress(description: str, total: int, unit: str = "recording") -> tqdm:
    """A bar to `update()` inside a `with` block. No work, no bar."""
    quiet = {} if total else {"disable": True}  # otherwise TQDM_DISABLE decides
    interval = 0.2 if sys.stderr.isatty() else 30  # a log file needs few lines
    return tqdm(desc=description, total=total, unit=unit, mininterval=interval, **quiet)
