"""The default arguments of a class, read from its source so that planning never imports torch."""

import ast
from functools import cache
from typing import Any

from datamodules.utils.keys import imports, module_file, syntax_tree


@cache
def locate(class_path: str) -> tuple[str, ast.ClassDef] | None:
    """The module that defines a class, through any re-exports, and its definition."""
    module, _, name = class_path.rpartition(".")
    if not (file := module_file(module)):
        return None
    for node in syntax_tree(file.read_bytes()).body:
        if isinstance(node, ast.ClassDef) and node.name == name:
            return module, node
    target = dict(imports(module, file)).get(name)
    return locate(target) if target and target != class_path else None


def class_summary(class_path: str) -> str:
    """The first line of a class's docstring."""
    if not ((found := locate(class_path)) and (file := module_file(found[0]))):
        return ""
    classes = (node for node in ast.parse(file.read_bytes()).body if isinstance(node, ast.ClassDef))
    text = next(ast.get_docstring(node) for node in classes if node.name == found[1].name)
    return (text or "").partition("\n")[0]


@cache
def class_defaults(class_path: str) -> dict[str, Any]:
    """Those that are literals, or dataclasses of literals. Do not change the result."""
    if not (found := locate(class_path)):
        return {}
    module, definition = found
    expressions: dict[str, ast.expr | None] = {}
    for node in definition.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            named = node.args
            pairs = [
                *zip(reversed(named.args), reversed(named.defaults), strict=False),
                *zip(named.kwonlyargs, named.kw_defaults, strict=True),
            ]
            expressions = {argument.arg: default for argument, default in pairs}
            break
        if isinstance(node, ast.AnnAssign) and definition.decorator_list:  # a dataclass's field
            expressions[ast.unparse(node.target)] = node.value
    return _values(module, expressions)


def _values(module: str, expressions: dict[Any, Any]) -> dict[str, Any]:
    values = {}
    for name, expression in expressions.items():
        if isinstance(expression, ast.Call):
            given = _values(module, {keyword.arg: keyword.value for keyword in expression.keywords})
            if fields := class_defaults(f"{module}.{ast.unparse(expression.func)}"):
                values[name] = fields | given
        elif expression is not None:
            try:
                values[name] = ast.literal_eval(expression)
            except ValueError:
                continue
    return values
