import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.privacy.stand_ins import use_stand_in
from tingxin.cohort.protocol import SW1, Task
from tingxin.privacy.identifiers.exposure import IdentifierSearch
from tingxin.privacy.verdict import Spoken
from tingxin.runtime.cache import Cache
from tingxin.text.spans import Span
from tingxin.text.transcript import MAX_CHARACTERS

# Every person, school and number here is invented. The identifier is in brackets.
EXPOSED = {
    "name": [
        "我叫[王小明]今年十三岁",
        "我叫[乜都兰]，今年十三岁",
        "那时候[陈浩然]老是欺负我",
        "我一般跟[子涵]说她会安慰我",
        "後來[張雅婷]就不理我了",
        "后来[刘老师]找我谈了一次",
        "是[高老师]帮了我",
        "我同桌[周洋]把这事说出去了",
        "我就去找[婷婷]聊天",
        "好的[李想]那我们开始吧",
        "谢谢你[欧阳晴]",
        "[小杰]他们都不跟我玩",
        "我们班主任姓[郭]",
        "有个叫[大壮]的总是抢我东西",
        "我跟[赵一鸣]吵了一架",
        "[孙可欣]是我最好的朋友",
        "我和[马文博]还有几个人一起去的",
        "我妈[黄桂香]不让我出门",
        "我弟弟[豆豆]老是哭",
        "[方圆]天天陪我吃饭",
        "[思远]，你接着说",
        "我跟[amy]说了",
        "my name is [dara okoye] and i am twelve",
        "then [mrs lindqvist] kept me behind",
        "i told [miss harper] about it",
    ],
    "school": [
        "我在[育才中学]上初二",
        "转到[第十四中学]以后就不开心",
        "我是[三中]的",
        "我在[師大附中]讀書",
        "以前在[阳光小学]的时候",
        "考上了[博雅学校]",
        "我们[启明高中]管得很严",
        "我读的是[松岗职业高中]",
        "i moved to [oakfield high school] last year",
        "i go to [st mary's] now",
        "at [riverside academy] nobody talks to me",
    ],
    "class": ["我是[初二三班]的", "我在[高一（12）班]", "[七年级5班]", "i'm in [class 9b]"],
    "place": [
        "我老家在[绵阳]",
        "我们家住[幸福小区]",
        "就在[建设路]那边",
        "我住在[锦绣花园]",
        "回了[石桥村]的奶奶家",
        "我家在[5栋]二单元",
        "我是从[桐庐]转过来的",
        "我妈带我去了[安定医院]",
        "沿着[银杏南路]走",
        "we live at [42 maple drive]",
        "the shop on [kingsley road]",
        "the postcode is [ls6 2qt]",
    ],
    "number": [
        "我的电话是[13800138000]",
        "你记一下[幺三八 零零幺三 八零零零]",
        "[一三九，嗯，二二四五，六七零八]",
        "[１３８－００１３－８０００]",
        "[138 0013 8000]",
        "身份证[11010520090307123]X",
        "我学号是[二三零七]",
        "it's [oh seven seven double oh nine hundred one two three]",
        "call [one three eight, zero zero one three, eight zero zero zero]",
    ],
    "account": [
        "我微信是[xiaoyu_0315]",
        "我的網名叫[深海的魚]",
        "[lele@example.com]",
        "邮箱是[lele艾特example点com]",
        "it is [dara at example dot com]",
        "my snapchat is [darabear]",
    ],
    "birth date": [
        "我生日是[三月十五号]",
        "我是[二零一零年六月]出生的",
        "[2009年3月7日]",
        "i was born on the [twenty third of may]",
        "my birthday's [March 7th]",
    ],
}
HARMLESS = [
    SW1.task("PR").passage,
    *SW1.questions,
    "我跟妈妈说了，妈妈叫我去找老师，我的学校有心理老师。",
    "我今年十四岁，上初二，上次考了三百八十五分，全班第十二名。",
    "我会向老师求助，或者听周杰伦的歌。",
    "我就数一二三四五六七八九十，然后深呼吸。",
    "我打过电话12356，晚上海边也没什么人。",
    "我上的是重点中学，东西太多了，压力很大。",
    "生日那天没有人记得，我哭了两三个小时。",
    "我叫自己别想了。",
    "I started high school last year and my mum called the doctor.",
    "i walk down the street and count one two three four five six seven",
    "my friend called me and i miss my old school",
]


def verdict_on(text, task=None, cache=None):
    (verdict,) = IdentifierSearch(cache or Cache(), "cpu").verdicts(
        [Spoken("s", task or Task(), text)]
    )
    return verdict


def unmarked(marked):
    return marked.replace("[", "").replace("]", ""), Span(marked.index("["), marked.index("]") - 1)


@pytest.fixture(autouse=True)
def stand_in(request, monkeypatch):
    if not request.node.get_closest_marker("weights"):
        use_stand_in(monkeypatch)


@pytest.mark.parametrize(
    ("kind", "marked"), [(kind, text) for kind, texts in EXPOSED.items() for text in texts]
)
def test_an_identifier_is_found_and_quoted(kind, marked):
    text, identifier = unmarked(marked)
    verdict = verdict_on(text)
    assert verdict.outcome == "failed"
    assert kind in verdict.reason
    assert any(map(identifier.overlaps, verdict.quotes))
    assert identifier.of(text) not in verdict.reason


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_talk_passes(text):
    assert verdict_on(text).quotes == ()


def test_a_name_in_the_passage_is_nobodys():
    task = Task(kind="reading", passage="李思涵每天走路上学。")
    assert verdict_on("李思涵每天走路上學", task).outcome == "passed"
    assert verdict_on("我叫王小明，李思涵每天走路上学", task).quotes == (Span(2, 5),)


@given(st.text("王小明叫我一三八138 @.at dot中学İß㍿ﬁ\n", max_size=40))
def test_quotes_lie_within_the_text(text):
    verdict = verdict_on(text)
    assert bool(verdict.quotes) == (verdict.outcome == "failed")
    assert all(0 <= start < end <= len(text) for start, end in verdict.quotes)


@pytest.mark.parametrize("unit", ["王小明", "1", "一 ", "a", "at ", "生日"])
def test_repetition_does_not_make_the_time_quadratic(unit):
    def seconds(characters):
        start = time.process_time()
        verdict_on(unit * (characters // len(unit)))
        return time.process_time() - start

    assert seconds(MAX_CHARACTERS // 10) < 30 * seconds(MAX_CHARACTERS // 100) + 0.2


@pytest.mark.weights
def test_english_names_are_found_without_capitals_or_cues():
    texts = [
        "i usually talk to [priya] about it",
        "we moved here from [swindon] last spring",
        "it was fine. " * 60 + "Then [Oliver] found out.",
    ]
    cases = list(map(unmarked, texts))
    harmless = [text for text in HARMLESS if text.isascii()]
    spoken = [Spoken("s", Task(), text) for text in [*(text for text, _ in cases), *harmless]]
    quotes = [verdict.quotes for verdict in IdentifierSearch(Cache(), "cpu").verdicts(spoken)]
    assert quotes == [(name,) for _, name in cases] + [()] * len(harmless)
