"""A card's `exclude`: which cases it leaves out, and why."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from datamodules.manifest import Entry, Exclusion, Listing
from datamodules.readers.sheets import plain
from datamodules.readers.values import label_key
from datamodules.utils.errors import InputError

Unwanted = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Selection:
    # The positions of the cases that stay.
    kept: list[int]
    excluded: tuple[Exclusion, ...]
    notes: tuple[str, ...]


def select(
    rules: Unwanted, ids: Sequence[str], column: Callable[[str], Sequence[str]]
) -> Selection:
    """A case that several rules match is counted under the first."""
    kept, notes = list(range(len(ids))), []
    excluded: tuple[Exclusion, ...] = ()
    for name, listed in rules.items():
        cells, unwanted = list(map(label_key, column(name))), set(map(label_key, listed))
        # Other columns' values may identify people, and reasons reach the shared report.
        values = f" ({', '.join(listed)})" if plain(name) == "label" else ""
        matched = [ids[row] for row in kept if cells[row] in unwanted]
        excluded += Exclusion.of(f"the card excludes them by {name}{values}", matched)
        kept = [row for row in kept if cells[row] not in unwanted]
        if unused := unwanted - set(cells):
            notes.append(f"Values under `exclude: {name}` that match no case: {len(unused):,}.")
    return Selection(kept, excluded, tuple(notes))


def without_excluded(listing: Listing, rules: Unwanted) -> Listing:
    """For a source that has no table of the user's to exclude by."""
    if not rules:
        return listing
    rows = list(map(_columns, listing.entries))
    cohort = select(rules, [entry.id for entry in listing.entries], lambda n: column_of(rows, n))
    return replace(
        listing,
        entries=[listing.entries[row] for row in cohort.kept],
        excluded=listing.excluded + cohort.excluded,
        notes=listing.notes + cohort.notes,
    )


def column_of(rows: Sequence[Mapping[str, object]], name: str) -> list[str]:
    titles = {plain(title): title for row in rows[:1] for title in row}
    if rows and plain(name) not in titles:
        raise InputError(f"`exclude` names {name!r}. Use one of: {', '.join(titles.values())}.")
    cells = (row.get(titles[plain(name)]) for row in rows)
    return ["" if cell is None else str(cell) for cell in cells]


def _columns(entry: Entry) -> dict[str, object]:
    own = {name: getattr(entry, name) for name in ("id", "patient", "label", "part", "fold")}
    return {**own, **entry.metadata, **entry.covariates}
