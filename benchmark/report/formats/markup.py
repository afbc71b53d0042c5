"""Sections as HTML, Markdown and LaTeX. A template's every value is escaped for its format."""

import base64
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from benchmark.report.document import Figure, Section, Table, inline, one_line, parts

# An underscore inside a word, and "<" before a digit, mean nothing to Markdown.
MARKDOWN = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|^[-+](?!\d)|^=")
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
# About how many characters fit across results.tex's page.
LATEX_LINE = 150


def markdown(value: object) -> str:
    text = MARKDOWN.sub(r"\\\g<0>", one_line(str(value)))
    return re.sub(r"<(?!\d)", "&lt;", text.replace("&", "&amp;")).replace(">", "&gt;")


def latex(value: object) -> str:
    return one_line(str(value)).translate(LATEX).replace("--", "-{}-")


FILES = {"results.md": markdown, "results.tex": latex, "report.html": None}
OPENINGS = {
    "results.md": "# nodulebench results",
    "results.tex": "% Compile with pdflatex, or copy a table into a paper",
    "report.html": '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n<title>nodulebench',
}


def embedded(path: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"


def wrapped_widths(table: Table) -> list[float]:
    """LaTeX wraps only columns of a given width: each long one's share of the line, else 0."""
    lengths = [
        max(12, *(len(parts(cell)[0]) for cell in column))
        for column in zip(table.header, *table.filled_rows, strict=True)
    ]
    long = [length * (length > 32) for length in lengths]
    room = max(0.15, 0.95 - (sum(lengths) - sum(long)) / LATEX_LINE)
    return [round(length / max(LATEX_LINE, sum(long) / room), 2) for length in long]


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=FILES[name] is None,
        finalize=FILES[name],
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {f.__name__: f for f in (inline, parts, embedded, wrapped_widths)}
    environment.tests |= {
        "table": lambda block: isinstance(block, Table),
        "figure": lambda block: isinstance(block, Figure),
    }
    return environment.get_template(f"{name}.jinja")


def render(name: str, sections: Sequence[Section]) -> str:
    return template(name).render(sections=sections)
