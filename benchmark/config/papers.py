"""What each paper's package declares in its studies.py, found without naming any paper."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import models


@cache
def declared(name: str) -> dict[str, Any]:
    """Every package's dictionary of that name, merged: STUDIES, MEASUREMENTS or INCOMPARABLE."""
    packages = sorted(file.parent.name for file in Path(*models.__path__).glob("*/studies.py"))
    modules = (import_module(f"models.{package}.studies") for package in packages)
    return {key: value for one in modules for key, value in getattr(one, name, {}).items()}
