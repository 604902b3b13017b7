"""Query-string parsing for the list pages."""

from dataclasses import dataclass


class BadRequest(Exception):
    pass


@dataclass(frozen=True)
class Listing:
    sort: str
    descending: bool
    limit: int


def _limit(text):
    try:
        value = int(text)
    except ValueError:
        raise BadRequest("limit must be a number") from None
    return min(max(value, 1), 200)


def parse_listing(query, fields):
    sort = query.get("sort", fields[0])
    descending = sort.startswith("-")
    sort = sort.removeprefix("-")
    if sort not in fields:
        raise BadRequest(f"cannot sort by {sort!r}")
    return Listing(sort, descending, _limit(query.get("limit", "50")))
