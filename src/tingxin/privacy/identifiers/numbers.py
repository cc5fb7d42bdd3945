"""Identifiers with a fixed form: long numbers, accounts and birth dates, written or spoken.

Every repeat before a part that can fail is bounded, which keeps the time linear.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from tingxin.privacy.identifiers.found import Identifier, compiled, matching, plain
from tingxin.text.spans import Span

_FEWEST_DIGITS = 7
_FEWEST_AFTER_A_CUE = 4
_HELP_LINES = {"12345", "12355", "12356", "4001619995", "116123", "08001111", "741741", "85258"}

_UNITS = "zero|one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_DIGITS_OF = {
    **{word: str(value) for value, word in enumerate(f"{_UNITS}|{_TEENS}".split("|"))},
    **{word: str(value) for value, word in enumerate(_TENS.split("|"), start=2)},
    **{digit: digit for digit in "0123456789"},
    **dict(zip("零一二三四五六七八九", "0123456789", strict=True)),
    # Radio digits, and what a recogniser writes for 幺.
    **dict(zip("〇洞幺妖腰要两拐", "00111127", strict=True)),
    **dict.fromkeys(["oh", "o", "nought"], "0"),
    **{"double": "=", "triple": "==", "hundred": "00"},
}
_DIGIT = re.compile(
    "|".join(rf"\b{word}\b" if word.encode().isalpha() else word for word in _DIGITS_OF), re.ASCII
)
_PAUSE = r"(?:[\s,.、。()\-–—]|嗯|呃|啊|然后|那个|\b(?:um|uh|er|erm|dash|then)\b){0,5}"
_DIGITS = re.compile(rf"(?:{_DIGIT.pattern})(?:{_PAUSE}(?:{_DIGIT.pattern}))*", re.ASCII)
_NUMBER_CUE = re.compile(
    r"(?:号码?|电话|手机|座机|qq|扣扣|微信|身份证|后[四六]位"
    r"|\b(?:number|phone|mobile|id|zip|ends in)\b)"
    r"[^。!?.]{0,10}$",
    re.ASCII,
)
_QUANTITY = re.compile(r"\s?(?:[年块元分点次个条步]|(?:pounds|dollars|times|points)\b)")

_SERVICE = (
    r"微信|qq|扣扣|抖音|快手|微博|小红书|b站|游戏|\b(?:wechat|insta(?:gram)?|snap(?:chat)?|tiktok"
    r"|discord|twitter|roblox|xbox|youtube)\b"
)
_HAN_NUMBER = r"[\d零〇一二三四五六七八九十廿两]"
_MONTH = (
    r"\b(?:jan|feb)(?:r?uary)?\b"
    r"|\b(?:march|april|may|june|july|aug(?:ust)?|(?:sept|nov|dec)(?:ember)?|oct(?:ober)?)\b"
)
_ORDINAL = (
    r"\b(?:\d\d?(?:st|nd|rd|th)?|(?:(?:twenty|thirty)[ -])?(?:first|second|third"
    r"|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|[a-z]{3,5}teen|twentie|thirtie)th))\b"
)
_YEAR = r"\b(?:(?:19|20)\d\d|two thousand|twenty (?:oh|ten|eleven|twelve|[a-z]{3,5}teen))\b"
_DAY = (
    rf"(?:(?:{_HAN_NUMBER}{{1,2}}|正|腊|冬) ?月份? ?的?初?{_HAN_NUMBER}{{1,3}} ?[日号]?"
    rf"|{_ORDINAL} (?:of )?(?:{_MONTH})|(?:{_MONTH}) (?:the )?(?:{_ORDINAL}|{_UNITS}|{_TEENS})"
    r"|\b\d\d?[/.-]\d\d?\b)"
)
_YEAR_AND_MONTH = rf"{_HAN_NUMBER}{{2,4}} ?年的? ?{_HAN_NUMBER}{{1,2}} ?月|(?:{_MONTH}),? {_YEAR}"
_DATE = rf"(?P<it>(?:{_HAN_NUMBER}{{2,4}} ?年的? ?)?{_DAY}|{_YEAR_AND_MONTH})"
_BIRTH = r"(?:生日|出生|生于|\b(?:born|birth(?:day|date)?|dob|turn(?:ed|ing)? \w{2,9} on)\b)"
_DOT = r" ?(?:dot|点|\.) ?"
_ACCOUNT_ZH = rf"(?:(?:{_SERVICE}) ?(?:账?号|名字?|id)|网名|昵称|用户名|账号|邮箱)"
_ACCOUNT_EN = (
    rf"(?:(?:{_SERVICE}) (?:name|id|handle|account)|\bmy (?:{_SERVICE})"
    r"|\b(?:my handle|user ?name|gamer ?tag|e-?mail address))"
)

_PATTERNS = compiled(
    ("account", r"[\w.+-]{0,40} ?@ ?[a-z\d][\w.-]{2,40}"),
    ("account", rf"(?:\bat\b|艾特)[^,。!?]{{1,25}}?{_DOT}(?:com?|cn|net|org|edu)\b"),
    ("account", rf"(?:qq|163|126|gmail|hotmail|outlook|yahoo|icloud){_DOT}com?\b"),
    ("account", r"\b[a-z]{3,20}[_.]?\d{2,12}\w{0,20}"),
    ("account", r"\b[a-z\d]{1,20}(?:_| underscore |下划线)\w{1,40}"),
    ("account", rf"{_ACCOUNT_ZH}就?[是叫:] ?(?P<it>[^\s,。!?]{{2,16}})"),
    ("account", rf"(?:{_SERVICE}|\bid)号?就?[是叫:] ?(?P<it>[a-z][\w-]{{2,30}})"),
    ("account", rf"{_ACCOUNT_EN}(?: on \w{{1,12}})?(?: is|'s|:) (?P<it>\S{{2,30}})"),
    ("birth date", rf"{_BIRTH}[^。!?.]{{0,24}}?{_DATE}"),
    ("birth date", rf"{_DATE}(?:[^。!?.]{{0,16}}?{_BIRTH}|份?生|.{{0,3}}满{_HAN_NUMBER}{{1,2}})"),
    # A child seldom gives the day, month and year of anything else.
    ("birth date", rf"{_HAN_NUMBER}{{2,4}} ?年的? ?{_DAY}|{_DAY},? (?:of )?{_YEAR}"),
    ("birth date", r"\b\d\d?/\d\d?/\d\d+"),
)


def exact_identifiers(text: str) -> Iterator[Identifier]:
    text = plain(text)
    yield from matching(_PATTERNS, text)
    for run in _DIGITS.finditer(text):
        digits = "".join(_DIGITS_OF[digit] for digit in _DIGIT.findall(run[0]))
        cued = _NUMBER_CUE.search(text, max(run.start() - 20, 0), run.start())
        if cued and not _QUANTITY.match(text, run.end()):
            identifying = len(digits) >= _FEWEST_AFTER_A_CUE
        else:
            identifying = len(digits) >= _FEWEST_DIGITS and not _is_counting_or_round(digits)
        if identifying and digits not in _HELP_LINES:
            yield Identifier("number", Span(*run.span()))


def _is_counting_or_round(digits: str) -> bool:
    steps = {ord(after) - ord(before) for before, after in pairwise(digits.removesuffix("10"))}
    return len(set(digits)) <= 2 or steps in ({1}, {-1})
