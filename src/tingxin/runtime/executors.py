"""Where model work runs: in this process, or on a Dask cluster."""

import typing
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from tingxin.errors import MissingExtraError, TingxinError

Batch = TypeVar("Batch")
Result = TypeVar("Result")
_CONNECT_SECONDS = 20


class Executor(typing.Protocol):
    def __call__(
        self, work: Callable[[Batch], Result], batches: Sequence[Batch]
    ) -> Iterator[tuple[int, Result]]:
        """Each batch's index and result, as it finishes."""


def run_here(
    work: Callable[[Batch], Result], batches: Sequence[Batch]
) -> Iterator[tuple[int, Result]]:
    return enumerate(map(work, batches))


class Cluster:
    """Results come back to this process, which alone writes the cache."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._connect().close()  # so that a wrong address stops the run at the start

    def __call__(
        self, work: Callable[[Batch], Result], batches: Sequence[Batch]
    ) -> Iterator[tuple[int, Result]]:
        from distributed import KilledWorker, as_completed

        with self._connect() as client:
            waiting, running, index_of = enumerate(batches), as_completed(loop=client.loop), {}

            def top_up() -> None:
                # Few at a time, so that results never pile up and spill onto a worker's disk.
                room = 3 * max(len(client.nthreads()), 1) - running.count()
                for index, batch in islice(waiting, max(room, 0)):
                    # Wrapped, since Dask would show a plain argument's words in its logs.
                    future = client.submit(_Sealed(work, batch), pure=False)
                    index_of[future.key] = index
                    running.add(future)

            top_up()
            for future in running:
                try:
                    yield index_of.pop(future.key), future.result()
                except KilledWorker as error:
                    raise TingxinError(
                        "One batch stopped several workers in a row, probably for lack of memory. "
                        "Give each worker 4 GB or more and run again; finished work is kept."
                    ) from error
                top_up()

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise MissingExtraError("--scheduler needs Dask", "cluster") from None
        try:
            return Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise TingxinError(f"No Dask scheduler answered at {self._address}: {error}") from error


class _Sealed:
    def __init__(self, work: Callable[[Any], Any], batch: object) -> None:
        self._work, self._batch = work, batch

    def __call__(self) -> Any:
        return self._work(self._batch)
