"""Speaker labels, as people type them in transcripts."""

import re
from typing import Literal

Speaker = Literal["interviewer", "subject"]

_INTERVIEWER = (
    "interviewer|researcher|clinician|counsell?or|doctor|experimenter|q|question"
    "|[访訪][谈談][者员員人]|[采採][访訪][者人]|主[试試]|研究[员員者]|[咨諮][询詢][师師]|[医醫]生|[问問]"
)
_SUBJECT = (
    "subject|participant|interviewee|respondent|child|student|patient|a|answer"
    "|受[访訪][者人]|被[访訪][者人]|被[试試]|[来來][访訪]者|[学學]生|孩子|患者|答"
)
# The number is lazy, so that it does not take the hour of a time.
_ROLE = rf"(?:(?P<interviewer>{_INTERVIEWER})|(?P<subject>{_SUBJECT}))[ _]?\d*?"
_NAME = re.compile(_ROLE, re.IGNORECASE)
_TIME = r"[\[(（【]?\d{1,2}(?:[:：]\d\d){1,2}(?:\.\d+)?[\])）】]?"
# A label opens a line or a sentence: "interviewer:", "[interviewer]" or "【访谈者】". Transcription
# services add a time: "[00:05] 访谈者：", or "访谈者 00:05" on a line of its own.
LABEL = re.compile(
    rf"(?:^|(?<=[。？！?!.]))[ \t]*(?:{_TIME}[ \t]*)?(?P<bracket>[\[【])?{_ROLE}"
    rf"(?(bracket)[\]】][:：]?|[ \t]*(?:{_TIME}[ \t]*(?:[:：]|$)|[:：]))",
    re.IGNORECASE | re.MULTILINE,
)


def speaker_named(name: str) -> Speaker | None:
    """None for a label that does not say who it is, such as SPEAKER_00."""
    match = _NAME.fullmatch(name.strip())
    return speaker_of(match) if match else None


def speaker_of(label: re.Match[str]) -> Speaker:
    return "interviewer" if label["interviewer"] else "subject"
