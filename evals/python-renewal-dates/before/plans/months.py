"""Calendar arithmetic."""

import calendar
from datetime import date

PERIODS = {"monthly": 1, "quarterly": 3, "yearly": 12}


def months_in(period):
    try:
        return PERIODS[period]
    except KeyError:
        raise ValueError(f"unknown period {period!r}") from None


def last_day(year, month):
    return calendar.monthrange(year, month)[1]


def add_months(day, count):
    """The same day of the month, or the last day of a month that is too short."""
    year, index = divmod(day.year * 12 + day.month - 1 + count, 12)
    month = index + 1
    return date(year, month, min(day.day, last_day(year, month)))


def days_between(first, second):
    if second < first:
        raise ValueError("the dates are out of order")
    return (second - first).days
