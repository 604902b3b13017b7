"""When a subscription renews."""

from dataclasses import dataclass
from datetime import date

from plans.months import add_months, days_between, months_in


@dataclass(frozen=True)
class Subscription:
    started: date
    period: str = "monthly"

    def renewals(self, count):
        dates = []
        day = self.started
        for _ in range(count):
            day = add_months(day, months_in(self.period))
            dates.append(day)
        return dates

    def next_renewal(self, today):
        """The first renewal after today."""
        day = add_months(self.started, months_in(self.period))
        while day <= today:
            day = add_months(day, months_in(self.period))
        return day

    def days_left(self, today):
        return days_between(today, self.next_renewal(today))
