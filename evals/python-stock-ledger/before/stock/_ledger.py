"""Stock counts by SKU."""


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

    def release(self, order_id):
        for sku, count in self._held.pop(order_id, []):
            self._free[sku] += count

    def ship(self, order_id):
        return self._held.pop(order_id, [])
