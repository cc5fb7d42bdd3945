"""A branch: one feature of one task, and the head that learns from it."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, TypeAdapter, model_validator

from tingxin.files import Strict
from tingxin.learn.heads import HEADS, Head
from tingxin.runtime.checkpoints import AUDIO_ROLES, TEXT_ROLES, Role

Feature = Literal[
    "whisper", "wav2vec2", "hubert", "bert", "roberta",
    "ngrams", "indicators", "indicator_strengths", "egemaps", "raw", "control",
]  # fmt: skip
Layer = Literal["last", "early", "middle", "mean"] | NonNegativeInt
# These heads take something other than a vector, and nothing else takes those features.
_ONLY_PAIRS = {"ngrams": "tfidf", "raw": "finetune"}


class Method(Strict):
    """A branch before it has a task."""

    feature: Feature
    head: str
    options: dict[str, Any] = Field(default_factory=dict)  # the head's
    layer: Layer = "last"
    speakers: Literal["all", "subject"] = "all"  # "subject" leaves out the interviewer's turns
    indicators: tuple[str, ...] = ()  # which ones; all, if empty

    @model_validator(mode="after")
    def _head_suits_feature(self) -> Self:
        if self.head not in HEADS:
            raise ValueError(f"unknown head {self.head!r}; expected one of {', '.join(HEADS)}")
        for feature, head in _ONLY_PAIRS.items():
            if (self.feature == feature) != (self.head == head):
                raise ValueError(f"feature {feature!r} and head {head!r} go only with each other")
        self.new_head(seed=0)
        return self

    def new_head(self, seed: int) -> Head:
        return TypeAdapter(HEADS[self.head]).validate_python({**self.options, "seed": seed})

    @property
    def roles(self) -> list[Role]:
        """The checkpoints that it needs."""
        used = getattr(self.new_head(seed=0), "backbones", [self.feature])
        return [role for role in (*AUDIO_ROLES, *TEXT_ROLES) if role in used]

    @property
    def needs_text(self) -> bool:
        reads_words = self.feature in ("ngrams", "indicators", "indicator_strengths")
        return reads_words or any(role in TEXT_ROLES for role in self.roles)

    @property
    def needs_audio(self) -> bool:
        return self.feature == "egemaps" or any(role in AUDIO_ROLES for role in self.roles)


class Branch(Method):
    name: str
    task: str
