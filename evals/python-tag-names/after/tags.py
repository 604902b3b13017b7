"""Reads the tags that a person typed."""

import re


def parse_tags(typed: str) -> list[str]:
    """The tags in the order typed, each once and in lower case."""
    names = [name.lstrip("#") for name in re.split(r"[,\s]+", typed.lower())]
    return list(dict.fromkeys(name for name in names if name))
