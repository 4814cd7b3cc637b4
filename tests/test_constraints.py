"""CI's constraints pin all that it installs by name, and hold nothing of the machine that made them."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LINES = (ROOT / ".ci" / "constraints.txt").read_text().splitlines()


def name_of(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower()


def test_each_line_is_a_version_with_at_most_a_marker():
    assert [line for line in LINES if not re.fullmatch(r"[\w-]+==[\w.]+( ; [^/]+)?", line)] == []


def test_each_dependency_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    groups = project["dependency-groups"]
    entries = [*project["project"]["dependencies"], *groups["test"], *groups["dev"], *groups["nvrtc"]]
    required = {name_of(entry) for entry in entries if isinstance(entry, str)}
    assert required - set(map(name_of, LINES)) == set()
