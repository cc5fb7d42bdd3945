"""What a table's headings and values mean, however they are spelt."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from tingxin.cohort.subjects import AGE_BANDS
from tingxin.errors import TingxinError

_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "未知", "不详", *"-—/?"}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff"))


def _spellings(meanings: Mapping[Any, str]) -> dict[str, Any]:
    return {word: meaning for meaning, words in meanings.items() for word in words.split()}


_COLUMNS = _spellings(
    {
        "id": "id subjectid participantid 编号 編號 被试编号",
        "label": "label 标签 標籤",
        "gender": "gender sex 性别 性別",
        "age": "age 年龄 年齡",
        "age_band": "ageband 年龄段 年齡段",
        "split": "split 划分",
        "site": "site 站点",
    }
)
_LABELS = _spellings({0: "no n false 否", 1: "yes y true 是"})
_GENDERS = _spellings({"F": "f female girl 女 女性 女生", "M": "m male boy 男 男性 男生"})
SPLITS = _spellings(
    {
        "train": "train training 训练 训练集",
        "dev": "dev development val valid validation 验证 验证集",
        "test": "test testing eval 测试 测试集",
    }
)


def clean(text: str) -> str:
    """Without full-width forms, stray spaces or the invisible marks that pasting leaves."""
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE).strip()


def column_named(heading: str) -> str | None:
    return _COLUMNS.get(re.sub(r"\([^()]*\)|[\s_-]", "", clean(heading).casefold()))


def subject_id(cell: str, where: str) -> str:
    if not cell:
        raise TingxinError(f"{where} has no id. Give it one, or delete the row.")
    if re.fullmatch(r"\d(?:[.,]\d+)?[Ee]\+\d+", cell):
        raise TingxinError(
            f"{where}: a spreadsheet has rounded the id to {cell}. "
            "Format the column as text and enter the ids again."
        )
    # '0006 and ="0006" are how people keep the zeros; 6.0 is how scripts lose them.
    number = re.fullmatch(r"""(?:'|=")?(\d+)(?:"|\.0)?""", cell)
    return number[1] if number else cell


def value(column: str, cell: str, where: str) -> Any:
    if cell.casefold() in _BLANK:
        return None
    read, expected = _VALUES[column]
    try:
        return read(cell.casefold())
    except (KeyError, ValueError):
        raise TingxinError(f"{where}: unknown {column} {cell!r}. Expected {expected}.") from None


def _number(text: str) -> float:
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


def _label(text: str) -> float:
    label: float = _LABELS[text] if text in _LABELS else _number(text)
    if label not in (0, 1):
        raise ValueError(text)
    return label


def _age(text: str) -> float:
    age = _number(re.sub("(?:周?[岁歲]|years?(?: old)?|yrs?|y)$", "", text))
    if not 0 <= age < 100:
        raise ValueError(text)
    return age


def _age_band(text: str) -> str:
    band = " ".join(re.sub("[-–~]", " to ", text.removesuffix("岁")).split())
    if band not in AGE_BANDS:
        raise ValueError(text)
    return band


_VALUES: dict[str, tuple[Callable[[str], object], str]] = {
    "label": (_label, "1 (at risk) or 0, yes or no, 是 or 否, or a blank"),
    "gender": (_GENDERS.__getitem__, "F or M, 女 or 男, or a blank; number codes differ by study"),
    "age": (_age, "years, such as 14"),
    "age_band": (_age_band, f"one of: {', '.join(AGE_BANDS)}"),
    "split": (SPLITS.__getitem__, "train, dev or test"),
}
