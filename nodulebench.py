"""A fair benchmark of nodule classifiers. docs/python.md describes these functions."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmark.api import audit, bench, create_datamodule, create_model, load, report, table
    from datamodules.utils.errors import InputError

__all__ = [
    "InputError",
    "audit",
    "bench",
    "create_datamodule",
    "create_model",
    "load",
    "report",
    "table",
]

_HERE = Path(__file__).resolve().parent


def _hiding_ours() -> dict[str, str]:
    """The user's own packages that have the name of one of ours, and where they are."""
    specs = {name: find_spec(name) for name in ("benchmark", "models", "datamodules")}
    return {
        name: str(spec and (spec.origin or spec.submodule_search_locations))
        for name, spec in specs.items()
        if not (spec and spec.origin and Path(spec.origin).resolve().parent == _HERE / name)
    }


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nodulebench' has no attribute {name!r}")
    for package, place in _hiding_ours().items():
        raise ImportError(
            f"Your own `{package}` ({place}) hides nodulebench's package of that name from Python. "
            "Rename yours, work in another folder, or use the `nodulebench` command."
        )
    return getattr(import_module("benchmark.api"), name)


def __dir__() -> list[str]:
    return __all__


def main() -> int:
    """The `nodulebench` and `lightning` commands."""
    if _hiding_ours():
        sys.path.insert(0, str(_HERE))
    return import_module("benchmark.cli").main()


if __name__ == "__main__":
    sys.exit(main())
