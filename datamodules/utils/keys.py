"""Keys: short names that change whenever a value, a file or a piece of code does."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

# Modules that draw, measure or explain a model, and so cannot change its predictions.
REPORTING_MODULES = ("figures", "cost", "heat_maps", "image_sheet", "summary", "audit", "overlap")
PACKAGES = ("models", "datamodules")
KEY = "[0-9a-f]{16}"
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def content_key(*parts: object) -> str:
    """The key of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(content_key(*parts), 16) % 2**32


def file_key(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def source_key(*paths: Path) -> str:
    """The key of the code in these files and folders, without comments and docstrings."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) or [path])]
    return content_key([_code_digest(file.read_bytes()) for file in files])


@cache
def code_key(*modules: str) -> str:
    """The key of these modules and of all that they import from their own package or from ours.

    It follows the imports, so that code cannot leave the key by moving to another file.
    """
    packages = {*PACKAGES, *(module.partition(".")[0] for module in modules)}
    files, waiting = {}, list(modules)
    while waiting:
        name = waiting.pop()
        top, leaf = name.partition(".")[0], name.rpartition(".")[2]
        if name in files or top not in packages or (top in PACKAGES and leaf in REPORTING_MODULES):
            continue
        if file := module_file(name):
            files[name] = file
            waiting += (target for _, target in imports(name, file))
            waiting += (target.rpartition(".")[0] for _, target in imports(name, file))
    return source_key(*(files[name] for name in sorted(files)))


def module_file(name: str) -> Path | None:
    """A module's source file, found without importing it or its packages."""
    top, *inner = name.split(".")
    spec = find_spec(top) if top not in ("", "__main__") else None
    if spec is None:
        return None
    if not spec.submodule_search_locations:
        return Path(spec.origin) if spec.has_location and spec.origin and not inner else None
    stems = [Path(folder, *inner) for folder in spec.submodule_search_locations]
    files = (file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


@cache
def imports(module: str, file: Path) -> list[tuple[str, str]]:
    """Each name that a module imports, anywhere in its code, with that name's dotted path."""
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    found = []
    for node in _statements(syntax_tree(file.read_bytes())):
        if isinstance(node, ast.Import):
            found += [(alias.asname or alias.name, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            found += [(one.asname or one.name, f"{origin}.{one.name}") for one in node.names]
    return found


@cache
def syntax_tree(code: bytes) -> ast.Module:
    """Parsed code, without its docstrings."""
    tree = ast.parse(code)
    for node in _statements(tree):
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return tree


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """`ast.walk` without the expressions, which are most of a tree."""
    yield node
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in getattr(node, block, ()):
            yield from _statements(child)


@cache
def _code_digest(code: bytes) -> str:
    try:
        return content_key(ast.dump(syntax_tree(code)))
    except SyntaxError:  # a user's file: importing it reports the error
        return hashlib.sha256(code).hexdigest()
