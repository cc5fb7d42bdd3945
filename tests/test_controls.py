import numpy as np

from tingxin.cohort.subjects import Recording, Subject
from tingxin.evaluate.controls import DEMOGRAPHICS, RECORDING, control_inputs
from tingxin.text.transcript import Segment, Transcript


def test_the_age_control_knows_bands_when_there_are_no_ages():
    bands = ["10 to 12", "16 to 18", "10 to 12"]
    subjects = [Subject(str(n), stated_band=band) for n, band in enumerate(bands)]
    young, older, also_young = control_inputs(subjects, {}, {})[DEMOGRAPHICS].values
    assert np.array_equal(young, also_young)
    assert not np.array_equal(young, older)


def test_a_task_name_for_each_subject_does_not_widen_the_control_without_end():
    def width(count):
        recordings = [Recording(str(n), f"take{n}") for n in range(count)]
        subjects = [Subject(r.subject, recordings={r.task: r}) for r in recordings]
        said = dict.fromkeys(recordings, Transcript((Segment(None, None, "好"),)))
        return control_inputs(subjects, {}, said)[RECORDING].values.shape[1]

    assert width(3) < width(300) == width(600)
