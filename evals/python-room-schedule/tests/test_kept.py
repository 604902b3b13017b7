import unittest

from rooms import spans
from rooms.schedule import Schedule


class Kept(unittest.TestCase):
    def test_touching_and_overlapping_spans_join(self):
        self.assertEqual(spans.merge([(5, 9), (0, 5), (8, 12)]), [(0, 12)])

    def test_bookings_stay_as_entered(self):
        day = Schedule()
        entered = ["10:00-10:30", "09:00-12:00", "11:00-11:30"]
        for booking in entered:
            day.book(booking)
        day.free_slots("08:00-17:00")
        self.assertEqual(day.bookings(), entered)

    def test_short_gaps_are_left_out(self):
        day = Schedule()
        day.book("07:00-09:00")
        day.book("09:10-16:30")
        self.assertEqual(day.free_slots("08:00-17:00", at_least=30), ["16:30-17:00"])

    def test_empty_day(self):
        self.assertEqual(Schedule().free_slots("08:00-17:00"), ["08:00-17:00"])
