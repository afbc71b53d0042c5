"""What the report found, in a few plain sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmark.report.boards import Board
from benchmark.report.document import Section, inline
from benchmark.report.entries import BoardEntry
from benchmark.report.sections.summary import cautions, overlap


def section(boards: Sequence[Board]) -> list[Section]:
    paragraphs = [" ".join(_sentences(board)) for board in boards]
    caveats = dict.fromkeys(caution for board in boards for caution in cautions(board))
    return (
        [Section("Findings", [*paragraphs, *filter(None, [" ".join(caveats)])])] if boards else []
    )


def _sentences(board: Board) -> Iterator[str]:
    labels, best = board.cases.labels, board.models[0]
    where = f"On {board.site}"
    if board.trained_on:
        where = f"Trained on {board.trained_on} and tested on {board.site}"
    where += f", with {len(labels):,} test {board.unit}"
    where += f" of which {labels.sum():,} are {board.class_names[1]}"
    if math.isnan(best.auroc.value):
        yield f"{where}, AUROC is undefined."
        return
    if len(board.models) == 1:
        yield f"{where}, {best.name} has an AUROC of {inline(best.auroc)}."
    else:
        lower = sum(_is_detectable(board, best, other) for other in board.models[1:])
        yield f"{where}, the model with the highest AUROC is {best.name}, at {inline(best.auroc)}."
        yield f"It is detectably above {_share(lower, len(board.models) - 1, 'other model')}."
    alone = next((entry for entry in board.models if not entry.uses_mask), best)
    if alone is not best:
        yield (
            f"It uses lesion masks; the best model without them is {alone.name}, at "
            f"{inline(alone.auroc)}."
        )
    yield from _drop(board)
    yield from _comparators(board)
    yield from _contributions(board)
    if leaked := max(map(overlap, board.models)):
        yield f"{leaked:.0%} of the test cases have their patient or a copy in another part."


def _is_detectable(board: Board, one: BoardEntry, other: BoardEntry) -> bool:
    return board.test(one, other).verdict == "detectable"


def _share(count: int, total: int, noun: str) -> str:
    if total == 1:
        return f"the {noun}" if count else f"no {noun}"
    return f"{count or 'none'} of the {total} {noun}s"


def _drop(board: Board) -> Iterator[str]:
    """Of the model that the training site would have chosen."""
    if board.internal:
        chosen = max(board.internal, key=lambda entry: board.internal[entry].auroc.value)
        drop, change = board.drops[chosen], "drop"
        if drop.value < 0:
            drop, change = -drop, "rise"
        yield (
            f"{chosen.name}, the best at the training site, goes from "
            f"{board.internal[chosen].auroc.value:.3f} to {chosen.auroc.value:.3f}: a {change} of "
            f"{inline(drop)}."
        )


def _comparators(board: Board) -> Iterator[str]:
    for score in board.comparators:
        apart = [entry for entry in board.models if _is_detectable(board, entry, score)]
        above = sum(entry.auroc.value > score.auroc.value for entry in apart)
        yield (
            f"{score.name} has an AUROC of {inline(score.auroc)}, which is detectably above "
            f"{_share(len(apart) - above, len(board.models), 'model')} and below {above or 'none'}."
        )


def _contributions(board: Board) -> Iterator[str]:
    names = defaultdict(list)
    for (entry, _), (pair, test) in board.contributions.items():
        effect = "helps" if pair.differences["auroc"].value > 0 else "hurts"
        effect = effect if test.verdict == "detectable" else "makes no detectable difference"
        names[effect].append(entry.name)
    if names:
        effects = "; it ".join(f"{effect} in {', '.join(own)}" for effect, own in names.items())
        yield f"Against a recipe's own control, the contribution {effects}."
