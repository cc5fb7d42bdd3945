import json
from collections import Counter

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tingxin
from tests.cohorts import run, tone, write
from tingxin.cohort.load import load_cohort, loose_cohort
from tingxin.cohort.protocol import SW1
from tingxin.cohort.split import with_split
from tingxin.cohort.subjects import Cohort, Subject

CLEAN = "id,label,gender,age\n0006,1,F,14\n0012,0,M,15\n"
ANSWERS = {"0006/ER.txt": "好", "0012/ER.txt": "好"}


def tasks(cohort):
    return {subject.id: list(subject.recordings) for subject in cohort.subjects}


def people(cohort):
    return [(s.id, s.label, s.gender, s.age, list(s.recordings)) for s in cohort.subjects]


@pytest.mark.parametrize(
    "pattern",
    [
        "{id}/{n}.wav",
        "{id}/{id}-{n}.wav",
        "{id}/{id}_{n}.WAV",
        "task-{n}/{id}-{n}.wav",
        "a/b/{id}-{n}.wav",
    ],
)
def test_sw1_layouts(tmp_path, pattern):
    files = {
        f"SW1-{split}/{pattern.format(id=subject, n=n)}": tone()
        for split, subject in (("train", "0001"), ("test", "0002"))
        for n in range(3)
    }
    files["SW1-train/Metadata_train.csv"] = "id,gender,age,label\n0001,F,14,1"
    files["SW1-test/Metadata_test.csv"] = "id,gender,age\n0002,M,15"
    cohort = load_cohort(write(tmp_path, files))
    assert tasks(cohort) == {"0001": ["ER", "PR", "ED"], "0002": ["ER", "PR", "ED"]}
    assert {(s.id, s.split, s.label) for s in cohort.subjects} == {
        ("0001", "train", 1),
        ("0002", "test", None),
    }
    assert not cohort.problems


def test_ids_with_hyphens_and_tasks_with_other_names(tmp_path):
    files = {"subjects.csv": "id\nA-1\nA-1-2", "A-1-free-talk.txt": "a", "A-1-2-free-talk.txt": "b"}
    assert tasks(load_cohort(write(tmp_path, files))) == {
        "A-1": ["free-talk"],
        "A-1-2": ["free-talk"],
    }


def test_a_subjects_folder_outranks_an_id_in_the_tasks_name(tmp_path):
    files = {"subjects.csv": "id\n1\n2", "1/2-b.txt": "a", "2/2-b.txt": "b"}
    first, second = load_cohort(write(tmp_path, files)).subjects
    assert [r.transcript.parent.name for r in first.recordings.values()] == ["1"]
    assert [r.transcript.parent.name for r in second.recordings.values()] == ["2"]


@pytest.mark.parametrize(
    "table",
    [
        "编号,标签,性别,年龄\n0006,是,女,14岁\n0012,否,男,１５\n".encode("gbk"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", ";").encode("utf-8-sig"),
        "Pilot study,,,\n\n ID ,Label,Sex,Age (years)\n6,1.0,female,14.0\n,,,\n12,no,Male,15\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    clean = load_cohort(write(tmp_path / "clean", ANSWERS | {"subjects.csv": CLEAN}))
    assert people(load_cohort(write(tmp_path / "a", ANSWERS | {"subjects.csv": table}))) == people(
        clean
    )


def test_an_age_band_stands_in_for_an_age(tmp_path):
    table = "id,age,age_band\n0006,,10-12\n0012,14,\n0020,,Over 18"
    found = tingxin.check(write(tmp_path, ANSWERS | {"subjects.csv": table}))
    ages = [(subject["age"], subject["age_band"]) for subject in found.as_json()["subjects"]]
    assert ages == [(None, "10 to 12"), (14, "13 to 15"), (None, "over 18")]
    assert ["Age 10 to 12", 1] in found.tables[0].rows


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["名单"], ["id", "label", "gender", "age"], [6, True, "F", 14], [12, 0, "M", 15]):
        book.active.append(row)
    book.save(write(tmp_path, ANSWERS) / "subjects.xlsx")
    assert people(load_cohort(tmp_path)) == [
        ("0006", 1, "F", 14, ["ER"]),
        ("0012", 0, "M", 15, ["ER"]),
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN + "0006,0,M,12", "Duplicate id '0006'.*row 2.*row 4"),
        (CLEAN.replace(",1,", ",maybe,"), "row 2: unknown label 'maybe'. Expected 1"),
        (CLEAN.replace("F", "2"), "unknown gender '2'"),
        (CLEAN.replace("14", "2009"), "unknown age"),
        ("id,age_band\n1,12-Oct", "unknown age_band '12-Oct'. Expected one of: under 10"),
        ("id,age,age_band\n1,14,10 to 12", "age 14 is not in the band"),
        (CLEAN + ",1,F,14", "row 4 has no id"),
        (CLEAN.replace("id", "name"), "no column named id"),
        ("id,sex,gender\n1,F,F", "two columns mean 'gender'"),
        ("id,label", "holds no subjects"),
    ],
)
def test_bad_tables_stop_with_the_cause(tmp_path, table, message):
    with pytest.raises(tingxin.TingxinError, match=message):
        load_cohort(write(tmp_path, ANSWERS | {"subjects.csv": table}))


def test_check_names_every_problem_and_exits_1(tmp_path):
    files = {
        "subjects.csv": CLEAN + "0020,1,F,11\n",
        "0006/ER.wav": tone(2),
        "0006/._ER.wav": b"litter",
        "0006/PR.wav": b"broken",
        "0006/ED.wav": tone(1),
        "0012/ER.txt": "只有文字",
        "0012/PR.wav": tone(),
        "0012/PR.flac": tone(),
        "0012/ED.wav": tone(1),
        "0099/ER.wav": tone(),
    }
    result = run("check", write(tmp_path, files), "--json")
    found = json.loads(result.stdout)
    assert result.exit_code == 1
    assert found["subjects"][0]["recordings"]["ER"]["seconds"] == 2
    assert found["subjects"][1]["recordings"]["ER"]["seconds"] is None
    reasons = {(p["subject"], p["task"]): p["reason"] for p in found["problems"]}
    assert "cannot be read" in reasons.pop(("0006", "PR"))
    assert "more than one file" in reasons.pop(("0012", "PR"))
    assert "same audio as 0006" in reasons.pop(("0012", "ED"))
    assert "0099" in reasons.pop((None, None))
    assert set(reasons) == {("0020", "ER"), ("0020", "PR"), ("0020", "ED")}


def test_check_shows_the_dataset_statistics(tmp_path):
    files = {"subjects.csv": CLEAN, "0006/ER.wav": tone(1), "0012/ER.wav": tone(3)}
    result = run("check", write(tmp_path, files))
    rows = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert ["Gender", "F", "1", "0"] in rows
    assert ["Mean", "age", "14.00", "15.00"] in rows
    assert ["ER", "2", "2.0", "2.0", "1.0", "3.0"] in rows


def test_a_protocol_maps_other_names_to_the_papers_tasks(tmp_path):
    protocol = '[tasks.ER]\naliases = ["talk", "1"]\n[tasks.PR]\naliases = ["0"]'
    files = {"subjects.csv": "id\na\nb", "a/talk.txt": "x", "a/0.txt": "x", "b/1.txt": "x"}
    cohort = load_cohort(write(tmp_path, files | {"protocol.toml": protocol}))
    assert tasks(cohort) == {"a": ["ER", "PR"], "b": ["ER"]}
    assert cohort.protocol.task("PR").passage == SW1.task("PR").passage


def test_a_misspelt_protocol_key_is_an_error(tmp_path):
    with pytest.raises(tingxin.TingxinError, match=r"tasks\.ER\.alias"):
        load_cohort(write(tmp_path, ANSWERS | {"protocol.toml": "[tasks.ER]\nalias = []"}))


def test_loose_recordings_are_grouped_only_when_their_names_say_so(tmp_path):
    names = [
        "a-ER.wav",
        "a-ED.wav",
        "b/ER.wav",
        "x/talk.wav",
        "y/talk.wav",
        "c.wav",
        "rec-1.wav",
        "rec-2.wav",
    ]
    write(tmp_path, dict.fromkeys(names, tone()))
    found = tasks(loose_cohort([tmp_path / name for name in names], SW1))
    assert (found.pop("a"), found.pop("b"), found.pop("c")) == (["ER", "ED"], ["ER"], ["answer"])
    assert list(found.values()) == [["answer"]] * 4


@given(
    st.lists(st.tuples(st.sampled_from([0, 1]), st.sampled_from("FM")), min_size=1),
    st.integers(0, 99),
)
def test_the_split_is_4_1_1_in_each_class_whatever_the_row_order(rows, seed):
    subjects = tuple(Subject(str(n), label, gender) for n, (label, gender) in enumerate(rows))
    split = with_split(Cohort(subjects, SW1, ()), seed).subjects
    assert split == with_split(Cohort(subjects[::-1], SW1, ()), seed).subjects[::-1]
    for label in (0, 1):
        counts = Counter(subject.split for subject in split if subject.label == label)
        assert all(abs(counts[name] - counts.total() / 6) < 1 for name in ("dev", "test"))
