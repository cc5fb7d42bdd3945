"""Classifiers for one branch."""

from tingxin.learn.heads.base import Head
from tingxin.learn.heads.finetune import FineTuned
from tingxin.learn.heads.forest import Forest
from tingxin.learn.heads.linear import Linear, Majority, TfIdf
from tingxin.learn.heads.mlp import Mlp
from tingxin.learn.heads.svm import Svm

__all__ = ["HEADS", "FineTuned", "Forest", "Head", "Linear", "Majority", "Mlp", "Svm", "TfIdf"]

HEADS: dict[str, type[Head]] = {
    "mlp": Mlp,
    "forest": Forest,
    "svm": Svm,
    "linear": Linear,
    "tfidf": TfIdf,
    "finetune": FineTuned,
    "majority": Majority,
}
