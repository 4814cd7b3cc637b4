"""Phrases that several messages share."""

import os
import re
from collections.abc import Sequence

MOST_NAMES = 10  # in one message
SHORT_NAME = 12  # characters, which fit a narrow column


def names_in_words(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    listed = ", ".join(names[:MOST_NAMES])
    return f"{listed} and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else listed


def without_common_ends(names: Sequence[str]) -> list[str]:
    """Less the words that all of them end with, and where they stay long, those that all begin with."""
    words = [re.findall(r"[^\W_]+|.", name, re.DOTALL) for name in names]
    shortest = min(map(len, words), default=0)
    end = len(os.path.commonprefix([own[::-1] for own in words]))
    words = [own[: len(own) - min(end, shortest - 1)] for own in words]
    if max(map(len, map("".join, words)), default=0) <= SHORT_NAME:
        return list(map("".join, words))
    start = min(len(os.path.commonprefix(words)), min(map(len, words)) - 1)
    return [("…" if start else "") + "".join(own[start:]) for own in words]
