import numpy as np
import pytest

from tingxin.cohort.subjects import Recording
from tingxin.privacy.linkage import link, match_threshold, voice_verdict


def voices(speakers, identity, seed, tasks=("ER", "ED")):
    """`identity` is how much of each embedding is its speaker's, against noise of 1."""
    own, rng = np.random.default_rng(0).normal(size=(speakers, 64)), np.random.default_rng(seed)
    vectors = {
        Recording(str(speaker), task): identity * own[speaker] + rng.normal(size=64)
        for speaker in range(speakers)
        for task in tasks
    }
    return {r: (vector / np.linalg.norm(vector)).astype("f") for r, vector in vectors.items()}


def test_distinct_voices_are_all_matched_and_noise_by_chance():
    originals = voices(300, 3, seed=1)
    control, converted = link(originals, originals), link(voices(300, 0, seed=2), originals)
    assert (control.match_rate(), control.equal_error()[0]) == pytest.approx((1, 0), abs=0.001)
    assert converted.match_rate() == pytest.approx(1 / 30, abs=0.02)
    assert converted.equal_error()[0] == pytest.approx(0.5, abs=0.05)


def test_a_recording_is_never_its_own_evidence():
    noise = voices(40, 0, seed=1)
    assert link(noise, noise).match_rate() < 0.15
    single = voices(40, 0, seed=1, tasks=["ER"])
    assert not link(single, single).independent.trials


@pytest.mark.parametrize(
    ("speakers", "identity", "threshold", "outcome"),
    [
        (3, 3, 0.75, "failed"),
        (3, 0, 0.75, "passed"),
        (3, 0, None, "unknown"),
        (12, 1, 0.99, "failed"),  # by its rank alone
        (12, -1, None, "passed"),
    ],
)
def test_a_voice_matches_by_its_cosine_or_its_rank(speakers, identity, threshold, outcome):
    traced = link(voices(speakers, identity, seed=2), voices(speakers, 3, seed=1))
    assert voice_verdict(Recording("0", "ER"), traced, threshold).outcome == outcome
    assert voice_verdict(Recording("0", "PR"), traced, threshold).outcome == "unknown"


def test_a_cohort_can_only_tighten_the_threshold():
    many, few = (link(own, own) for own in (voices(20, 1, seed=1), voices(3, 1, seed=1)))
    assert match_threshold(many, 0.86) == match_threshold(many, None) < 0.5
    assert (match_threshold(many, 0.1), match_threshold(few, 0.86)) == (0.1, 0.86)
