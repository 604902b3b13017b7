"""Starts a Django application through its manage.py, and prints its models and routes."""

from __future__ import annotations

import contextlib
import importlib.metadata
import inspect
import json
import os
import platform
import re
import runpy
import sys
import types
from collections.abc import Iterator
from typing import Any

import django
import django.core.management
import django.urls.conf
import django.utils.log
from django.apps import apps
from django.conf import settings
from django.db import OperationalError, models
from django.db.backends.base.base import BaseDatabaseWrapper

Record = dict[str, Any]
PLAIN_FIELDS = (models.CharField, models.TextField, models.IntegerField)
GUARDS = ("login_required", "permission_required", "staff_member_required", "user_passes_test")
warnings: list[str] = []


@contextlib.contextmanager
def surviving(subject: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warnings.append(f"{subject}: {type(error).__name__}: {error}")


def dotted(thing: Any) -> str:
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}.{named.__qualname__}"


def place(thing: Any) -> Record:
    try:
        line = thing.__code__.co_firstlineno if inspect.isfunction(thing) else None
        return {"file": inspect.getsourcefile(thing), "line": line}
    except (OSError, TypeError):
        return {}


def rules(field: Any, is_required: bool) -> list[str]:
    found = ["required"] if is_required else []
    for validator in field.validators:
        limit = getattr(validator, "limit_value", None)
        name = getattr(validator, "__name__", type(validator).__name__)
        if not name.startswith("Prohibit"):
            found.append(name if limit is None or callable(limit) else f"{name}({limit})")
    return found


def field_rules(field: Any) -> list[str]:
    # An integer field asks the database for its range, so only the declared validators are read.
    is_integer = isinstance(field, models.IntegerField)
    declared = types.SimpleNamespace(validators=field._validators) if is_integer else field
    found = rules(declared, field.editable and not field.blank and not field.has_default())
    if field.unique and not field.primary_key:
        found.append("unique")
    if isinstance(field.choices, (list, tuple)) and field.choices:
        found.append("in:" + ",".join(str(value) for value, _ in field.flatchoices[:20]))
    return found


def association(field: Any, joined: Any, prefetched: set[str]) -> Record:
    is_reverse = field.auto_created and not field.concrete
    name = field.get_accessor_name() if is_reverse else field.name
    owner = field.field if is_reverse else field
    if field.many_to_many:
        kind, key = "many_to_many", (owner.m2m_reverse_name if is_reverse else owner.m2m_column_name)()
    elif field.one_to_many or is_reverse:
        kind, key = "has_many" if field.one_to_many else "has_one", owner.column
    else:
        kind, key = "belongs_to", getattr(field, "column", None)
    # With no names, select_related follows every foreign key that cannot be null.
    is_joined = field.concrete and kind == "belongs_to" and not field.null if joined is True else field.name in joined
    is_eager = is_joined or name in prefetched
    target = field.related_model._meta.label if field.related_model else ""
    return {"name": name, "kind": kind, "target": target, "foreign_key": key, "is_eager": is_eager}


def describe_model(model: Any) -> Record:
    meta, joined, prefetched = model._meta, {}, set()
    with surviving(f"the default manager of {meta.label}"):
        queryset = model._default_manager.get_queryset()
        joined = queryset.query.select_related or {}
        lookups = (getattr(it, "prefetch_through", it) for it in queryset._prefetch_related_lookups)
        prefetched = {lookup.split("__")[0] for lookup in lookups}
    associations, casts, validation = [], {}, {}
    for field in meta.get_fields():
        with surviving(f"{meta.label}.{field.name}"):
            if field.is_relation:
                associations.append(association(field, joined, prefetched))
            elif not isinstance(field, PLAIN_FIELDS):
                casts[field.name] = type(field).__name__
            if field.concrete and (found := field_rules(field)):
                validation[field.name] = found
    scopes = [
        f"{manager.name}.{name}"
        for manager in meta.managers
        for name, _ in inspect.getmembers(type(manager), inspect.isfunction)
        if not name.startswith("_") and not hasattr(models.Manager, name)
    ]
    return {
        "name": meta.label,
        "table": meta.db_table,
        "file": place(model).get("file"),
        # A symmetrical relation has no accessor on its other side.
        "associations": [it for it in associations if it["name"]],
        "casts": casts,
        "validation": validation,
        "scopes": scopes,
        "behaviors": [base.__name__ for base in model.__mro__[1:] if base not in models.Model.__mro__],
    }


def closure(function: Any) -> Record:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            values[name] = cell.cell_contents
    return values


def requiring(guard: str, permissions: Any) -> str:
    return " ".join([guard, *([permissions] if isinstance(permissions, str) else permissions)])


def note_decorator(values: Record, route: Record) -> None:
    """Django's decorators leave no mark but the variables that they close over."""
    if "request_method_list" in values:
        route["methods"] = list(values["request_method_list"])
    if inspect.isfunction(test := values.get("test_func")):
        name = test.__qualname__.split(".")[0]
        asked = closure(test)
        wanted = asked.get("perms", asked.get("perm", ()))
        guard = name if name in GUARDS else f"user_passes_test({dotted(test)})"
        route["authorization"].append(requiring(guard, wanted))
    if "middleware" in values and "view_func" in values:
        route["middleware"].append(dotted(values["middleware"]))
    # These are method_decorator's, which applies them only when a request comes.
    for decorator in values.get("decorators", ()):
        note_decorators(decorator(lambda request: None), route)


def note_decorators(view: Any, route: Record) -> None:
    while hasattr(view, "__wrapped__"):
        if inspect.isfunction(view):
            note_decorator(closure(view), route)
        view = view.__wrapped__


def note_form(form: Any, route: Record) -> None:
    is_serializer = any(base.__name__ == "BaseSerializer" for base in form.__mro__)
    for name, field in (form().fields if is_serializer else form.base_fields).items():
        if not getattr(field, "read_only", False):
            route["validation"][name] = [type(field).__name__, *rules(field, field.required)]


def note_class(view: Any, callback: Any, route: Record) -> None:
    given = getattr(callback, "view_initkwargs", None) or getattr(callback, "initkwargs", {})

    def option(name: str) -> Any:
        value = given.get(name, inspect.getattr_static(view, name, None))
        return None if isinstance(value, property) else value

    handlers = getattr(callback, "actions", None) or {it: it for it in view.http_method_names if hasattr(view, it)}
    route["methods"] = [method.upper() for method in handlers if method != "options"]
    for name in ["dispatch", *handlers.values()]:
        note_decorators(getattr(view, name, None), route)
    for mixin in (base.__name__ for base in view.__mro__[1:]):
        if mixin in ("LoginRequiredMixin", "PermissionRequiredMixin", "UserPassesTestMixin"):
            wanted = (option("permission_required") or ()) if mixin.startswith("Permission") else ()
            route["authorization"].append(requiring(mixin, wanted))
    route["authorization"] += map(permission_name, option("permission_classes") or ())
    for kind in ("authentication_classes", "throttle_classes"):
        route["middleware"] += map(dotted, option(kind) or ())
    model = option("model") or getattr(option("queryset"), "model", None)
    keys = [option("pk_url_kwarg"), option("slug_url_kwarg"), option("lookup_url_kwarg") or option("lookup_field")]
    for key in route["bindings"].keys() & keys if model else ():
        route["bindings"][key] += f", looks up {model._meta.label}"
    if form := option("form_class") or option("serializer_class"):
        note_form(form, route)
    elif model and isinstance(names := option("fields"), (list, tuple)):
        route["validation"] = {name: field_rules(model._meta.get_field(name)) for name in names}


def permission_name(permission: Any) -> str:
    """REST framework combines permissions with &, | and ~."""
    if not hasattr(permission, "operator_class"):
        return getattr(permission, "__name__", type(permission).__name__)
    operands = (getattr(permission, name) for name in ("op1_class", "op2_class") if hasattr(permission, name))
    return f"{permission.operator_class.__name__}({', '.join(map(permission_name, operands))})"


def note_view(callback: Any, route: Record) -> None:
    view = getattr(callback, "cls", None) or getattr(callback, "view_class", None)
    function = inspect.unwrap(callback)
    route.update(place(view or function), action=dotted(view or function))
    if view and view.__qualname__ == "WrappedAPIView":
        route["action"] = f"{view.__module__}.{view.__name__}"
    if view:
        note_class(view, callback, route)
    elif inspect.isfunction(function):
        for used in map(function.__globals__.get, function.__code__.co_names):
            if inspect.isclass(used) and hasattr(used, "base_fields"):
                note_form(used, route)
    note_decorators(callback, route)
    if hasattr(callback, "admin_site") or hasattr(callback, "model_admin"):
        route["authorization"].append("staff of the admin site")
    guards_all = any(it.endswith(".LoginRequiredMiddleware") for it in route["middleware"])
    if guards_all and getattr(callback, "login_required", True):
        route["authorization"].append("LoginRequiredMiddleware")
    if getattr(callback, "csrf_exempt", False):
        route["middleware"] = [it + " (exempt)" * it.endswith(".CsrfViewMiddleware") for it in route["middleware"]]


def expression(part: Any, is_last: bool) -> str:
    """Django searches for a regular expression, but for a view's that ends in $, which must match whole."""
    text = part.regex.pattern
    is_anchored = text.startswith("^") or (is_last and text.endswith("$"))
    floats = isinstance(part, django.urls.resolvers.RegexPattern) and not is_anchored
    return ".*" * floats + "(?:" + text.lstrip("^").replace(r"\Z", "$") + ")"


def routes_in(entries: Any, parents: list[Any], namespace: str) -> Iterator[Record]:
    for entry in entries:
        with surviving(f"the route {getattr(entry, 'pattern', entry)}"):
            parts = [*parents, entry.pattern]
            if hasattr(entry, "url_patterns"):
                inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
                yield from routes_in(entry.url_patterns, parts, inner)
                continue
            kinds = {name: type(it).__name__ for part in parts for name, it in part.converters.items()}
            route = {
                "methods": ["ANY"],
                "uri": "/" + "".join(re.sub(r"^\^|\$$", "", str(part)) for part in parts),
                "name": entry.name and namespace + entry.name,
                "middleware": list(settings.MIDDLEWARE or ()),
                "bindings": {name: kinds.get(name, "text") for part in parts for name in part.regex.groupindex},
                "validation": {},
                "authorization": [],
                "pattern": "^/" + "".join(expression(part, part is entry.pattern) for part in parts),
                "adds_slash": settings.APPEND_SLASH and getattr(entry.callback, "__name__", "") == "catch_all_view",
            }
            with surviving(f"the view of {route['uri']}"):
                note_view(entry.callback, route)
            yield route


def import_routes(name: str) -> types.ModuleType:
    """One module that cannot be included would otherwise take all the routes with it."""
    with surviving(f"the routes in {name}"):
        return importlib.import_module(name)
    empty = types.ModuleType(name)
    vars(empty).update(urlpatterns=[], app_name=name)
    return empty


def packages() -> dict[str, str]:
    """Those that provide an installed app, a middleware or a usual service."""
    used = {name.split(".")[0] for name in [*settings.INSTALLED_APPS, *(settings.MIDDLEWARE or ())]}
    used |= {"celery", "MySQLdb", "psycopg", "psycopg2", "pytest", "redis", "sentry_sdk"}
    installed = (it for it in importlib.metadata.distributions() if any(f.parts[0] in used for f in it.files or ()))
    return {it.metadata["Name"]: it.version for it in installed}


def survey(_: object) -> None:
    django.setup()
    runtime = f"Python {platform.python_version()}"
    report = {"version": django.get_version(), "runtime": runtime, "models": [], "routes": []}
    for model in apps.get_models():
        with surviving(model._meta.label):
            report["models"].append(describe_model(model))
    with surviving("the routes"):
        report["routes"] += routes_in(django.urls.get_resolver().url_patterns, [], "")
    with surviving("the packages"):
        report["packages"] = packages()
    sys.stdout.flush()
    with open(1, "w", closefd=False) as output:
        output.write(f"\nsecondlook-survey:{json.dumps({**report, 'warnings': warnings}, default=str)}\n")
    # A thread that the application started would keep the process alive.
    os._exit(0)


def refuse_connection(_: object) -> None:
    raise OperationalError("the application uses its database while it starts, and a survey has none")


BaseDatabaseWrapper.connect = refuse_connection
# A file handler would create its log.
django.utils.log.configure_logging = lambda *_: None
django.urls.conf.import_module = import_routes
# Only manage.py knows where the settings are, so it runs, with the survey in place of a command.
django.core.management.ManagementUtility.execute = survey
sys.argv = ["manage.py", "check"]
sys.path[0] = os.getcwd()
runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")
