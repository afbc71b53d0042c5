"""What a column of text means: numbers, categories or labels."""

import re
from collections import Counter
from collections.abc import Sequence

from datamodules.readers.sheets import Sheet

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?", ".", "unknown", "not available"}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e\+?0?\d{1,2}|e-\d{1,3})?", re.IGNORECASE)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
PLAIN_LABELS = [
    ("0", "1"),
    ("benign", "malignant"),
    ("negative", "positive"),
    ("false", "true"),
    ("no", "yes"),
]


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def numbers(sheet: Sheet, name: str, problems: list[str]) -> list[float | None]:
    """A column of numbers with decimal points or decimal commas. Others join `problems`."""
    cells = [cell.replace("\N{MINUS SIGN}", "-") for cell in sheet.column(name)]
    # In 1,234 the mark may divide thousands. The column's other values, or else the file, decide.
    certain = [cell for cell in cells if NUMBER.fullmatch(cell) and not THOUSANDS.fullmatch(cell)]
    marks = {mark for mark in ".," if any(mark in cell for cell in certain)}
    decimal = marks or {"," if sheet.decimal_comma else "."}
    values: list[float | None] = []
    for number, cell in zip(sheet.numbers, cells, strict=True):
        value = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None
        if value is None and not is_missing(cell):
            problems.append(f"row {number}: {name} is {cell!r}. Write a plain number or nothing")
        elif THOUSANDS.fullmatch(cell) and decimal != {cell[-4]}:
            problems.append(
                f"row {number}: {name} is {cell!r}, which may be {value:g} or "
                f"{cell[:-4]}{cell[-3:]}. Leave out a thousands mark, or add a fourth decimal"
            )
        values.append(value)
    return values


def covariate(sheet: Sheet, name: str, problems: list[str]) -> Sequence[str | float | None]:
    """Numbers where most of the column is numeric, else categories in lower case."""
    cells = sheet.column(name)
    given = [cell for cell in cells if not is_missing(cell)]
    numeric = [cell for cell in given if re.fullmatch(r"[^\w<>]*\d[\d\s.,'eE+-]*\W*", cell)]
    numeric = [cell for cell in numeric if not re.fullmatch(r"\d+\s*-\s*\d+", cell)]  # age bands
    if 2 * len(numeric) > len(given):
        return numbers(sheet, name, problems)
    return [None if is_missing(cell) else _squeezed(cell) for cell in cells]


def ranks(
    sheet: Sheet, name: str, levels: Sequence[str], problems: list[str]
) -> list[float | None]:
    """Each cell's place among the levels. Without levels, the column is numeric."""
    if not levels:
        return numbers(sheet, name, problems)
    places = {label_key(level).replace(" ", ""): float(rank) for rank, level in enumerate(levels)}
    found = [places.get(label_key(cell).replace(" ", "")) for cell in sheet.column(name)]
    problems += [
        f"row {number}: {name} is {cell!r}. Use one of {', '.join(levels)}, or nothing"
        for number, cell, rank in zip(sheet.numbers, sheet.column(name), found, strict=True)
        if rank is None and not is_missing(cell)
    ]
    return found


def categories(cells: Sequence[str]) -> list[str]:
    """Each value in the commonest of its spellings, so that `GE` and `ge` are one subgroup."""
    spelling: dict[str, str] = {}
    for cell, _ in sorted(Counter(cells).items(), key=lambda item: (-item[1], item[0])):
        spelling.setdefault(_squeezed(cell), cell)
    return [spelling[_squeezed(cell)] for cell in cells]


def _squeezed(cell: str) -> str:
    return " ".join(cell.casefold().split())


def label_key(cell: str) -> str:
    """A label without its letter case, or the `.0` that a spreadsheet adds."""
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", _squeezed(cell))


def label_meanings(
    cells: Sequence[str], positive: Sequence[str], negative: Sequence[str]
) -> dict[str, int]:
    """Which labels mean 0 and which 1. Empty when nothing says so."""
    counts = Counter(label_key(cell) for cell in cells if cell)
    positives, negatives = list(map(label_key, positive)), list(map(label_key, negative))
    if not positives:
        pair = max(PLAIN_LABELS, key=lambda pair: counts[pair[0]] + counts[pair[1]])
        if not counts[pair[0]] + counts[pair[1]]:
            return {}
        positives, negatives = [pair[1]], negatives or [pair[0]]
    elif not negatives:
        # One other label is the negative class. A third is more likely a slip than a class.
        others = [key for key, _ in counts.most_common() if key not in {*positives, *MISSING}]
        opposites = [no for no, yes in PLAIN_LABELS if yes in positives and no in others]
        negatives = (opposites or others)[:1]
    return dict.fromkeys(negatives, 0) | dict.fromkeys(positives, 1)
