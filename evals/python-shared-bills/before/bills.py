"""Splits a bill among people. Amounts are in cents, and shares always add up to the bill."""


def split_evenly(cents: int, people: int) -> list[int]:
    """The first people pay a cent more where the bill does not divide."""
    if people < 1:
        raise ValueError("a bill needs someone to pay it")
    share, rest = divmod(cents, people)
    return [share + (index < rest) for index in range(people)]
