"""Half-open spans of minutes since midnight."""


def parse(text):
    start, end = (_minutes(part) for part in text.split("-"))
    if end <= start:
        raise ValueError(f"{text!r} does not end after it starts")
    return start, end


def _minutes(clock):
    hours, minutes = clock.split(":")
    return int(hours) * 60 + int(minutes)


def show(span):
    return "-".join(f"{value // 60:02d}:{value % 60:02d}" for value in span)


def merge(spans):
    """Join spans that overlap or touch, in order of their start."""
    merged = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], end)
        else:
            merged.append((start, end))
    return merged


def clip(spans, window):
    low, high = window
    return [(max(a, low), min(b, high)) for a, b in spans if a < high and b > low]
