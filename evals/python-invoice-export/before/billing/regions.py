"""Where we sell, and what each place charges."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Region:
    currency: str
    rate: int


_REGIONS = {
    "DE": Region("EUR", 1900),
    "FR": Region("EUR", 2000),
    "CH": Region("CHF", 810),
    "HK": Region("HKD", 0),
}


def _region(code):
    try:
        return _REGIONS[code]
    except KeyError:
        raise ValueError(f"unknown region {code!r}") from None


def currency_for(code):
    return _region(code).currency


def rate_for(code):
    """The sales tax of a region, in basis points."""
    return _region(code).rate
