"""A random forest, kept as arrays of nodes."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from sklearn.ensemble import RandomForestClassifier

from tingxin.learn.heads.base import Floats, Head, Ints, Weights


@dataclass(eq=False)
class Forest(Head):
    trees: PositiveInt = 100

    def learn(self, inputs: Floats, labels: Ints) -> Weights:
        forest = RandomForestClassifier(self.trees, random_state=self.seed).fit(inputs, labels)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = []
        for tree, root in zip(trees, roots, strict=True):
            pairs = np.column_stack([tree.children_left, tree.children_right])
            # A leaf leads to itself, so all trees can be walked in step.
            children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        return {
            "roots": roots,
            "children": np.concatenate(children),
            "column": np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "positive": np.concatenate([tree.value[:, 0, 1] for tree in trees]),
        }

    def probability(self, inputs: Floats) -> Floats:
        weights = self.weights_
        nodes = np.tile(weights["roots"], (len(inputs), 1))
        for _ in weights["children"]:  # bounded, whatever a saved model holds
            values = np.take_along_axis(inputs.astype(np.float32), weights["column"][nodes], axis=1)
            following = weights["children"][nodes, (values > weights["threshold"][nodes]) * 1]
            if np.array_equal(following, nodes):
                break
            nodes = following
        return np.asarray(weights["positive"][nodes].mean(axis=1))
