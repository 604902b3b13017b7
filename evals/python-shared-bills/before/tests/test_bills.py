import unittest

import bills


class BillsTest(unittest.TestCase):
    def test_the_rest_goes_to_the_first(self):
        self.assertEqual(bills.split_evenly(100, 3), [34, 33, 33])
