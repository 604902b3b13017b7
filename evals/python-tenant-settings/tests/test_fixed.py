import unittest

from settings.tenants import Tenants


class Fixed(unittest.TestCase):
    def seen_by_another(self, overrides, dotted):
        tenants = Tenants()
        tenants.add("north", "team", overrides)
        tenants.add("south", "team")
        tenants.load("north")
        return tenants.get("south", dotted)

    def test_sender(self):
        overrides = {"mail": {"sender": "north@example.com"}}
        seen = self.seen_by_another(overrides, "mail.sender")
        self.assertEqual(seen, "noreply@example.com")

    def test_deeper_table(self):
        overrides = {"mail": {"retry": {"times": 9}}}
        self.assertEqual(self.seen_by_another(overrides, "mail.retry.times"), 3)

    def test_table_from_the_plan(self):
        overrides = {"export": {"rows": 5}}
        self.assertEqual(self.seen_by_another(overrides, "export.rows"), 10_000)
