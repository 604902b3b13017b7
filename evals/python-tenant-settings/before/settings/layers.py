"""Nested settings built from layers."""


def _apply(target, layer):
    """Lay one layer over the settings built so far."""
    for key, value in layer.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict) and isinstance(target.get(key), dict):
            _apply(target[key], value)
        else:
            target[key] = value


def combine(*layers):
    """Later layers win. Tables merge, lists are replaced and None removes a key."""
    result = {}
    for layer in layers:
        _apply(result, layer)
    return result


def lookup(settings, dotted, default=None):
    """The value at a path such as "mail.sender"."""
    value = settings
    for key in dotted.split("."):
        if not isinstance(value, dict) or key not in value:
            return default
        value = value[key]
    return value
