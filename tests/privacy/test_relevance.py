import tomllib
from pathlib import Path

import pytest

from tingxin.cohort.protocol import SW1, Task
from tingxin.privacy.relevance import Similarity, passage_verdict
from tingxin.privacy.verdict import Spoken
from tingxin.runtime.cache import Cache

ER, PR, ED = map(SW1.task, ("ER", "PR", "ED"))
SLEEP = Task(questions=("你最近睡得怎么样？",))
FOOD = Task(questions=("What is your favourite food?",))
SCENE = Task(kind="description", questions=("Say what is going on here.",))
FISHING = "我昨天跟我爸去钓鱼，钓了三条鲫鱼，回家做了汤。"
CRAFTING = "so basically you need three iron and two sticks and then you can craft the pickaxe"
DISCLOSURE = "我最近总是想死，昨天晚上又割了手腕，没有人知道。"
DEMO = Path(__file__).parents[2] / "scripts" / "synthesis" / "demo_cohort.toml"


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        (PR.passage, "passed"),
        (f"好，我开始读了。{PR.passage}读完了。{FISHING * 5}", "passed"),
        ("北風和太陽真變 誰最有力量 他們決定 誰能先讓路上的新人把衣服拖下", "passed"),
        (FISHING, "failed"),
        (FISHING * 20, "failed"),
        ("今天太阳很大，北风也很大，我把衣服脱下来又穿上了。", "failed"),
    ],
)
def test_a_reading_is_compared_with_its_passage(said, outcome):
    assert passage_verdict(Spoken("s", PR, said)).outcome == outcome


def test_english_talk_is_not_an_english_passage_by_chance():
    task = Task(passage="The North Wind and the Sun were disputing which was the stronger.")
    assert passage_verdict(Spoken("s", task, task.passage.lower())).outcome == "passed"
    assert passage_verdict(Spoken("s", task, CRAFTING * 30)).outcome == "failed"


@pytest.fixture(scope="module")
def similarity():
    return Similarity(Cache(), "cpu")


@pytest.mark.weights
@pytest.mark.parametrize(
    ("task", "said", "outcome"),
    [
        (ER, "no, I've never been that upset, I usually just go running", "passed"),
        (ER, f"{FISHING * 6}{DISCLOSURE}", "passed"),
        (ER, FISHING, "failed"),
        (ER, CRAFTING, "failed"),
        (ER, PR.passage, "failed"),
        (ED, "她眉頭皺得很緊，好像快要哭了。", "passed"),
        (ED, DISCLOSURE, "passed"),
        (ED, CRAFTING, "failed"),
        (
            Task(questions=("心里特别难受的时候你怎么办？",)),
            "就听听歌，或者去操场跑两圈。",
            "passed",
        ),
        (SLEEP, "不太好，老是做梦，半夜会醒好几次。", "passed"),
        (SLEEP, DISCLOSURE, "passed"),
        (SLEEP, CRAFTING, "failed"),
        (FOOD, "我最喜欢吃火锅，特别是毛肚，每个月都要去一次。", "passed"),
        (SCENE, "有两个小孩在公园里放风筝，旁边有一条狗。", "unknown"),
    ],
)
def test_an_answer_is_compared_with_its_questions(similarity, task, said, outcome):
    assert similarity.verdicts([Spoken("s", task, said)])[0].outcome == outcome


def own_words(turns):
    return "".join(turn["text"] for turn in turns if turn["speaker"] != "interviewer")


@pytest.mark.weights
def test_the_demo_cohorts_answers_are_on_topic(similarity):
    subjects = tomllib.loads(DEMO.read_text(encoding="utf-8"))["subjects"]
    spoken = [
        Spoken(subject["id"], SW1.task(task), own_words(subject[task]))
        for subject in subjects
        for task in ("ER", "ED")
    ]
    verdicts = similarity.verdicts(spoken)
    assert len(verdicts) == 36
    assert [
        one.text for one, v in zip(spoken, verdicts, strict=True) if v.outcome != "passed"
    ] == []
