import unittest

import bills


class BillsTest(unittest.TestCase):
    def test_the_rest_goes_to_the_first(self):
        self.assertEqual(bills.split_evenly(100, 3), [34, 33, 33])

    def test_a_longer_stay_costs_more(self):
        self.assertEqual(bills.split_by_weights(900, [1, 2]), [300, 600])
