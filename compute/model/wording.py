"""Phrases that several messages share."""

import re
from collections.abc import Sequence

MOST_NAMES = 10  # in one message
SHORT_NAME = 12  # characters, which fit a narrow column
NUMBERED_WORD_PARTS = 3  # the word, a separator and the number


def names_in_words(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    listed = ", ".join(names[:MOST_NAMES])
    return f"{listed} and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else listed


def _without_common_start(sentences: Sequence[list[str]]) -> list[list[str]]:
    """Each keeps at least one of its words."""
    start = 0
    while all(start < len(words) - 1 and words[start] == sentences[0][start] for words in sentences):
        start += 1
    return [words[start:] for words in sentences]


def _shortened(sentences: Sequence[list[str]]) -> list[list[str]]:
    """A bare number keeps the word before it, since beside a scan's index it would read as a second index."""
    rests = _without_common_start(sentences)
    if not all("".join(rest).isdigit() for rest in rests):
        return rests
    return [words[-NUMBERED_WORD_PARTS:] for words in sentences]


def without_common_ends(names: Sequence[str]) -> list[str]:
    """Less the words that all of them end with, and where they stay long, those that all begin with."""
    if not names:
        return []
    backwards = [re.findall(r"[^\W_]+|.", name, re.DOTALL)[::-1] for name in names]
    beginnings = [words[::-1] for words in _without_common_start(backwards)]
    if any(len("".join(words)) > SHORT_NAME for words in beginnings):
        beginnings = _shortened(beginnings)
    return ["".join(words) for words in beginnings]
