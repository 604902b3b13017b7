import unittest

from mailing.batches import send_in_batches


class BatchesTest(unittest.TestCase):
    def test_repeats_are_left_out(self):
        sent = []
        send_in_batches(["a@example.com", "A@example.com"], sent.append)
        self.assertEqual(sent, [["a@example.com"]])
