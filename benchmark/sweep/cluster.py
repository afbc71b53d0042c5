"""What each job asks of Slurm."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from datamodules.utils.errors import InputError

# The sweep needs these for itself, or could not follow its jobs under them.
RESERVED = ("array", "signal", "wrap", "wait", "parsable", "quiet", "test-only")
OPTION = re.compile(r"(?:--)?([a-z][a-z0-9-]+)(?:=(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Cluster:
    partition: str | None = None
    minutes: int = 240
    gpus: int = 1
    cpus: int = 4
    gigabytes: int | None = None
    at_once: int = 64
    # Further options of sbatch, each as NAME or NAME=VALUE.
    sbatch: Sequence[str] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := sorted(set(given) - set(known)):
            raise InputError(f"slurm has no setting {unknown[0]!r}. Use {', '.join(known)}.")
        return cls(**given)

    def __post_init__(self) -> None:
        lowest = {"minutes": 1, "gpus": 0, "cpus": 1, "gigabytes": 1, "at_once": 1}
        for name, least in lowest.items():
            value = getattr(self, name)
            is_unset = value is None and name == "gigabytes"
            if not is_unset and (type(value) is not int or value < least):
                raise InputError(f"{name} is {value!r}. Give a whole number, {least} or more.")
        if not isinstance(self.sbatch, list | tuple):
            raise InputError('sbatch takes a list of options, such as ["account=lab"].')
        self.options()

    def options(self) -> dict[str, str | bool]:
        """Those that hold the user's text, by their names in sbatch. A flag is True."""
        options: dict[str, str | bool] = {}
        partition = [] if self.partition is None else [f"partition={self.partition}"]
        for given in map(str, [*partition, *self.sbatch]):
            # They become lines of a script's header, where nothing can quote these characters.
            if not (match := OPTION.fullmatch(given)) or "\\" in given or not given.isprintable():
                raise InputError(
                    f"{given!r} cannot be passed to sbatch. Write an option's long name, as in "
                    "account=lab or exclusive, on one line and without backslashes."
                )
            if match[1] in RESERVED:
                raise InputError(f"A sweep cannot run under sbatch's --{match[1]}. Leave it out.")
            options[match[1]] = True if match[2] is None else match[2]
        return options
