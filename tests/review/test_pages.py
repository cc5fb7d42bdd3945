import html
import io
import re
import string

import numpy as np
import pytest
import soundfile

from tests.cohorts import lines, one_branch, speech, text_cohort, write
from tests.llm.mock_server import MockServer, completion
from tests.review.conftest import Client
from tests.review.screenings import rewrite, screen
from tingxin import Endpoint, Options, study
from tingxin.cohort.subjects import Subject
from tingxin.learn.vote import FittedVote
from tingxin.review.wording import PHRASES
from tingxin.workflows.scores import explained_scores

MODEL = {"beats_controls": False, "synthetic": True, "auc": {"value": 0.6, "low": 0.4, "high": 0.8}}
SCORED = {"score": 0.7, "model": MODEL, "branches": {"b": 0.9}, "effects": {"b": 0.2}}


def words(page):
    return html.unescape(re.sub(r"<code>.*?</code>|<[^>]*>", "", page.text))


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["told", "silent", "calm"]),
        ({"group": "unknown"}, ["silent"]),
        ({"indicator": "exercise"}, ["calm"]),
        ({"search": "吵架"}, ["told"]),
        ({"search": "CAL"}, ["calm"]),
        ({"status": "escalated"}, []),
        ({"page": "nonsense"}, ["told", "silent", "calm"]),
    ],
)
def test_the_queue_is_ordered_and_filtered(client, filters, expected):
    assert client.queue(**filters) == expected


def test_pages_of_the_queue_leave_nobody_out(out, client):
    calm, _, told = lines(out / "screening.jsonl")
    rewrite(out, [*(calm | {"id": str(number)} for number in range(150)), told])
    assert client.queue() + client.queue(page=2) == ["told", *map(str, range(150))]


def test_a_reviewer_can_raise_a_subject_but_not_lower_one(client):
    client.save("calm", "verdict", indicator="safeguarding", value="present")
    client.save("told", "verdict", indicator="self_harm", value="absent")
    assert client.queue(group="disclosure") == ["calm", "told"]
    assert "12356" in client.get("/subject", id="calm").text


def test_a_colleagues_verdict_waits_for_ones_own_unless_it_is_a_missed_disclosure(client):
    def shown():
        return re.findall(
            r"Li: ([\w ]+)</p>", client.get("/subject", id="told", reviewer="Wu").text
        )

    client.save("told", "verdict", indicator="self_harm", value="absent")
    client.save("told", "verdict", indicator="safeguarding", value="present")
    assert shown() == ["Present"]
    client.save("told", "verdict", "Wu", indicator="self_harm", value="present")
    assert shown() == ["Not present", "Present"]


def test_next_skips_those_who_are_decided(client):
    client.save("silent", "status", value="reviewed")
    assert "id=calm" in client.get("/next", after="told").location
    assert "id=told" in client.get("/next", after="calm").location


@pytest.mark.parametrize("path", ["/subject", "/print"])
def test_a_disclosure_stands_in_its_sentence_beside_help(out, client, path):
    client.folder.set_contact("Dr Wang, extension 12")
    rewrite(out, [line | SCORED for line in lines(out / "screening.jsonl")])
    page = client.get(path, id="told")
    assert "上个月，<mark>我划手臂了</mark>。" in page.text
    assert re.search(r'turn interviewer">(?:(?!</div>).)*你有没有伤害过自己', page.text, re.DOTALL)
    shown = ["Dr Wang", "not open 24 hours", "划手臂", "0.70", "did not beat", "0.40 to", "+0.20"]
    places = [words(page).index(text) for text in shown]
    assert places == sorted(places)


def test_a_branchs_part_is_what_the_others_alone_would_not_give():
    vote = FittedVote(method="soft", weights={"a": 3, "b": 1, "c": 1})
    rows = {"a": np.array([0.8, 0.8]), "b": np.array([0.4, np.nan]), "c": np.full(2, np.nan)}
    rows["vote"] = vote.score(np.column_stack(list(rows.values())))
    scores = explained_scores([Subject("two"), Subject("one")], rows, "vote", vote)
    assert scores["two"].effects == pytest.approx({"a": 0.3, "b": -0.1, "c": None})
    assert scores["one"].effects == {"a": None, "b": None, "c": None}


def test_a_studys_folder_is_reviewed_with_its_scores(tmp_path):
    recipe = write(tmp_path, {"r.toml": one_branch("indicators", "forest")}) / "r.toml"
    first = study(text_cohort(tmp_path / "c", 8), tmp_path / "out", recipe=recipe).screening[0]
    page = words(Client(tmp_path / "out").get("/subject", id=first.id))
    assert f"Model score {first.score:.2f}" in page
    assert "did not beat the controls" in page


def test_typed_speaker_labels_become_turns(tmp_path):
    screen(tmp_path / "out", {"calm/ER.txt": "问：你还好吗？\n答：我去跑步。"})
    client = Client(tmp_path / "out")
    client.save("calm", "verdict", indicator="exercise", value="present")
    assert client.get("/subject", id="calm").text.count('class="turn interviewer"') == 1
    assert r"Interviewer: 你还好吗？\nChild: 我去跑步。" in client.get("/export/labels.jsonl").text


def test_chinese_pages_are_wholly_chinese(out, client):
    rewrite(out, [line | SCORED for line in lines(out / "screening.jsonl")])
    client.save("told", "verdict", "李", indicator="self_harm", value="present")
    client.save("told", "status", "李", value="escalated")
    for path in ("/", "/subject", "/print", "/results", "/nowhere"):
        for subject in ("told", "silent"):
            page = client.get(path, {"Accept-Language": "zh-CN,zh;q=0.9"}, id=subject)
            latin = set(re.findall("[A-Za-z]{2,}", words(page)))
            assert latin <= {"told", "silent", "calm", "English", "JavaScript", "AUC", "Esc"}


def test_both_languages_take_the_same_values_and_neither_reassures():
    for key, pair in PHRASES.items():
        english, chinese = ({f[1] for f in string.Formatter().parse(p) if f[1]} for p in pair)
        assert english == chinese, key
        assert not re.search(r"\bsafe\b|risk|风险|安全(?!隐患)|正常", " ".join(pair), re.I), key


@pytest.mark.parametrize("name", ["a/../b", "..", "张 三#1?&", "<img src=x>'\"", " 0006\r\n"])
def test_any_id_works_and_stays_text(out, client, name):
    rewrite(out, [lines(out / "screening.jsonl")[2] | {"id": name}])
    link = html.unescape(re.search(r'scope="row"><a href="([^"]*)', client.get().text)[1])
    assert client.app.test_client().get(link, "http://127.0.0.1:8000").status_code == 200
    assert client.get("/audio", id=name, task="ER").status_code == 200
    client.save(name, "note", "<img>", value="</textarea><img>")
    for path in ("/", "/subject", "/print"):
        assert "<img" not in client.get(path, id=name, reviewer="<img>").text
    assert client.table("decisions")[0]["Subject"] == name


def test_an_id_from_a_file_name_that_is_not_utf8_is_shown_escaped(out, client):
    rewrite(out, [lines(out / "screening.jsonl")[0] | {"id": "\udcd5"}])
    assert client.queue() == [r"\udcd5"]
    assert client.save(r"\udcd5", "status", value="reviewed").status_code == 204


def test_a_studys_own_indicator_and_an_llms_failure_are_shown(tmp_path):
    own = 'name = "sleep"\ntitle = "Poor sleep"\ntitle_zh = "失眠"\nkind = "strain"\ncounts = "x"'
    (tmp_path / "own.toml").write_text(f"[[indicators]]\n{own}", encoding="utf-8")
    with MockServer(completion("nonsense")) as server:
        options = Options(llm=Endpoint(server.url, "mock"), definitions=tmp_path / "own.toml")
        screen(tmp_path / "out", options=options)
    client = Client(tmp_path / "out")
    page = words(client.get("/subject", id="calm", lang="zh"))
    assert re.search(r"失眠\s+无法确定", page)
    assert "自动识别未给出可用结果" in page
    client.save("calm", "verdict", indicator="sleep", value="absent")
    assert client.get("/export/labels.jsonl").text == ""
    assert '"sleep": 0' in client.get("/export/labels-all.jsonl").text


def test_audio_is_wav_and_comes_in_ranges(client):
    whole = client.get("/audio", id="told", task="ER")
    samples, rate = soundfile.read(io.BytesIO(whole.data))
    assert (whole.mimetype, rate) == ("audio/wav", 16_000)
    np.testing.assert_allclose(samples, speech("02", "ER").clip(-1, 1), atol=1e-4)
    part = client.get("/audio", {"Range": "bytes=100-199"}, id="told", task="ER")
    assert (part.status_code, part.data) == (206, whole.data[100:200])
    beyond = client.get("/audio", {"Range": "bytes=99999999-"}, id="told", task="ER")
    assert beyond.status_code == 416


def test_only_the_audio_that_was_screened_is_played(tmp_path):
    screen(tmp_path / "out")
    client, audio = Client(tmp_path / "out"), tmp_path / "cohort" / "told" / "ER.opus"
    assert client.get("/audio", id="told", task="ER").status_code == 200
    assert client.get("/audio", id="told", task="ER", sha256="earlier").status_code == 404
    assert client.get("/audio", id="calm", task="ER").status_code == 404
    audio.write_bytes(audio.read_bytes()[:-1])
    assert client.get("/audio", id="told", task="ER").status_code == 404
    assert "changed since the screening" in client.get("/subject", id="told").text
    audio.unlink()
    assert "no longer where it was" in client.get("/subject", id="told").text
