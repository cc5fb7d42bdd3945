"""Schools, classes and places in Chinese."""

import re
from collections.abc import Iterator

from tingxin.privacy.identifiers.found import Identifier, compiled, matching, plain
from tingxin.privacy.identifiers.lexicon import any_of, characters, entries
from tingxin.text.spans import Span
from tingxin.text.words import Word, words

_NOT_PLACES = entries("not_places")
_KINDS = entries("kinds")
_GRAMMAR = characters("grammar")
_HOPEFUL = characters("rare_given") | characters("common_given")
_LIVING_IN = re.compile(r"(?:住在?|家[在是]|来自|[搬转回][到去]了?|我[在是]|们[在是]|从)$")
_AFTER_A_PLACE = re.compile("上班|打工|读书|上学|老家")
_N = r"[\d零幺一二三四五六七八九十百]"
_PLACES = compiled(("place", any_of("places")))
_PATTERNS = compiled(
    ("school", rf"第?{_N}{{1,4}}(?:中学|高级中学)|第{_N}{{1,3}}(?:小学|高中|初中)"),
    ("school", rf"(?<![初高周期之分万唯第]){_N}{{1,3}}中(?![午间心文国旬央等药毒奖])"),
    ("school", rf"[市县区镇验]{_N}{{1,2}}小(?!时)|附属?[中小]"),
    ("school", r"(?:实验|外国语|中心)(?:[中小]学|学校|高中|初中)"),
    ("school", any_of("schools")),
    ("class", rf"(?:[初高]{_N}|{_N}年级?)[ ,的]?\(?(?:{_N}{{1,2}}|[a-z])\)? ?班"),
    ("class", rf"(?<![上下这那每末头早晚同在]){_N}{{1,4}}\)? ?班(?![车机倒])|在{_N}{{1,4}}班"),
    ("place", rf"{_N}{{1,4}} ?(?:号楼|号院|栋(?![楼房])|幢)|[路街巷弄道]{_N}{{1,5}}号"),
    ("place", rf"{_N}{{1,2}}单元{_N}{{3,4}}|{_N}{{3,4}}(?:室|宿舍|寝室)"),
    ("place", rf"第{_N}{{1,2}}医院|人民医院"),
)
# Each of these is an identifier if a name comes before it.
_HEADS = compiled(
    (
        "school",
        r"(?:高级|初级|职业(?:技术)?|双语|国际)?(?:[中小大]学|[学职技]校|[高初职]中|[学书]院|幼儿园)(?!生)",
    ),
    ("place", r"小区|社区|新村|[家花公]园|公寓|大厦|大道|街道|胡同|医院|广场|公司|超市|地铁站"),
    ("place", r"[东南西北中][路街]|[省市县区镇乡村路街巷苑厂]"),
)
_PROPER = ("ns", "nr", "nz", "nt")
_NAME_LIKE = (*_PROPER, "n", "a", "j", "s", "b", "x", "z", "vn", "an")


def chinese_places(text: str) -> Iterator[Identifier]:
    text = plain(text)
    starts = {word.span.start for word in words(text, guess=False)}
    # 晚上海边 has no 上海 in it.
    yield from (city for city in matching(_PLACES, text) if city.span.start in starts)
    yield from matching(_PATTERNS, text)
    found = words(text)
    for span, tag in found:
        if (tag == "ns" and _is_place(span, text)) or (
            tag.startswith(_PROPER) and _AFTER_A_PLACE.match(text, span.end)
        ):
            yield Identifier("place", span)
    holding = {offset: word for word in found for offset in range(*word.span)}
    for kind, head in matching(_HEADS, text):
        before, last = holding.get(head.start - 1), holding[head.end - 1]
        is_whole = last.span.end == head.end or last.span.of(text)[-1] in "上里"
        if before and is_whole and _names_it(before, head, text):
            yield Identifier(kind, Span(before.span.start, head.end))


def _is_place(span: Span, text: str) -> bool:
    """jieba's tag alone is not enough: it takes 太多 and 上楼 for places."""
    word = span.of(text)
    if len(word) < 2 or word in _NOT_PLACES or word[0] in "上下" or word[-1] in "里上楼":
        return False
    return word[-1] in "省市县区镇乡村州苑" or bool(
        _LIVING_IN.search(text, max(span.start - 3, 0), span.start)
    )


def _names_it(before: Word, head: Span, text: str) -> bool:
    """Whether `before`, which may run on into `head`, says which school or place it is."""
    name = text[before.span.start : head.start]
    whole = text[before.span.start : head.end]
    if len(name) < 2 or name in _KINDS or not _NOT_PLACES.isdisjoint([name, whole]):
        return False
    if not _GRAMMAR.isdisjoint(name[-1]):
        return False
    # Schools and streets take the same hopeful characters as children do.
    return before.tag.startswith(_PROPER) or before.tag in _NAME_LIKE or _HOPEFUL.issuperset(name)
