"""The paper's Figures 3 (the LASSO) and 8 (SHAP)."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from datamodules.utils.files import atomic
from models.cdlr.selection import Lasso
from models.cdlr.summary import Summary
from models.cdlr.svm import Svm

# SHAP's cost is the product of these three, whatever the size of the data set.
MAX_CASES, BACKGROUND, COALITIONS = 40, 12, 512
MAX_BARS, MAX_SHAP_ROWS = 40, 12
DPI = 100


def draw(summary: Summary, cases: np.ndarray, folder: Path) -> None:
    """`cases` holds the selected features of the validation part, of which SHAP explains some."""
    import shap

    selected = summary.result.selected
    # A dollar sign in a user's column would start a formula.
    names = [name.replace("$", r"\$") for name in summary.selected_names]
    if lassos := {kind: pipeline[-1] for kind, pipeline in selected.pipelines.items()}:
        with _figure(folder / "LASSO_path.png", (9, 3.8 * len(lassos))) as figure:
            grid = figure.subplots(len(lassos), 2, squeeze=False)
            figure.subplots_adjust(wspace=0.3, hspace=0.4)
            for (kind, lasso), (path, error) in zip(lassos.items(), grid, strict=True):
                _path(lasso, path, error)
                path.set_title(f"{kind.capitalize()} features", loc="left")
        weights = np.concatenate([lasso.coef_[lasso.support_] for lasso in lassos.values()])
        largest = np.argsort(np.abs(weights))[-MAX_BARS:]
        order = largest[np.argsort(weights[largest])]
        with _figure(folder / "LASSO_coefficients.png", (7, 1 + 0.22 * len(order))) as figure:
            axes = figure.subplots(subplot_kw={"xlabel": "Coefficient of the z-score"})
            axes.barh([names[index] for index in order], weights[order])
            axes.margins(y=0.01)

    training = summary.training.features[:, selected.columns]
    explanation = explain(
        summary.result.svm, training, cases[:: math.ceil(len(cases) / MAX_CASES)], names
    )
    highest = int(explanation.values.sum(1).argmax())
    for stem, plot, shown in (
        ("SHAP_importance", shap.plots.bar, explanation),
        ("SHAP_values_of_validation_cases", shap.plots.beeswarm, explanation),
        ("SHAP_heat_map_of_validation_cases", _heat_map, explanation),
        ("SHAP_waterfall_of_one_case", shap.plots.waterfall, explanation[highest]),
    ):
        with _figure(folder / f"{stem}.png", (7, 5)):
            plot(shown, max_display=MAX_SHAP_ROWS, show=False)


def explain(svm: Svm, training: np.ndarray, cases: np.ndarray, names: list[str]) -> Any:
    """Kernel SHAP of the log-odds, against training cases from the whole range of scores."""
    import shap

    training, cases = (np.where(np.isnan(rows), svm.mean, rows) for rows in (training, cases))
    ranks = ((np.arange(BACKGROUND) + 0.5) / BACKGROUND * len(training)).astype(int)
    background = training[np.argsort(svm(training))[ranks]]
    # shap takes values within 1e-8 for equal, and some features are smaller than that.
    explainer = shap.KernelExplainer(lambda scaled: svm(scaled * svm.scale), background / svm.scale)
    samples = COALITIONS + 2 * len(names)
    values = explainer.shap_values(cases / svm.scale, nsamples=samples, l1_reg=False, silent=True)
    base = np.full(len(cases), explainer.expected_value)
    return shap.Explanation(values, base, cases, feature_names=names)


def _heat_map(explanation: Any, **settings: Any) -> None:
    """Cases in order of score. shap's own order spends seconds compiling a clustering."""
    import shap

    shap.plots.heatmap(explanation, np.argsort(explanation.values.sum(1)), **settings)
    cases, colour_bar = pyplot.gcf().axes
    cases.set_xlabel("Cases, from the lowest score to the highest")
    colour_bar.set_ylabel("SHAP value")


def _path(lasso: Lasso, path: Axes, error: Axes) -> None:
    path.plot(lasso.penalties_, lasso.path_.T, linewidth=0.8)
    path.set_ylabel("Coefficient")
    spread = lasso.errors_.std(1, ddof=1) / np.sqrt(lasso.errors_.shape[1])
    error.errorbar(lasso.penalties_, lasso.errors_.mean(1), spread, fmt=".", ecolor="silver")
    error.set_ylabel("Squared error in the inner folds")
    for axes in (path, error):
        axes.axvline(lasso.penalty_, color="black", linestyle="--", linewidth=0.8)
        axes.set(xscale="log", xlabel=f"Penalty (chosen: {lasso.penalty_:.2g})")


@contextmanager
def _figure(path: Path, inches: tuple[float, float]) -> Iterator[Figure]:
    """pyplot's current figure, which is where shap draws."""
    pyplot.switch_backend("agg")
    figure = pyplot.figure(figsize=inches)
    try:
        with warnings.catch_warnings(action="ignore"), atomic(path) as draft:
            yield figure
            figure.savefig(draft, dpi=DPI, bbox_inches="tight")
    finally:
        pyplot.close(figure)
