"""Settings by tenant: the defaults, then the plan, then the tenant's own."""

from settings.layers import combine, lookup

DEFAULTS = {
    "mail": {"sender": "noreply@example.com", "retry": {"times": 3, "seconds": 60}},
    "locales": ["en"],
    "banner": "Free plan",
}

PLANS = {
    "free": {},
    "team": {"banner": None, "export": {"format": "csv", "rows": 10_000}},
}


class Tenants:
    def __init__(self):
        self._tenants = {}

    def add(self, name, plan="free", overrides=None):
        if plan not in PLANS:
            raise ValueError(f"unknown plan {plan!r}")
        self._tenants[name] = (plan, overrides or {})

    def load(self, name):
        plan, overrides = self._tenants[name]
        return combine(DEFAULTS, PLANS[plan], overrides)

    def get(self, name, dotted, default=None):
        return lookup(self.load(name), dotted, default)
