"""The monthly invoice export."""

import csv
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from billing.regions import currency_for, rate_for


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


def amounts(invoice):
    """The net, tax and gross amounts of an invoice, in cents."""
    net = invoice.net_cents()
    exact = Decimal(net) * rate_for(invoice.region) / 100
    tax = int(exact.quantize(Decimal(1), rounding=ROUND_HALF_UP))
    return net, tax, net + tax


def write_invoices(invoices, out):
    writer = csv.writer(out)
    writer.writerow(["number", "currency", "net", "tax", "gross"])
    for invoice in sorted(invoices, key=lambda item: item.number):
        currency = currency_for(invoice.region)
        cells = [format_cents(cents) for cents in amounts(invoice)]
        writer.writerow([invoice.number, currency, *cells])
