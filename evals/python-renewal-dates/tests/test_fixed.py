import unittest
from datetime import date

from plans.subscription import Subscription


class Fixed(unittest.TestCase):
    def test_returns_to_the_31st(self):
        self.assertEqual(
            Subscription(date(2025, 1, 31)).renewals(3),
            [date(2025, 2, 28), date(2025, 3, 31), date(2025, 4, 30)],
        )

    def test_returns_to_the_30th(self):
        self.assertEqual(Subscription(date(2025, 1, 30)).renewals(2)[1], date(2025, 3, 30))

    def test_next_renewal(self):
        subscription = Subscription(date(2025, 1, 31))
        self.assertEqual(subscription.next_renewal(date(2025, 3, 29)), date(2025, 3, 31))

    def test_leap_day(self):
        subscription = Subscription(date(2024, 2, 29), "yearly")
        self.assertEqual(subscription.renewals(4)[3], date(2028, 2, 29))
