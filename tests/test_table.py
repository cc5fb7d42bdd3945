import csv
import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tingxin
from tests.cohorts import write
from tests.test_cohort import ANSWERS, CLEAN
from tingxin.cohort import sheets
from tingxin.cohort.load import load_cohort
from tingxin.cohort.subjects import Subject
from tingxin.cohort.table import read_table

PEOPLE = [("0006", 1, "F", 14, ["ER"]), ("0012", 0, "M", 15, ["ER"])]


def people(cohort):
    return [(s.id, s.label, s.gender, s.age, list(s.recordings)) for s in cohort.subjects]


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    "table",
    [
        "编号,标签,性别,年龄\n0006,是,女,14岁\n0012,否,男,１５\n".encode("gbk"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", ";").encode("utf-8-sig"),
        f"```csv\n{CLEAN}```\n",
        "id,label,gender,age\n6.0,1E+00,f,1.4E+01\nID,Label,Sex,Age\n'0012,0.00,m,15 years\n",
        'sep=;\rid;label;gender;age\r="0006";1,0;F;14,0\r\u200b12\xa0;0;M;15\r',
        "| id | label | gender | age |\n|---|---|---|---|\n| 6 | 1 | F | 14 |\n| 12 | 0 | M | 15 |",
        "Pilot study,,,\n\n ID ,Label,Sex,Age (years)\n6,1.0,female,14.0\n,,,\n12,no,Male,15\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    assert people(load_cohort(write(tmp_path, ANSWERS | {"subjects.csv": table}))) == PEOPLE


def test_an_age_band_stands_in_for_an_age(tmp_path):
    table = "id,age,age_band\n0006,,10-12\n0012,14,\n0020,,Over 18"
    found = tingxin.check(write(tmp_path, ANSWERS | {"subjects.csv": table}))
    ages = [(subject["age"], subject["age_band"]) for subject in found.as_json()["subjects"]]
    assert ages == [(None, "10 to 12"), (14, "13 to 15"), (None, "over 18")]
    assert ["Age 10 to 12", 1] in found.tables[0].rows


@pytest.mark.parametrize("name", ["subjects.xlsx", "Subjects.XLS", "subjects.et", "subjects.csv"])
def test_a_workbook_under_any_tables_extension(tmp_path, name):
    rows = [["名单"], ["id", "label", "gender", "age"], [6, True, "F", 14], [12, 0, "M", 15]]
    workbook(rows).save(write(tmp_path, ANSWERS) / name)
    assert people(load_cohort(tmp_path)) == PEOPLE


@pytest.mark.parametrize("name", ["subjects.xlsx", "subjects.txt", "subjects.csv.csv"])
def test_text_under_any_tables_extension(tmp_path, name):
    files = ANSWERS | {name: CLEAN.replace(",", "\t").encode("utf-16")}
    assert people(load_cohort(write(tmp_path, files))) == PEOPLE


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = workbook([["id", "label"], [6, 1], [12]])
    book.active.merge_cells("B2:B3")
    book.save(write(tmp_path, ANSWERS) / "subjects.xlsx")
    assert [subject.label for subject in load_cohort(tmp_path).subjects] == [1, 1]


def test_two_sheets_of_subjects_are_refused_unless_one_is_hidden(tmp_path):
    book, path = workbook([["id", "label"], [6, 0]]), write(tmp_path, ANSWERS) / "subjects.xlsx"
    book.copy_worksheet(book.active)["B2"] = 1
    book.save(path)
    with pytest.raises(tingxin.TingxinError, match="both list subjects"):
        load_cohort(path)
    book.active.sheet_state, book.active = "hidden", 1
    book.save(path)
    assert load_cohort(path).subjects[0].label == 1


@pytest.mark.parametrize(
    ("place", "cell", "message"),
    [
        ("B2", "#REF!", "unknown label '#REF!'"),
        ("A2", 110101201001011234, "rounded the id"),
        ("A2", datetime.datetime(2027, 1, 2), "made a date"),
        ("A100001", "stray", "reaches row 100,001"),
        ("XFD1048576", "stray", "limit"),
    ],
)
def test_bad_workbooks_stop_with_the_cause(tmp_path, place, cell, message):
    book = workbook([["id", "label"], [6, 1]])
    book.active[place] = cell
    book.save(write(tmp_path, ANSWERS) / "subjects.xlsx")
    with pytest.raises(tingxin.TingxinError, match=message):
        load_cohort(tmp_path)


@pytest.mark.parametrize(
    ("limit", "name"),
    [("MAX_BYTES", "a.csv"), ("MAX_ROWS", "a.csv"), ("MAX_UNPACKED_BYTES", "a.xlsx")],
)
def test_a_table_beyond_a_limit_is_refused(tmp_path, monkeypatch, limit, name):
    workbook([["id"], [6]]).save(write(tmp_path, {"a.csv": CLEAN}) / "a.xlsx")
    monkeypatch.setattr(sheets, limit, 2)
    with pytest.raises(tingxin.TingxinError, match="over the limit"):
        load_cohort(tmp_path / name)


SPELLINGS = {
    "label": {0: ["0", "0.0", "否", "No", "０"], 1: ["1", "1.0", "是", "YES"], None: ["", "NA"]},
    "gender": {"F": ["F", "女", "Female"], "M": ["m", "男", "Ｍ"], None: [""]},
    "age": {14: ["14", "14岁", "１４"], 12.5: ["12.5", "12,5"], None: ["", "-"]},
}
HEADINGS = {
    "id": ["id", "ID", "编号"],
    "label": ["label", "标签"],
    "gender": ["gender", "Sex", "性别"],
    "age": ["age", "年龄（岁）"],
    "notes": ["notes", "备注"],
}


@given(
    rows=st.lists(
        st.fixed_dictionaries({name: st.sampled_from(list(SPELLINGS[name])) for name in SPELLINGS}),
        min_size=1,
    ),
    columns=st.permutations(list(HEADINGS)),
    delimiter=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "gbk", "utf-16"]),
    rng=st.randoms(),
)
def test_any_mix_of_habits_reads_as_what_was_meant(
    tmp_path_factory, rows, columns, delimiter, line_end, encoding, rng
):
    lines = [["Pilot, 第一批"], []][: rng.randrange(3)]
    lines.append([rng.choice(HEADINGS[name]) for name in columns])
    for number, row in enumerate(rows):
        cells = {name: rng.choice(SPELLINGS[name][meaning]) for name, meaning in row.items()}
        cells |= {
            "id": f"{number:04}",
            "notes": rng.choice(["", 'said "a,b;c"', f"2{line_end}lines"]),
        }
        lines.append([rng.choice(["{}", " {} "]).format(cells[name]) for name in columns])
        lines += [[""] * len(columns)] * rng.randrange(2)
    path = tmp_path_factory.getbasetemp() / "habits.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator=line_end).writerows(lines)
    assert [subject for _, subject in read_table(path)] == [
        Subject(f"{number:04}", **row) for number, row in enumerate(rows)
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
        (CLEAN.replace(",1,", ",0.5,"), "unknown label"),
        (CLEAN.replace("14", "inf"), "unknown age"),
        ("id\n1.23E+11\n1.23E+11", r"row 2: a spreadsheet has rounded the id to 1.23E\+11"),
        ("id\n6\n1-Dec", "'1-Dec', which a spreadsheet seems to have made a date"),
        ("id\n6\n12月1日", "made a date"),
        (CLEAN + "6,0,M,12", "'6' and '0006' differ only in leading zeros"),
        ("id\n6\n06", "'6' and '06' differ only in leading zeros"),
        (b"PK\3\4 half a workbook", "cannot be read as a workbook"),
        (CLEAN + ",1,F,14", "row 4 has no id"),
        (CLEAN.replace("id", "name"), "no column named id"),
        ("id,sex,gender\n1,F,F", "two columns mean 'gender'"),
        ("id,label", "holds no subjects"),
    ],
)
def test_bad_tables_stop_with_the_cause(tmp_path, table, message):
    with pytest.raises(tingxin.TingxinError, match=message):
        load_cohort(write(tmp_path, ANSWERS | {"subjects.csv": table}))
