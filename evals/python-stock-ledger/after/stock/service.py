"""The stock service, shared by the server's worker threads."""

import threading

from stock._ledger import Ledger


class StockService:
    def __init__(self):
        self._ledger = Ledger()
        self._lock = threading.Lock()

    def _run(self, operation, *args):
        with self._lock:
            return operation(self._ledger, *args)

    @staticmethod
    def _checked(count):
        if not isinstance(count, int) or count < 1:
            raise ValueError("a count must be a positive whole number")
        return count

    def receive(self, sku, count):
        self._run(Ledger.receive, sku, self._checked(count))

    def available(self, sku):
        return self._run(Ledger.available, sku)

    def cancel(self, order_id):
        self._run(Ledger.release, order_id)

    def ship(self, order_id):
        return self._run(Ledger.ship, order_id)

    def reserve(self, order_id, sku, count):
        self._run(Ledger.hold, order_id, sku, self._checked(count))

    def reserve_all(self, order_id, items):
        checked = [(sku, self._checked(count)) for sku, count in items]
        self._run(Ledger.hold_all, order_id, checked)
