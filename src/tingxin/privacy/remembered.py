"""A network's work on answers: from the cache where it has it, and otherwise in batches."""

from collections.abc import Callable, Sequence
from typing import Any

from tingxin.privacy.verdict import Spoken
from tingxin.runtime.cache import Cache
from tingxin.runtime.progress import progress

_ANSWERS_A_BATCH = 128


def remembered(
    description: str,
    spoken: Sequence[Spoken],
    cache: Cache,
    key_of: Callable[[Spoken], str],
    work: Callable[[Sequence[Spoken]], Sequence[Any]],
) -> list[Any]:
    """What `work` gives for each answer, which must be JSON and not null."""
    keys = list(map(key_of, spoken))
    results = [cache.get_json(key, one.subject) for key, one in zip(keys, spoken, strict=True)]
    waiting = [index for index, result in enumerate(results) if result is None]
    waiting.sort(key=lambda index: len(spoken[index].text))  # less padding
    with progress(description, len(waiting), "answer") as bar:
        for start in range(0, len(waiting), _ANSWERS_A_BATCH):
            batch = waiting[start : start + _ANSWERS_A_BATCH]
            for index, result in zip(batch, work([spoken[index] for index in batch]), strict=True):
                cache.put_json(keys[index], spoken[index].subject, result)
                results[index] = result
            bar.update(len(batch))
    return results
