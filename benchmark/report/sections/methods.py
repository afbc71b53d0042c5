"""A methods section, written from the configs that really ran."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from benchmark.config import recipes
from benchmark.config.budget import effective, image_side
from benchmark.config.compose import split_of
from benchmark.config.defaults import class_summary
from benchmark.config.effects import training_overrides
from benchmark.report.boards import Board
from benchmark.report.document import Section, without_folders
from benchmark.report.entries import BoardEntry
from benchmark.report.sections import summary
from benchmark.runs import store
from benchmark.scoring.intervals import RESAMPLES
from benchmark.scoring.levels import RULES
from datamodules.manifest import PATIENTS_UNKNOWN

DESCRIBED = ("backbone", "pretrained", "network", "file", "use_mask")
OPTIMIZERS = {"adam": "Adam", "adamw": "AdamW", "sgd": "SGD"}
KEPT = {
    "val_loss": "the epoch of lowest validation loss",
    "val_weighted_loss": "the epoch of lowest weighted validation loss",
    "val_auroc": "the first epoch of highest validation AUROC",
    "last": "the last epoch",
}
SAMPLING = {"none": "", "oversample": "the smaller class oversampled", "gan": "GAN images added"}


def section(boards: Sequence[Board]) -> list[Section]:
    trained = [board for board in boards if board.described.runs and not board.is_subset]
    names = defaultdict(list)
    for board in (board for board in trained if not board.trained_on):
        for entry in (entry for entry in board.scored if entry.runs):
            names[entry.name, " ".join(filter(None, _training(entry)))].append(board.dataset)
    counts = [name for name, _ in names]
    paragraphs = [
        *(" ".join(_design(board)) for board in trained),
        *(
            f"{name}{f' on {_listed(sites)}' if counts.count(name) > 1 else ''}: {text}"
            for (name, text), sites in names.items()
        ),
    ]
    return [Section("Methods", [*paragraphs, _statistics(trained)])] if trained else []


def _design(board: Board) -> Iterator[str]:
    entry, (negative, positive) = board.described, board.class_names
    if board.trained_on:
        yield (
            f"Every model trained on {board.trained_on} was tested on {board.site}, with its own "
            "preprocessing and thresholds. Cases that shared a patient, an image or a near-copy "
            f"with {board.trained_on} were left out."
        )
        return
    split, folds = split_of(entry.runs[0].config()), entry.runs[0].record.folds
    unit = "patient, with copies of an image kept together"
    if split.group == "image":
        unit = "image"
    elif PATIENTS_UNKNOWN in board.marks:
        unit = "image, with near-identical images kept together, as patients were unknown"
    parts = f"{folds} folds" if folds > 1 else "a training, a validation and a test part"
    how = "as the data set gives them" if "official" in board.protocol else f"at random by {unit}"
    yield f"Models were trained to tell {positive} from {negative} cases of {board.site}."
    yield f"The cases were divided into {parts}, {how}."
    if folds > 1:
        yield "Each fold was tested by a model trained on the others, less a validation part."
    if any(run.record.left_out_cases for run in entry.runs):
        yield f"The training set was {summary.training_set(entry)}."


def _training(entry: BoardEntry) -> Iterator[str]:
    run = entry.runs[0]
    stored = run.config()
    if "model" not in stored:
        yield "Its settings were not stored."
        return
    config = effective(stored)
    model, data = config["model"]["init_args"], config["data"]
    # Its first sentence says what the method is. Section numbers are those of its paper.
    method = re.sub(r" \(Sec\. .*?\)", "", class_summary(config["model"]["class_path"]))
    yield method.partition(". ")[0].rstrip(".") + "." if method else ""
    own = {k: v for k, v in model.items() if k not in DESCRIBED and not isinstance(v, dict | None)}
    if settings := [f"{name}={value}" for name, value in sorted(own.items())]:
        yield without_folders(f"Its settings were {_listed(settings)}.")
    yield "It used each lesion's mask or box." if entry.uses_mask else ""
    side = image_side(stored)
    if not (run.folder / store.CURVES).is_file():
        if frozen := model.get("backbone"):
            yield f"It ran {frozen} on the {entry.view} at {side} px."
        return
    network = model.get("backbone") or model.get("network") or "its network"
    weights = {True: " from pretrained weights", False: " from random weights"}
    yield (
        f"It trained {network}{weights.get(model.get('pretrained'), '')} on the {entry.view} at "
        f"{side} px, in batches of {data['batch_size']} and {run.record.precision} precision."
    )
    phases = [
        model[name] for name in stored["model"].get("init_args", ()) if _is_phase(model[name])
    ]
    yield f"It ran {'; then '.join(map(_phase, phases))}." if phases else ""
    if transforms := [one["transform"] for one in data["augment"] or ()]:
        yield f"Augmentation was {_listed(transforms)}."
    if settings := [f"{key}={recipes.get(stored, key)}" for key in training_overrides(stored)]:
        yield without_folders(f"These settings took precedence: {', '.join(settings)}.")
    if entry.seed_count > 1:
        yield f"It was trained with {entry.seed_count} seeds."


def _is_phase(setting: Any) -> bool:
    return isinstance(setting, dict) and "optimizer" in setting


def _phase(phase: dict[str, Any]) -> str:
    epochs = f"{phase['epochs']} epoch{'s' if phase['epochs'] > 1 else ''}"
    extras = [
        f"a {phase['schedule']} schedule" if phase["schedule"] != "constant" else "",
        f"weight decay {phase['weight_decay']:g}" if phase["weight_decay"] else "",
        SAMPLING.get(phase["sampling"], f"{phase['sampling']} negatives per positive"),
        "class weights" if phase["class_weights"] != "none" else "",
        "CutMix" if phase["cutmix"] else "",
        "label smoothing" if phase["label_smoothing"] else "",
        "part of the backbone frozen" if phase["unfrozen"] else "",
        "the backbone frozen" if phase["unfrozen"] == 0 else "",
        "fixed BatchNorm statistics" if phase["fixed_statistics"] else "",
    ]
    details = _listed(list(filter(None, extras)))
    may_stop = phase["patience"] or phase["select"] == "val_auroc"
    return (
        f"{'up to ' if may_stop else ''}{epochs} of {OPTIMIZERS[phase['optimizer']]} at a "
        f"learning rate of {phase['learning_rate']:g}{f', with {details}' if details else ''}, "
        f"keeping {KEPT[phase['select']]}"
    )


def _statistics(boards: Sequence[Board]) -> str:
    models = [entry for board in boards for entry in board.models]
    rules = _listed(list(dict.fromkeys(entry.score.predictions.rule for entry in models)))
    folds = dict.fromkeys(summary.estimator(entry) for entry in models if entry.fold_count > 1)
    sentences = [
        RULES.get(models[0].rules.level, ""),
        f"The threshold was {rules}.",
        *(f"Under cross-validation, {estimator}." for estimator in folds),
        f"The 95% intervals came from {RESAMPLES:,} bootstrap resamples of patients.",
        "Differences in AUROC were tested in the paired resamples, at p < 0.05 after Holm's "
        "correction.",
        *dict.fromkeys(map(summary.seeds, boards)),
        f"Scoring used nodulebench {version('nodulebench')}.",
    ]
    return " ".join(filter(None, sentences))


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
