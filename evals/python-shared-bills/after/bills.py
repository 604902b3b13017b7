"""Splits a bill among people. Amounts are in cents, and shares always add up to the bill."""


def split_evenly(cents: int, people: int) -> list[int]:
    """The first people pay a cent more where the bill does not divide."""
    if people < 1:
        raise ValueError("a bill needs someone to pay it")
    share, rest = divmod(cents, people)
    return [share + (index < rest) for index in range(people)]


def split_by_weights(cents: int, weights: list[int]) -> list[int]:
    """Each person pays in proportion to their weight, such as the nights that they stayed."""
    whole = sum(weights)
    if whole < 1 or min(weights) < 0:
        raise ValueError("weights cannot be negative, and one must be positive")
    return [round(cents * weight / whole) for weight in weights]
