"""Turns rows into text for the report server."""

from reports.layouts import layout_names, load_layout


def _cell(value):
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.2f}"
    return str(value)


def describe_layouts():
    return {name: list(load_layout(name)["columns"]) for name in layout_names()}


def render(rows, layout_name):
    layout = load_layout(layout_name)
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
