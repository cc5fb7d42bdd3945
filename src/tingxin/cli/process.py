"""What only the real command may change about its process: its encodings, and Ctrl-C."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

INTERRUPTED = 130  # the exit status, as shells have it
_TIDYING_SECONDS = 3


def cope_with_locale() -> None:
    if sys.getfilesystemencoding() == "ascii":  # in which no Chinese file name can be spelt
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def stopping_at_ctrl_c() -> Iterator[None]:
    """Libraries swallow the interrupt, turn it into other errors, or wait for their threads.

    Every command can be killed and run again, so none is given long to tidy up.
    """
    deadline = threading.Timer(_TIDYING_SECONDS, os._exit, [INTERRUPTED])
    deadline.daemon = True

    def interrupt(_signal: int, frame: FrameType | None) -> None:
        if deadline.is_alive():
            return
        deadline.start()
        os.write(2, b"\nStopped.\n")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        if any("importlib._bootstrap" in f.f_code.co_filename for f, _ in walk_stack(frame)):
            os._exit(INTERRUPTED)  # an exception while PyTorch loads would abort the process
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job has none
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as ending:
        # For `review`, Ctrl-C is the way to finish.
        if deadline.is_alive() and not (isinstance(ending, SystemExit) and not ending.code):
            os._exit(INTERRUPTED)
        raise
