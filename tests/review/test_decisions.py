import json
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.cohorts import lines, run
from tests.review.conftest import Client
from tests.review.screenings import rewrite, screen
from tingxin import TingxinError
from tingxin.review.agreement import agreement
from tingxin.review.store import DATABASE, Store
from tingxin.workflows.demo import COHORT as DEMO


def states(client):
    return [(row["kind"], row["value"], row["state"]) for row in client.table("history")]


def test_history_keeps_every_change_and_no_repeat(client):
    for value in ("present", "present", "absent", ""):
        assert client.save("told", "verdict", indicator="self_harm", value=value).status_code == 204
    assert [(d.reviewer, d.value, d.finding) for d in client.folder.store.history()] == [
        ("Li", value, "present") for value in ("present", "absent", "")
    ]
    assert client.get("/export/labels.jsonl").text == ""


def test_two_servers_can_save_at_once(out):
    def work(reviewer):
        client = Client(out)
        return {client.save("told", "note", reviewer, value=str(n)).status_code for n in range(10)}

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, ["Li", "Chen"])) == [{204}, {204}]
    assert Counter(d.reviewer for d in Store(out).history()) == {"Li": 10, "Chen": 10}


def test_a_status_that_one_has_not_seen_cannot_be_overwritten(client):
    client.save("told", "status", "Li", value="escalated")
    assert client.save("told", "status", "Chen", value="reviewed").status_code == 409
    assert client.save("told", "status", "Chen", value="follow_up", replaces=1).status_code == 204
    assert client.queue(status="follow_up") == ["told"]


@pytest.mark.parametrize(
    ("kind", "change", "status"),
    [
        ("verdict", {"indicator": "other", "value": "present"}, 400),
        ("status", {"value": "safe"}, 400),
        ("note", {"value": "x" * 10_001}, 400),
        ("note", {"value": "x", "reviewer": " "}, 409),
        ("note", {"value": "x", "fingerprint": "earlier"}, 409),
        ("mark", {"indicator": "pressure", "place": "0:5:ER"}, 409),  # the interviewer's words
        ("mark", {"indicator": "pressure", "place": "17:999:ER"}, 400),
        ("mark", {"indicator": "pressure", "place": "20:17:ER"}, 400),
        ("mark", {"indicator": "pressure", "place": "17:20:ED"}, 400),
    ],
)
def test_a_bad_change_is_refused_with_a_reason(client, kind, change, status):
    response = client.save("told", kind, **change)
    assert (response.status_code, response.json["error"][:9]) == (status, "Not saved")
    assert not client.folder.store.history()


def test_screening_again_keeps_decisions_and_reopens_those_on_other_evidence(out, client):
    client.save("told", "mark", indicator="pressure", place="17:24:ER")
    client.save("told", "status", value="reviewed")
    before = states(client)
    screen(out)  # the same recordings in another place
    assert states(client) == before
    assert {state for *_, state in before} == {"current"}
    screen(out, {"told/ER.opus": (DEMO / "05" / "ER.opus").read_bytes()})
    assert [state for *_, state in states(client)] == ["earlier_evidence"] * 3
    assert client.queue(status="again") == ["told"]
    assert "they do not count now" in client.get("/subject", id="told").text
    assert client.get("/export/labels.jsonl").text == ""
    client.save("told", "status", value="reviewed")
    assert client.queue(status="reviewed") == ["told"]


def test_a_new_finding_reopens_only_its_indicator_and_the_status(out, client):
    for name in ("self_harm", "exercise"):
        client.save("calm", "verdict", indicator=name, value="absent")
    client.save("calm", "status", value="reviewed")
    calm = lines(out / "screening.jsonl")[0]
    calm["indicators"]["self_harm"]["present"] = None
    rewrite(out, [calm])
    assert [s for *_, s in states(client)] == ["earlier_evidence", "current", "earlier_evidence"]


def test_exports_keep_subjects_who_are_no_longer_listed(out, client):
    client.save("told", "status", value="escalated")
    rewrite(out, lines(out / "screening.jsonl")[:1])
    assert [(r["Subject"], r["Evidence"], r["Follow-up"]) for r in client.table("decisions")] == [
        ("calm", "", "Not decided"),
        ("told", "No longer in the screening", "Escalated"),
    ]
    assert "no longer in this screening: 1" in client.get().text


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "＝1"])
def test_no_cell_is_a_formula(client, text):
    client.save("calm", "note", "=Li", value=text)
    row = client.table("decisions", lang="zh")[0]
    assert (row["备注"], row["复核人"]) == (f"'{text}", "'=Li")
    assert client.table("history")[0]["value"] == f"'{text}"


def test_agreed_labels_are_read_by_score_indicators(client, tmp_path):
    client.save("told", "mark", indicator="pressure", place="17:24:ER")
    for reviewer, exercise in (("Li", "present"), ("Chen", "absent")):
        client.save("told", "verdict", reviewer, indicator="self_harm", value="present")
        client.save("told", "verdict", reviewer, indicator="exercise", value=exercise)
    client.save("silent", "verdict", indicator="self_harm", value="present")  # heard, not written
    path = tmp_path / "labels.jsonl"
    path.write_bytes(client.get("/export/labels.jsonl").data)
    [line] = lines(path)
    assert line["labels"] == {"self_harm": 1, "pressure": 1}
    assert line["text"].startswith("Interviewer: 你有没有伤害过自己？\nChild: ")
    scores = json.loads(run("score-indicators", path, "--json").stdout)["indicators"]
    assert [scores[name]["sensitivity"]["value"] for name in ("self_harm", "pressure")] == [1, 0]
    assert "Chen and Li" in client.get("/results").text


def test_kappa_leaves_out_the_undecided_and_keeps_an_interval():
    table = {(True, True): 20, (True, False): 5, (False, True): 10, (False, False): 15}
    found = agreement(Counter(table | {(None, True): 3}))
    assert (found.compared, found.undecided, found.by_chance) == (50, 3, 0.5)
    assert found.kappa["value"] == pytest.approx(0.4)
    assert agreement(Counter({(True, True): 2, (False, False): 2})).kappa["low"] < 0.5
    assert agreement(Counter({(False, False): 9})).kappa is None


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE decisions SET value = ''",
        "DELETE FROM decisions",
        "INSERT OR REPLACE INTO decisions SELECT * FROM decisions",
    ],
)
def test_the_database_is_private_and_append_only(out, client, statement):
    client.save("told", "status", value="escalated")
    assert (out / DATABASE).stat().st_mode & 0o777 == 0o600
    with (
        closing(sqlite3.connect(out / DATABASE)) as database,
        pytest.raises(sqlite3.IntegrityError, match="append-only"),
    ):
        database.execute(statement)


def test_erasing_leaves_no_trace_of_one_subject(out, client):
    client.save("told", "mark", indicator="pressure", place="17:24:ER")
    client.save("told", "note", value="private " * 1000)
    client.save("calm", "status", value="reviewed")
    assert client.folder.store.erase("told") == 3
    stored = b"".join(path.read_bytes() for path in out.glob(f"{DATABASE}*"))
    assert not any(trace.encode() in stored for trace in ("told", "private", "吵架"))
    assert states(client) == [("status", "reviewed", "current")]


def test_version_1_opens_with_its_decisions_current(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "out")
    assert states(Client(folder)) == [
        ("mark", "我总跟同学吵架", "current"),
        ("verdict", "present", "current"),
        ("note", "已联系家长", "current"),
        ("status", "escalated", "current"),
    ]


def test_a_newer_or_damaged_database_is_refused_untouched(out):
    with closing(sqlite3.connect(out / DATABASE)) as database:
        database.execute("PRAGMA user_version = 2")
    newer = (out / DATABASE).read_bytes()
    for content, message in ((newer, "version 2.*Upgrade"), (b"damaged" * 99, "cannot be used")):
        (out / DATABASE).write_bytes(content)
        with pytest.raises(TingxinError, match=message):
            Store(out)
        assert (out / DATABASE).read_bytes() == content
