"""One room's day."""

from rooms import spans


class Schedule:
    def __init__(self):
        self._bookings = []

    def book(self, text):
        """Bookings may overlap, since a workshop can contain talks."""
        self._bookings.append(spans.parse(text))

    def bookings(self):
        return [spans.show(span) for span in self._bookings]

    def booked_minutes(self):
        return sum(end - start for start, end in spans.merge(self._bookings))

    def free_slots(self, hours, at_least=1):
        window = spans.parse(hours)
        cursor, closing = window
        free = []
        for start, end in spans.clip(spans.merge(self._bookings), window):
            if start - cursor >= at_least:
                free.append((cursor, start))
            cursor = end
        if closing - cursor >= at_least:
            free.append((cursor, closing))
        return [spans.show(span) for span in free]
