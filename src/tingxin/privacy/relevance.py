"""Whether an answer is about its task, judged without an LLM."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tingxin.cohort.protocol import SW1, Task
from tingxin.files import Strict, digest, read_toml
from tingxin.privacy.remembered import remembered
from tingxin.privacy.verdict import RELEVANCE, Spoken, Verdict
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import Checkpoint, Need, Purpose, fetch
from tingxin.text.locate import closest
from tingxin.text.normalise import simplified
from tingxin.text.words import words

SENTENCE_ENCODER = Need(
    Purpose("relevance", "text"), "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)
_PASSAGE_SIMILARITY = 0.5
_STRETCH_WORDS = 30  # so that a long digression does not drown the answer
_NEIGHBOURS = 3
# Cosines.
_SAME_QUESTION = 0.7
_NEAR_A_QUESTION = 0.23
_NEAR_EXAMPLES = 0.3
_BENEFIT_OF_THE_DOUBT = 0.02

Vectors = NDArray[np.float32]  # a row a text, of length one
Embed = Callable[[Sequence[str]], Vectors]


class _Topics(Strict):
    distress: tuple[str, ...]
    elsewhere: tuple[str, ...]
    answers: dict[str, tuple[str, ...]]


_TOPICS = read_toml(Path(__file__).with_name("topics.toml"), _Topics)
VERSION = digest(
    _TOPICS.model_dump(),
    [_STRETCH_WORDS, _NEIGHBOURS, _SAME_QUESTION],
    [_NEAR_A_QUESTION, _NEAR_EXAMPLES, _BENEFIT_OF_THE_DOUBT],
)


def passage_verdict(spoken: Spoken) -> Verdict:
    """Half of the passage will do, and so will less if little else is said."""
    shorter, longer = sorted([spoken.task.passage, spoken.own_words], key=len)
    if closest(shorter, longer, _PASSAGE_SIMILARITY):
        return Verdict(RELEVANCE, "passed")
    return Verdict(RELEVANCE, "failed", "the words are not those of the passage")


class Similarity:
    """Compares meanings. The network is loaded only when there is something new to compare."""

    def __init__(self, cache: Cache, device: str) -> None:
        self._cache = cache
        self._device = device
        self._embedded: dict[tuple[str, ...], Vectors] = {}
        self.checkpoint = fetch(*SENTENCE_ENCODER)

    def verdicts(self, spoken: Sequence[Spoken]) -> list[Verdict]:
        judged = remembered("Checking relevance", spoken, self._cache, self._key, self._judge_all)
        return [Verdict(RELEVANCE, *known) for known in judged]

    def _key(self, spoken: Spoken) -> str:
        task, said = spoken.task, spoken.own_words
        return digest(RELEVANCE, VERSION, self.checkpoint.revision, task.kind, task.questions, said)

    def _judge_all(self, spoken: Sequence[Spoken]) -> list[tuple[str, str]]:
        stretches = [_stretches(simplified(one.own_words)) for one in spoken]
        vectors = self._embed(list(chain.from_iterable(stretches)))
        each = np.split(vectors, np.cumsum(list(map(len, stretches)))[:-1])
        verdicts = map(self._judge, each, (one.task for one in spoken))
        return [(verdict.outcome, verdict.reason) for verdict in verdicts]

    def _judge(self, said: Vectors, task: Task) -> Verdict:
        examples, new_questions = _TOPICS.distress, []
        for question in task.questions:
            if (name := self._built_in_task_of(question)) is None:
                new_questions.append(question)
            else:
                examples += SW1.task(name).questions + _TOPICS.answers[name]
        on_topic = self._nearness(said, tuple(dict.fromkeys(examples)), _NEIGHBOURS)
        elsewhere = self._nearness(said, _TOPICS.elsewhere, _NEIGHBOURS)
        relevant = on_topic >= np.maximum(elsewhere - _BENEFIT_OF_THE_DOUBT, _NEAR_EXAMPLES)
        if new_questions:
            # A study may well ask about food or weekends, so `elsewhere` has no say here.
            relevant |= self._nearness(said, tuple(new_questions), 1) >= _NEAR_A_QUESTION
        if relevant.any():
            return Verdict(RELEVANCE, "passed")
        if new_questions and task.kind == "description":
            return Verdict(RELEVANCE, "unknown", "the question does not say what is described")
        return Verdict(RELEVANCE, "failed", "the answer is not about the task's questions")

    def _built_in_task_of(self, question: str) -> str | None:
        """The task whose example answers suit this question, however a study words it."""
        for name in _TOPICS.answers:
            nearness = self._nearness(self._vectors((question,)), SW1.task(name).questions, 1)
            if nearness[0] >= _SAME_QUESTION:
                return name
        return None

    def _nearness(self, said: Vectors, texts: tuple[str, ...], neighbours: int) -> Vectors:
        nearest = np.sort(said @ self._vectors(texts).T, axis=1)[:, -neighbours:]
        return np.asarray(nearest.mean(axis=1))

    def _vectors(self, texts: tuple[str, ...]) -> Vectors:
        if texts not in self._embedded:
            self._embedded[texts] = self._embed(list(map(simplified, texts)))
        return self._embedded[texts]

    @cached_property
    def _embed(self) -> Embed:
        return load_embedder(self.checkpoint, self._device)


def load_embedder(checkpoint: Checkpoint, device: str) -> Embed:
    from tingxin.features.encoders import TextEncoder
    from tingxin.runtime.networks import choose_device

    encoder = TextEncoder(checkpoint, choose_device(device)).quicken()

    def embed(texts: Sequence[str]) -> Vectors:
        vectors = np.stack([layers[-1] for layers in encoder.embed(texts)])
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    return embed


def _stretches(text: str) -> list[str]:
    starts = np.array([word.span.start for word in words(text)])
    edges = [part[0] for part in np.array_split(starts, -(-len(starts) // _STRETCH_WORDS))]
    return [text[start:end] for start, end in zip(edges, [*edges[1:], None], strict=True)]
