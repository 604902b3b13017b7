"""The daily manifest."""

import csv

from depot.parcels import loading_order


def _weight(parcel):
    return f"{parcel.grams / 1000:.3f}"


COLUMNS = [
    ("reference", lambda parcel: parcel.reference),
    ("weight_kg", _weight),
    ("postcode", lambda parcel: parcel.postcode.upper()),
    ("service", lambda parcel: parcel.service),
]


def file_name(depot_code, day):
    return f"{depot_code}-{day:%Y%m%d}.csv"


def write_manifest(parcels, out):
    writer = csv.writer(out)
    writer.writerow(name for name, _ in COLUMNS)
    ordered = loading_order(parcels)
    for parcel in ordered:
        writer.writerow(cell(parcel) for _, cell in COLUMNS)
    return len(ordered)
