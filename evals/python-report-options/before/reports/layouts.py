"""Named report layouts."""

from functools import lru_cache

_BASE = {"separator": " | ", "max_rows": 50, "header": True}

_LAYOUTS = {
    "summary": {"columns": ("team", "total"), "max_rows": 10},
    "detail": {"columns": ("team", "project", "hours", "total")},
    "plain": {"extends": "detail", "separator": "\t", "header": False},
}


def layout_names():
    return sorted(_LAYOUTS)


def _chain(name):
    while name is not None:
        if name not in _LAYOUTS:
            raise LookupError(f"no layout named {name!r}")
        yield _LAYOUTS[name]
        name = _LAYOUTS[name].get("extends")


@lru_cache(maxsize=None)
def load_layout(name):
    layout = dict(_BASE)
    for layer in reversed(list(_chain(name))):
        layout.update(layer)
    layout.pop("extends", None)
    return layout
