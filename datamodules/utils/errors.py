"""Errors that the user can fix. The command line prints them and exits with status 2."""

import re
from collections.abc import Sequence

PROBLEMS_SHOWN = 50


class InputError(Exception):
    """Bad input. The message names the cause and the remedy."""


class UnsupportedError(InputError):
    """A valid recipe that these data or this install cannot support. A sweep skips it."""


class DivergedError(ArithmeticError):
    """A loss or a logit became NaN or infinite. The command line exits with status 1."""


def refuse(what: str, problems: Sequence[str]) -> InputError:
    """One error that lists every problem, in row order."""
    lines = [f"  {problem}." for problem in sorted(problems, key=_row_number)[:PROBLEMS_SHOWN]]
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"  ...and {len(problems) - PROBLEMS_SHOWN:,} more.")
    count = "a problem" if len(problems) == 1 else f"{len(problems):,} problems"
    return InputError("\n".join([f"{what} has {count}:", *lines]))


def _row_number(problem: str) -> int:
    found = re.match(r"row (\d+)", problem)
    return int(found[1]) if found else 0
