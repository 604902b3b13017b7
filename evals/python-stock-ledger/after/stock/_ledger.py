"""Stock counts by SKU."""

from collections import Counter


class OutOfStock(Exception):
    pass


class Ledger:
    def __init__(self):
        self._free = {}
        self._held = {}

    def receive(self, sku, count):
        self._free[sku] = self.available(sku) + count

    def available(self, sku):
        return self._free.get(sku, 0)

    def hold(self, order_id, sku, count):
        if self.available(sku) < count:
            raise OutOfStock(sku)
        self._free[sku] -= count
        self._held.setdefault(order_id, []).append((sku, count))

    def hold_all(self, order_id, items):
        """Hold every item, or none of them."""
        wanted = Counter()
        for sku, count in items:
            wanted[sku] += count
        for sku, count in wanted.items():
            if self.available(sku) < count:
                raise OutOfStock(sku)
        for sku, count in wanted.items():
            self.hold(order_id, sku, count)

    def release(self, order_id):
        for sku, count in self._held.pop(order_id, []):
            self._free[sku] += count

    def ship(self, order_id):
        return self._held.pop(order_id, [])
