"""The monthly invoice export."""

import csv
from dataclasses import dataclass, field

from billing.regions import currency_for


@dataclass
class Invoice:
    number: str
    region: str
    lines: list = field(default_factory=list)

    def net_cents(self):
        return sum(quantity * unit_cents for quantity, unit_cents in self.lines)


def format_cents(cents):
    sign = "-" if cents < 0 else ""
    whole, part = divmod(abs(cents), 100)
    return f"{sign}{whole}.{part:02d}"


def write_invoices(invoices, out):
    writer = csv.writer(out)
    writer.writerow(["number", "currency", "net"])
    for invoice in sorted(invoices, key=lambda item: item.number):
        currency = currency_for(invoice.region)
        writer.writerow([invoice.number, currency, format_cents(invoice.net_cents())])
