import unittest

import bills


class WeightsTest(unittest.TestCase):
    def test_shares_add_up_to_the_bill(self):
        self.assertEqual(sum(bills.split_by_weights(100, [1, 1, 1])), 100)
