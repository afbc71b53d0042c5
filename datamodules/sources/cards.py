"""Data cards: the YAML file that says what is not obvious about a data set."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from datamodules.manifest import Crop, Drop
from datamodules.readers.cases import Window
from datamodules.readers.orientation import Orientation
from datamodules.utils.errors import InputError, refuse
from datamodules.utils.files import YamlLoader, parse_yaml, read_text

SUFFIXES = (".yaml", ".yml")
NOTHING = ("", "~", "null")

# A list, or its one item alone.
AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Names = Annotated[tuple[str, ...], AS_LIST]


class Options(BaseModel):
    """What a card may set for any data set."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    crop: Crop = "auto"
    window: Window | None = None
    field_of_view: float | None = Field(default=None, gt=0, le=2000)
    orientation: Orientation = "standard"
    # Any column, and the values to leave out.
    exclude: dict[str, Names] = Field(default_factory=dict)
    drop: Annotated[tuple[Drop, ...], AS_LIST] = ()

    @field_validator("window")
    @classmethod
    def _rising(cls, window: Window | None) -> Window | None:
        if window and window[0] >= window[1]:
            raise ValueError("give the lowest and the highest value, not level and width")
        return window


class MaskOptions(Options):
    """For a user's own files."""

    # Which values of a mask with several labels are the lesion.
    mask_label: Names = ()


Chosen = TypeVar("Chosen", bound=Options)


class _TextLoader(YamlLoader):
    """Leaves `no` and `007` as written."""

    yaml_implicit_resolvers = {}  # noqa: RUF012 (PyYAML's own table)


def read_card(path: Path) -> dict[str, Any]:
    card = parse_yaml(read_text(path), path, _TextLoader)
    if not isinstance(card, dict):
        raise InputError(f"{path} is not a data card. It needs a line such as `table: cases.csv`.")
    return {key.casefold(): value for key, value in card.items() if value not in NOTHING}


def validate(model: type[Chosen], settings: Mapping[str, Any], where: str) -> Chosen:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        problems = []
        for found in error.errors():
            key = ".".join(str(step) for step in found["loc"] if step != "[key]")
            if found["type"] == "extra_forbidden":
                known = get_close_matches(key, model.model_fields, 1) or list(model.model_fields)
                problems.append(f"{key} is not an option. Use {', '.join(known)}")
            else:
                problems.append(f"{key}: {found['msg'].removeprefix('Value error, ')}")
        raise refuse(where, problems) from error
