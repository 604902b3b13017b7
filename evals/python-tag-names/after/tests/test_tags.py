import unittest

from tags import parse_tags


class TagsTest(unittest.TestCase):
    def test_each_tag_counts_once(self):
        self.assertEqual(parse_tags("#Red, blue red"), ["red", "blue"])
