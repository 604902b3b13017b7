"""Parcels waiting for collection."""

from dataclasses import dataclass

SERVICES = ("standard", "express")


@dataclass(frozen=True)
class Parcel:
    reference: str
    postcode: str
    service: str
    grams: int
    size_mm: tuple[int, int, int]
    fragile: bool = False

    def __post_init__(self):
        if self.service not in SERVICES:
            raise ValueError(f"unknown service {self.service!r}")
        if self.grams <= 0:
            raise ValueError("the weight must be positive")
        if len(self.size_mm) != 3 or min(self.size_mm) <= 0:
            raise ValueError("the size must be three positive lengths")


def loading_order(parcels):
    """Express parcels go in last, so that they come out first."""
    return sorted(
        parcels, key=lambda parcel: (parcel.service == "express", parcel.postcode)
    )
