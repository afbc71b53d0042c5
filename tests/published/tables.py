"""The docs' result tables, from docs/predictions: `python -m tests.published.tables`"""

from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmark import scoring
from benchmark.report.boards import arrange
from benchmark.report.document import inline, number, p_value
from benchmark.report.sources import gather
from benchmark.scoring.predictions import Rules
from benchmark.tables import schema, tolerance, verdicts

ROOT = Path(__file__).parents[2]
PREDICTIONS = ROOT / "docs" / "predictions"
DATA_SETS = {"lidc_crops": "CT crops", "breast_usg": "BrEaST", "lidc_cubes": "CT cubes"}
PAPERS = (
    *("bt_ll", "clahe_resnet50", "clahe_efficientnet_b0", "clahe_inception_v3"),
    *("se_hybrid", "rnnet_mst", "cdlr"),
)
IMAGE_ALONE = (
    *("strong_baseline_image_only", "dinov2_probe", "resnet18_planes", "resnet18_3d"),
    *("efficientnet_b3", "resnet50", "thumbnail_neighbour"),
)
WITH_MASKS = ("cdlr", "strong_baseline", "lesion_shape", "lesion_size")
ROWS = (*PAPERS[:-1], *IMAGE_ALONE, *WITH_MASKS, "BI-RADS")


@cache
def board(folder):
    (found,) = arrange(gather(sorted((PREDICTIONS / folder).glob("*.csv")), Rules()))
    return found


def metric(folder, recipe, name="auroc"):
    entry = next((entry for entry in board(folder).scored if entry.name == recipe), None)
    return entry and entry.score.metrics[name]


def value(folder, recipe, name="auroc"):
    return number(found.value) if (found := metric(folder, recipe, name)) else ""


def with_interval(folder, recipe):
    return inline(found) if (found := metric(folder, recipe)) else ""


def title(recipe):
    if recipe == "BI-RADS":
        return "The radiologists' BI-RADS"
    return f"`{recipe}` (masks)" if recipe in WITH_MASKS else f"`{recipe}`"


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *(row for row in rows if any(row[1:]))]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def matrix():
    rows = [[title(r), *(with_interval(folder, r) for folder in DATA_SETS)] for r in ROWS]
    return markdown(["Recipe", *DATA_SETS.values()], rows)


def against_controls():
    cells = {}
    for folder in ("lidc_crops", "breast_usg"):
        for (entry, control), (pair, test) in board(folder).contributions.items():
            own = cells.setdefault(entry.name, [f"`{entry.name}`", f"`{control.name}`"])
            own += [inline(pair.differences["auroc"]), p_value(test.p_holm)]
    header = ["Recipe", "Control", "Gain on CT crops", "p", "Gain on BrEaST", "p"]
    return markdown(header, [cells[recipe] for recipe in ROWS if recipe in cells])


def external():
    rows = [
        [
            title(recipe),
            with_interval("breast_usg_to_busi", recipe),
            value("breast_usg_to_busi", recipe, "balanced_accuracy"),
            with_interval("busi", recipe),
            with_interval("busi_to_breast_usg", recipe),
        ]
        for recipe in ROWS[:-1]
    ]
    header = ["BrEaST to BUSI", "Its balanced accuracy", "BUSI", "BUSI to BrEaST"]
    return markdown(["Recipe", *header], rows)


@cache
def pooled(name):
    (entry,) = gather([PREDICTIONS / f"{name}.csv"], Rules())
    return scoring.score(replace(entry.predictions, estimator="pooled"))


def table18():
    (table,) = schema.find("bt_ll/table18")
    (row,), declared, rerun = table.rows, table.declared, pooled("bt_ll_table18")
    thumbnails = pooled("bt_ll_table18_thumbnail")
    rows = []
    for column, printed in row.printed.items():
        accepted = tolerance.of_score(column, rerun, row, declared.tested)
        agrees = verdicts.agrees(column, printed, accepted, declared.truncated)
        rows.append(
            [
                column.title,
                printed.text,
                inline(rerun.metrics[column.measure]),
                verdicts.AGREES if agrees else verdicts.DIFFERS,
                inline(thumbnails.metrics[column.measure]),
            ]
        )
    return markdown(["Metric", "Printed", "Rerun", "Verdict", "`thumbnail_neighbour`"], rows)


def grouped():
    names = {
        "`bt_ll`, `paper` budget": "grouped",
        "`bt_ll`, `reduced` budget": "grouped_reduced",
        "`thumbnail_neighbour`": "grouped_thumbnail",
    }
    rows = [
        [row, *(inline(pooled(f"bt_ll_table18_{name}").metrics[m]) for m in ("accuracy", "auroc"))]
        for row, name in names.items()
    ]
    return markdown(["Grouped", "Accuracy", "AUROC"], rows)


TABLES = (matrix, against_controls, external, table18, grouped)

if __name__ == "__main__":
    print(*(table() for table in TABLES), sep="\n")
