"""Turns rows into text for the report server."""

from reports.layouts import layout_names, load_layout

_OPTION_TYPES = {"separator": str, "max_rows": int, "header": bool}


def _cell(value):
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.2f}"
    return str(value)


def describe_layouts():
    return {name: list(load_layout(name)["columns"]) for name in layout_names()}


def _check_options(options):
    for key, value in options.items():
        if key not in _OPTION_TYPES:
            raise ValueError(f"unknown option {key!r}")
        if type(value) is not _OPTION_TYPES[key]:
            raise ValueError(f"{key} must be of type {_OPTION_TYPES[key].__name__}")
    if options.get("max_rows", 1) < 1:
        raise ValueError("max_rows must be at least 1")


def render(rows, layout_name, options=None):
    layout = load_layout(layout_name)
    if options:
        _check_options(options)
        layout.update(options)
    columns = layout["columns"]
    separator = layout["separator"]
    lines = []
    if layout["header"]:
        lines.append(separator.join(columns))
    shown = rows[: layout["max_rows"]]
    for row in shown:
        lines.append(separator.join(_cell(row.get(column)) for column in columns))
    if len(shown) < len(rows):
        lines.append(f"({len(rows) - len(shown)} more)")
    return "\n".join(lines)
