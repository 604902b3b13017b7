"""When a subscription renews."""

from dataclasses import dataclass
from datetime import date

from plans.months import add_months, days_between, months_in


@dataclass(frozen=True)
class Subscription:
    started: date
    period: str = "monthly"

    def _renewal(self, number):
        return add_months(self.started, number * months_in(self.period))

    def renewals(self, count):
        return [self._renewal(number) for number in range(1, count + 1)]

    def next_renewal(self, today):
        """The first renewal after today."""
        number = 1
        while self._renewal(number) <= today:
            number += 1
        return self._renewal(number)

    def days_left(self, today):
        return days_between(today, self.next_renewal(today))
