"""The sections that `table` put before the comparison, kept for later reports in that folder.

They cannot be worked out from run folders, which do not know the paper's table.
"""

import json
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.report.document import Figure, Section, Table
from benchmark.scoring import Estimate
from datamodules.utils.errors import InputError
from datamodules.utils.files import write_text

FILE = ".verdicts.json"
KINDS = {kind.__name__: kind for kind in (Section, Table, Estimate)}
REMARK = "Kept from the last rerun of a paper's table in this folder."


def save(sections: Sequence[Section], out: Path) -> None:
    write_text(out / FILE, json.dumps(sections, default=_plain))


def load(out: Path) -> list[Section]:
    path = out / FILE
    if not path.is_file():
        return []

    def build(stored: dict[str, Any]) -> object:
        if (kind := stored.pop("kind")) != Figure.__name__:
            return KINDS[kind](**stored)
        picture, caption = out / "figures" / Path(stored["path"]).name, stored["caption"]
        return Figure(picture, caption) if picture.is_file() else caption

    try:
        sections = json.loads(path.read_bytes(), object_hook=build)
        return [replace(section, blocks=[REMARK, *section.blocks]) for section in sections]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Delete it, or run its table again.") from error


def _plain(value: Any) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Path):
        return value.name
    content = {field.name: getattr(value, field.name) for field in fields(value)}
    return {"kind": type(value).__name__, **content}
