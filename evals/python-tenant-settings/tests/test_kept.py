import unittest

from settings.layers import combine
from settings.tenants import Tenants


class Kept(unittest.TestCase):
    def test_tables_merge(self):
        merged = combine({"a": {"b": {"x": 1, "y": 2}}}, {"a": {"b": {"y": 0}}})
        self.assertEqual(merged, {"a": {"b": {"x": 1, "y": 0}}})

    def test_lists_are_replaced(self):
        self.assertEqual(combine({"a": [1]}, {"a": [2]}), {"a": [2]})

    def test_none_removes_a_key(self):
        self.assertEqual(combine({"a": {"x": 1}}, {"a": {"x": None}}), {"a": {}})

    def test_table_replaces_a_plain_value(self):
        self.assertEqual(combine({"a": 1}, {"a": {"x": 1}}), {"a": {"x": 1}})

    def test_tenant_sees_its_own_override(self):
        tenants = Tenants()
        tenants.add("north", "team", {"mail": {"sender": "north@example.com"}})
        self.assertEqual(tenants.get("north", "mail.sender"), "north@example.com")
        self.assertEqual(tenants.get("north", "mail.retry.seconds"), 60)
        self.assertNotIn("banner", tenants.load("north"))
