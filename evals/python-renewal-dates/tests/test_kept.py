import unittest
from datetime import date

from plans.months import add_months
from plans.subscription import Subscription


class Kept(unittest.TestCase):
    def test_the_28th_stays_the_28th(self):
        self.assertEqual(Subscription(date(2025, 1, 28)).renewals(2)[1], date(2025, 3, 28))
        self.assertEqual(add_months(date(2025, 2, 28), 1), date(2025, 3, 28))

    def test_start_in_a_short_month(self):
        self.assertEqual(Subscription(date(2025, 4, 30)).renewals(1), [date(2025, 5, 30)])

    def test_renewal_day_looks_ahead(self):
        subscription = Subscription(date(2025, 8, 15), "quarterly")
        self.assertEqual(subscription.next_renewal(date(2025, 11, 15)), date(2026, 2, 15))

    def test_start_is_not_a_renewal(self):
        self.assertEqual(Subscription(date(2025, 6, 10)).days_left(date(2025, 6, 1)), 39)
