"""Counts of short runs of characters, hashed so that a model holds no words."""

from typing import Any

from sklearn.feature_extraction.text import HashingVectorizer

from tingxin.text.normalise import bare

_COUNTER = HashingVectorizer(
    analyzer="char", ngram_range=(1, 3), n_features=2**18, alternate_sign=False, norm=None
)


def ngram_counts(text: str) -> Any:
    return _COUNTER.transform([bare(text)])
