import unittest

from rooms.schedule import Schedule


def schedule(*bookings):
    result = Schedule()
    for booking in bookings:
        result.book(booking)
    return result


class Fixed(unittest.TestCase):
    def test_booking_inside_another(self):
        day = schedule("09:00-12:00", "10:00-10:30")
        self.assertEqual(day.free_slots("08:00-17:00"), ["08:00-09:00", "12:00-17:00"])
        self.assertEqual(day.booked_minutes(), 180)

    def test_several_inside_one(self):
        day = schedule("11:00-11:15", "09:00-12:00", "09:30-10:00", "11:45-13:00")
        self.assertEqual(day.free_slots("09:00-17:00"), ["13:00-17:00"])
        self.assertEqual(day.booked_minutes(), 240)
