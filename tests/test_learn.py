import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import tingxin
from tests.cohorts import write
from tingxin.cohort.protocol import SW1
from tingxin.cohort.subjects import Subject
from tingxin.learn.folds import assign_folds
from tingxin.learn.heads import Forest, Linear, Mlp, Svm
from tingxin.learn.recipe import RECIPES, load_recipe, plan_for
from tingxin.learn.vote import FittedVote, Vote, learned_vote

RNG = np.random.default_rng(0)
LABELS = np.arange(200) % 2
INPUTS = (RNG.normal(size=(200, 12)) + LABELS[:, None]).astype("f")
TRAIN, TEST = np.arange(120), np.arange(120, 200)


@pytest.mark.parametrize("head", [Mlp(), Forest(), Linear(), Svm(kernel="linear")])
def test_heads_learn_and_are_scikit_learn_estimators(head):
    assert clone(head).fit(INPUTS[TRAIN], LABELS[TRAIN]).score(INPUTS[TEST], LABELS[TEST]) > 0.85


def test_a_fold_learns_nothing_from_rows_of_folds_trained_beside_it():
    changed, flipped = INPUTS.copy(), LABELS.copy()
    changed[TEST], flipped[TEST] = RNG.normal(size=(80, 12)), 1 - LABELS[TEST]
    head = Mlp(learning_rate=0.01, epochs=60, patience=5)
    before, after = (
        head.fit_many(inputs, labels, [TRAIN, np.arange(60, 200)])[0].probability(INPUTS)
        for inputs, labels in ((INPUTS, LABELS), (changed, flipped))
    )
    assert np.array_equal(before, after)


def test_the_mlp_keeps_its_best_weights_not_its_last():
    noise = RNG.normal(size=(200, 100)).astype("f")
    shorter, longer = (
        Mlp(learning_rate=0.01, epochs=epochs, patience=99).fit(noise, LABELS).probability(noise)
        for epochs in (40, 80)
    )
    assert np.array_equal(shorter, longer)


def test_stored_forest_and_svm_answer_as_scikit_learn_does():
    forest = RandomForestClassifier(random_state=0).fit(INPUTS[TRAIN], LABELS[TRAIN])
    ours = Forest().fit(INPUTS[TRAIN], LABELS[TRAIN])
    assert ours.predict_proba(INPUTS) == pytest.approx(forest.predict_proba(INPUTS))
    machine = SVC(gamma=100, C=10).fit(normalize(INPUTS[TRAIN]), LABELS[TRAIN])
    ours = Svm().fit(INPUTS[TRAIN], LABELS[TRAIN])
    assert np.array_equal(ours.predict(INPUTS), machine.predict(normalize(INPUTS)))


def test_a_hard_vote_counts_weights_breaks_ties_and_allows_abstention():
    vote = FittedVote(method="hard", weights={"a": 1, "b": 1, "c": 1, "heavy": 2})
    nan = np.nan
    ballots = [
        [0.6, 0, 0, 0.6],
        [1, 1, 0.4, 0.4],
        [0.9, 0.9, nan, 0.4],
        [0.6, 0.6, nan, 0.1],
        [nan] * 4,
    ]
    scores = vote.score(np.array(ballots))
    assert (scores[:4] >= 0.5).tolist() == [True, False, True, False]
    assert np.isnan(scores[4])


def test_a_learned_vote_favours_the_informative_member_and_is_calibrated():
    labels = (RNG.random(2000) < 0.2) * 1
    odds = np.column_stack([labels - 0.5, labels * 0, 0.5 - labels]) + RNG.normal(size=(2000, 3))
    members = 1 / (1 + np.exp(-odds))
    vote = learned_vote(Vote(name="v", method="learned", members=("a", "b", "c")), members, labels)
    assert vote.weights["a"] == pytest.approx(1, abs=0.15)
    assert max(vote.weights["b"], vote.weights["c"]) < 0.1
    assert vote.score(members).mean() == pytest.approx(labels.mean(), abs=0.01)


def test_folds_are_stratified_fewer_for_a_small_class_and_can_follow_sites():
    subjects = [Subject(str(n), int(n < 4), site=f"school {n % 4}") for n in range(40)]
    folds = assign_folds(subjects, 10, seed=0)
    assert (sorted(folds[:4]), np.bincount(folds).tolist()) == ([0, 1, 2, 3], [10] * 4)
    by_site = assign_folds(subjects, 10, seed=0, by_site=True)
    assert len({(subject.site, fold) for subject, fold in zip(subjects, by_site, strict=True)}) == 4


def test_the_paper_recipe_is_tables_2_and_3():
    plan = plan_for(load_recipe("paper"), ["ER", "PR", "ED"], SW1)
    row = {branch.name: number for number, branch in enumerate(plan.branches, start=1)}
    assert len(row) == 16
    assert [[row[member] for member in vote.members] for vote in plan.votes] == [
        [1, 2, 5, 6, 8, 9],
        [1, 2, 5, 6, 8, 13, 16],
        [1, 2, 5, 6, 9, 13, 16],
    ]


@pytest.mark.parametrize("name", sorted(set(RECIPES) - {"paper"}))
def test_other_recipes_fit_any_task(name):
    assert {branch.task for branch in plan_for(load_recipe(name), ["talk"], SW1).branches} == {
        "talk"
    }


@pytest.mark.parametrize(
    ("branch", "vote", "message"),
    [
        ('head = "magic"', "", "unknown head 'magic'"),
        ('head = "tfidf"', "", "only with each other"),
        ('head = "mlp"\noptions = { epoch = 3 }', "", "epoch"),
        ('head = "mlp"', 'members = ["bert:XX"]', "'bert:XX', which is not one of its branches"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, branch, vote, message):
    text = (
        f'[[branches]]\nfeature = "bert"\n{branch}\n[[votes]]\nname = "v"\nmethod = "soft"\n{vote}'
    )
    with pytest.raises(tingxin.TingxinError, match=message):
        plan_for(load_recipe(str(write(tmp_path, {"r.toml": text}) / "r.toml")), ["ER"], SW1)
