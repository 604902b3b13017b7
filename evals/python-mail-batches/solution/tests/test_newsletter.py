import unittest

from mailing.newsletter import Member, send_newsletter


class NewsletterTest(unittest.TestCase):
    def test_a_subscriber_gets_it(self):
        sent = []
        send_newsletter([Member("a@example.com")], sent.append)
        self.assertEqual(sent, [["a@example.com"]])
