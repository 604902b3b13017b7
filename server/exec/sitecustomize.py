"""Makes Python import the project's own packages from a copy of the project.

An editable install names the original folder, which lacks the edits. Python runs this file at its
start, after it has read those installs.
"""

import os
import sys

ORIGINAL: str = os.environ.get("SECONDLOOK_ORIGINAL", "")
COPY: str = os.environ.get("SECONDLOOK_COPY", "")


def _moved(path: str) -> str:
    """The same path in the copy, unless it is outside the project or among installed packages."""
    real = os.path.realpath(path) + os.sep
    is_own = real.startswith(ORIGINAL + os.sep) and not real.startswith(sys.prefix + os.sep)
    if not is_own or real.startswith(COPY + os.sep):
        return path
    return os.path.normpath(COPY + real[len(ORIGINAL) :])


def _redirect() -> None:
    sys.path[:] = [_moved(path) if path else path for path in sys.path]
    # setuptools maps each package to its folder in a module of its own.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: _moved(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_moved, paths)


def _run_the_hidden_one() -> None:
    """Runs the `sitecustomize` that Python would have found without this file."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    others = [path for path in sys.path if path != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if ORIGINAL and COPY:
    _redirect()
_run_the_hidden_one()
