"""Verdicts at the papers' budget. Jobs are planned for real, and their scores are made up."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, ttest_rel
from sklearn.metrics import f1_score, roc_auc_score
from statsmodels.stats.contingency_tables import cochrans_q
from statsmodels.stats.multitest import multipletests

from benchmark.config import recipes
from benchmark.config.compose import split_of
from benchmark.runs import store
from benchmark.scoring import Estimate
from benchmark.sweep import checking
from benchmark.sweep.launchers import local
from benchmark.sweep.server import Server
from benchmark.sweep.worker import Checked
from benchmark.tables.measures import Column
from benchmark.tables.printed import Printed
from benchmark.tables.verdicts import agrees
from datamodules import sources, splits
from datamodules.readers.cases import read_case, to_grey
from models.cma_clahe.enhancers import gaussian
from tests.benchmark.report.made_up import read_csv, write_run
from tests.fakes import iqoth, luna16, node21

pytestmark = pytest.mark.usefixtures("no_drawing", "jobs")
# A row with this dropout scores at random.
USELESS = 0.9


@pytest.fixture
def jobs(monkeypatch):
    """Every job that was launched, with its scored samples. bt_ll without stages fails."""
    launched = []

    def launch(pending, progress, server):
        for task in pending:
            given = dict(zip(task.arguments[1::2], task.arguments[2::2], strict=True))
            config, folder = json.loads(given["--config"]), Path(given["--run_folder"])
            job = SimpleNamespace(config=config, folder=folder)
            progress.started(task)
            if recipes.get(job.config, "model.stages") == [] and job.config["recipe"] == "bt_ll":
                progress.finished(task, "out of luck")
                continue
            split, data = split_of(job.config), job.config["data"]
            manifest = sources.load(data["source"], options=data.get("options"))
            samples = splits.describe(manifest, splits.assign(manifest, split))
            noise = np.random.default_rng(len(launched)).normal(size=len(samples))
            skill = 0 if recipes.get(job.config, "model.dropout") == USELESS else 1
            samples["logit"] = skill * (2 * samples["label"].astype(int) - 1) + noise
            folds = splits.fold_count(manifest, split)
            record = {"protocol": split.name, "fold": split.fold, "folds": folds, "marks": []}
            write_run(job.folder, samples, dataset=manifest.name, view="whole image", **record)
            launched.append((job, samples))
            progress.finished(task, "")

    monkeypatch.setattr(Server, "start", lambda _: None)
    monkeypatch.setattr(checking, "check", lambda configs, *_, **__: [Checked()] * len(configs))
    monkeypatch.setattr(local, "launch", launch)
    return launched


@pytest.fixture(scope="module")
def slices(tmp_path_factory):
    return iqoth.write(tmp_path_factory.mktemp("iqoth"))


@pytest.fixture
def whole(slices, monkeypatch):
    """The fake, taken for a whole copy."""
    monkeypatch.setattr("datamodules.sources.iqoth.FILES", 70)
    return f"iqoth={slices}"


def write_table(folder, text):
    path = folder / "mine.yaml"
    path.write_text(f"title: Mine\nrecipe: bt_ll\ndata: iqoth\n{text}", encoding="utf-8")
    return path


def verdicts(cells):
    return {cell["verdict"] for cell in cells.values()}


def scored(launched):
    return pd.concat(samples[samples.part == "test"] for _, samples in launched).sort_values("id")


@pytest.mark.parametrize(
    ("column", "printed", "rerun", "truncated", "expected"),
    [
        ("accuracy", "0.90", (0.85, 0.80, 0.8951), False, True),
        ("accuracy", "0.90", (0.85, 0.80, 0.8949), False, False),
        ("accuracy", "0.900", (0.85, 0.80, 0.8951), False, False),
        ("accuracy", "0.90", (0.95, 0.909, 0.99), False, False),
        ("accuracy", "0.90", (0.95, 0.909, 0.99), True, True),
        ("accuracy", "0.90", (0.95, 0.91, 0.99), True, False),
        ("accuracy", "89.73%", (0.9, 0.88, 0.92), False, True),
        ("auroc@gap", "-0.01", (-0.03, -0.04, -0.019), True, True),
        ("auroc", ">0.90", (0.88, 0.85, 0.91), False, True),
        ("auroc", ">0.90", (0.86, 0.83, 0.89), False, False),
        ("cases", "1,073", (1073,), True, True),
        ("cases", "1,073", (1074,), True, False),
        ("parameters", "18,413,048", (18_330_000,), False, True),
        ("parameters", "18,413,048", (18_310_000,), False, False),
        ("parameters", "4.5 M", (4_540_000,), False, True),
        ("delong_p", "0.4768", (0.06,), False, True),
        ("delong_p", "0.0510", (0.049,), False, False),
        ("t_test_p", "<0.05", (0.01,), False, True),
        ("delong_p", ">0.05", (0.01,), False, False),
    ],
)
def test_the_rule(column, printed, rerun, truncated, expected):
    found = agrees(Column.parse(column), Printed.parse(printed), Estimate(*rerun), truncated)
    assert found == expected


def test_a_reproduction_is_judged_cell_by_cell(table, whole, jobs, tmp_path):
    rows = "rows: {A: {printed: 0.90 | 55.0% | 3 min}}"
    columns = "columns: [auroc, accuracy, training_time, f1]"
    path = write_table(
        tmp_path, f"set: {{data.split.folds: 5}}\nestimator: pooled\n{columns}\n{rows}"
    )
    text, cells = table(path, "--data", whole)

    cases = scored(jobs)
    assert float(cells["A", "auroc"]["value"]) == pytest.approx(
        roc_auc_score(cases.label, cases.logit)
    )
    assert float(cells["A", "accuracy"]["value"]) == pytest.approx(
        np.mean((cases.logit >= 0) == cases.label)
    )
    assert [(cell["printed"], cell["verdict"]) for cell in cells.values()] == [
        ("0.90", "agrees"),
        ("0.550", "differs"),
        ("180", "not comparable"),
        ("", "not comparable"),
    ]
    assert "times depend on the machine" in text
    assert "F1 not available" in text
    assert "recovered The recurrences use Table 3's" in text
    assert "chosen model.phase.select = val_auroc" in text

    assert "5 jobs, 0 to run" in table(path, "--data", whole)[0]
    assert len(jobs) == 5


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--budget quick", "a smaller budget, quick"),
        ("--set budget.epochs=1", "a smaller budget, budget.epochs=1"),
        ("--budget quick --set budget.name=paper", "a smaller budget, budget.image_size=96"),
        ("--set model.phase.epochs=1", "changed settings (model.phase.epochs=1)"),
        ("--set model.phase.patience=1", "changed settings (model.phase.patience=1)"),
        ("--set trainer.max_steps=5", "changed settings (trainer.max_steps=5)"),
        (
            "--set data.options.window=[0,99]",
            "other data options (data.options.window=[0.0, 99.0])",
        ),
        ("--set model.backbone=efficientnet_b0.ra_in1k", "changed settings (model.backbone="),
        ("--set data.augment=[]", "changed settings (data.augment="),
        ("--set data.options.copies=keep model.phase.select=last", None),
        ("--set model.backbone=efficientnet_b3.other model.phase.class_weights=none", None),
        ("--protocol holdout", "another protocol (holdout, not cv5 by image)"),
        ("--set seed_everything=7 data.workers=2 model.dropout=0.3", None),
    ],
)
def test_comparability_follows_the_config(table, whole, options, reason):
    text, cells = table(
        "bt_ll/table18", "--data", whole, "--rows", "proposed-model", *options.split()
    )
    assert (verdicts(cells) == {"not comparable"}) == bool(reason)
    assert f"Not comparable: {reason}" in text if reason else "Not comparable" not in text
    assert ("This is no reproduction" in text.rpartition("Verdicts:")[2]) == bool(reason)
    assert ("where the paper leaves them open" in text) == (
        "select" in options or "none" in options
    )


def test_comparability_follows_the_data(table, slices, whole, cases, tmp_path, monkeypatch):
    card = tmp_path / "card.yaml"
    card.write_text(f"source: iqoth\nfolder: {slices}\nwindow: [0, 100]")
    one_row = "bt_ll/table18", "--rows", "Proposed model", "--data"
    for data, reason in ((cases, "other data (cases, not iqoth)"), (card, "other data options")):
        text, cells = table(*one_row, data)
        assert reason in text
        assert verdicts(cells) == {"not comparable"}

    monkeypatch.setattr("datamodules.sources.iqoth.FILES", 71)
    text, cells = table(*one_row, whole)
    assert "Not comparable: a partial copy." in text
    assert verdicts(cells) == {"not comparable"}

    monkeypatch.setattr("datamodules.sources.iqoth.FILES", 70)
    mine = write_table(tmp_path, "private: true\ncolumns: [auroc]\nrows: {A: {printed: 0.9}}")
    assert verdicts(table(mine, "--data", whole)[1]) == {"not comparable"}


def test_a_leaky_protocol_is_measured_and_repeated_with_groups(table, cases, jobs):
    text, _ = table("bt_ll/table18", "--data", cases, "--set", "data.split.group=image")
    assert "The same rows under the grouped protocol" in text
    leaked = {"image": 0, "patient": 0}
    for job, samples in jobs:
        if job.config["recipe"] == "bt_ll":
            test = samples.part == "test"
            leaked[split_of(job.config).group] += (
                samples.group[test].isin(samples.group[~test]).sum()
            )
    assert leaked["patient"] == 0
    assert f"Split by image, {leaked['image']} of 48 test cases" in text
    assert leaked["image"] > 0


def test_the_grouped_protocol_can_be_left_out(table, cases, jobs):
    text, _ = table("bt_ll/table18", "--data", cases, "--no-grouped")
    assert {split_of(job.config).group for job, _ in jobs} == {"image"}
    assert "of 48 test cases" in text
    assert "The grouped protocol, which keeps them together, was left out." in text


def test_paired_cells_match_independent_tests(table, whole, jobs, tmp_path):
    path = write_table(
        tmp_path,
        """
set: {data.split.folds: 5}
estimator: pooled
against: A
columns: [auroc@gap, mcnemar_p, mcnemar_p_holm, t_test_p, accuracy@sd]
rows:
  A: {columns: [cochran_q, cochran_p, pairs], printed: 1.0 | 0.5 | 2}
  B: {set: {model.dropout: 0.1}, printed: 0.0 | 0.5 | 0.5}
  C: {set: {model.dropout: 0.2}}
""",
    )
    _, cells = table(path, "--data", whole)
    value = {key: float(cell["value"]) for key, cell in cells.items()}
    a, b, c = (scored(jobs[start : start + 5]) for start in (0, 5, 10))
    right = [((one.logit >= 0) == one.label).to_numpy(bool) for one in (a, b, c)]
    p = [binomtest(sum(right[0] & ~one), sum(right[0] != one)).pvalue for one in right[1:]]
    folds = [np.mean((one.logit >= 0) == one.label) for one in (scored([job]) for job in jobs)]
    q = cochrans_q(np.transpose(right))
    expected = {
        ("B", "auroc@gap"): roc_auc_score(a.label, a.logit) - roc_auc_score(b.label, b.logit),
        ("B", "mcnemar_p"): p[0],
        ("C", "mcnemar_p_holm"): multipletests(p, method="holm")[1][1],
        ("B", "t_test_p"): ttest_rel(folds[:5], folds[5:10]).pvalue,
        ("B", "accuracy@sd"): np.std(folds[5:10], ddof=1),
        ("A", "cochran_q"): q.statistic,
        ("A", "cochran_p"): q.pvalue,
    }
    assert {key: value[key] for key in expected} == pytest.approx(expected)
    # With 4 degrees of freedom, the chi-squared interval is 0.599 to 2.874 times the SD.
    spread = cells["B", "accuracy@sd"]
    ratios = [float(spread[end]) / float(spread["value"]) for end in ("ci_low", "ci_high")]
    assert ratios == pytest.approx([0.599, 2.874], abs=0.001)
    assert cells["A", "pairs"]["verdict"] == "agrees"

    text, cells = table(path, "--data", whole, "--rows", "b")
    assert {row for row, _ in cells} == {"A", "B"}
    assert cells["B", "mcnemar_p"]["verdict"] != "not comparable"
    assert cells["B", "mcnemar_p_holm"]["verdict"] == "not comparable"
    assert cells["A", "cochran_p"]["verdict"] == "not comparable"
    assert "only some ran" in text


@pytest.mark.parametrize(
    ("proposed", "baseline", "verdict", "ending"),
    [(0.3, USELESS, "agrees", "supported"), (USELESS, 0.3, "differs", "contradicted")],
)
def test_a_test_and_a_claim_follow_the_effects_direction(
    table, whole, tmp_path, proposed, baseline, verdict, ending
):
    path = write_table(
        tmp_path,
        f"""
set: {{data.split.folds: 5}}
against: New
columns: [accuracy, mcnemar_p, delong_p]
rows:
  New: {{set: {{model.dropout: {proposed}}}, printed: 90.0%}}
  Old: {{set: {{model.dropout: {baseline}}}, printed: 70.0% | <0.05 | 0.001}}
""",
    )
    text, cells = table(path, "--data", whole)
    assert {cells["Old", test]["verdict"] for test in ("mcnemar_p", "delong_p")} == {verdict}
    assert ("the effect is reversed" in text) == (verdict == "differs")
    gain = float(cells["New", "accuracy"]["value"]) - float(cells["Old", "accuracy"]["value"])
    assert f"New over Old in accuracy: the paper has +20.0%, and the rerun {gain:+.2%} (" in text
    assert f"so a gain is {ending}" in text
    assert f"The paper's claims: {ending} 1." in text.rpartition("Verdicts:")[2]
    text, _ = table(path, "--data", whole, "--budget", "quick")
    assert "not judged 1. This is no reproduction: a smaller budget, quick." in text


def test_counts_out_of_other_totals_are_judged_as_rates(table, whole, tmp_path):
    rows = "{A: {printed: 8400 | 1600 | 10000}, B: {printed: 10 | 90 | 100}}"
    _, cells = table(
        write_table(tmp_path, f"columns: [tp, fn, positives]\nrows: {rows}"), "--data", whole
    )
    assert [cell["verdict"] for cell in cells.values()] == [
        *("agrees", "agrees", "not comparable"),
        *("differs", "differs", "not comparable"),
    ]
    assert "not published" in cells["A", "positives"]["reason"]


def test_a_table_can_take_means_over_folds(table, whole, jobs, tmp_path):
    text = "set: {data.split.folds: 5}\nestimator: fold_mean\ncolumns: [f1]\nrows: {A: {}}"
    _, cells = table(write_table(tmp_path, text), "--data", whole)
    folds = [
        f1_score(one.label.astype(int), one.logit >= 0) for one in (scored([job]) for job in jobs)
    ]
    assert float(cells["A", "f1"]["value"]) == pytest.approx(np.mean(folds))


def test_a_failed_row_leaves_a_gap_and_the_others_whole(table, cases):
    text, cells = table("bt_ll/table13", "--data", cases, status=1)
    assert "EfficientNetB3: failed: out of luck" in text
    assert not cells["EfficientNetB3", "accuracy"]["value"]
    assert cells["Proposed model", "accuracy"]["value"]


def test_a_paper_shares_jobs_and_keeps_its_row_counting(table, tmp_path, jobs, monkeypatch):
    monkeypatch.setattr("benchmark.tables.evaluate._explain", lambda _: None)
    data = f"node21={node21.write(tmp_path / 'node21')}"
    text, _ = table("rnnet_mst", "--data", data, "--set", "model.heads=4")
    assert "8 jobs, 8 to run" in text
    heads = {job.config["recipe"]: recipes.get(job.config, "model.heads") for job, _ in jobs}
    assert heads == {"resnet50": None, "rnnet_mst": 4, "thumbnail_neighbour": None}
    assert {len(samples) for _, samples in jobs} == {60, 65}

    cells = read_csv(tmp_path / "out" / "verdicts.csv")
    assert len({cell["table"] for cell in cells}) == 5
    small = {c["metric"]: c["value"] for c in cells if c["row"] == "RNNet-MST by box"}
    (samples,) = (s for job, s in jobs if len(s) == 65 and job.config["recipe"] == "rnnet_mst")
    found = samples[(samples.part == "test") & (samples.lesion_side < 70)].logit >= 0
    assert [small["positives@small"], small["tp@small"]] == [str(len(found)), str(found.sum())]
    assert len(store.find_runs(tmp_path / "out")) == 8


def test_a_subgroups_cell_counts_its_own_cases(table, tmp_path, jobs):
    data = f"luna16={luna16.write(tmp_path / 'luna16')}"
    _, cells = table("cma_clahe/intensity", "--data", data, "--rows", "resnet50")
    cases = scored(jobs)
    accuracy = ((cases.logit >= 0) == cases.label).groupby(cases["subgroup:intensity"]).mean()
    found = {m.partition("=")[2]: float(c["value"]) for (_, m), c in cells.items() if c["value"]}
    assert len(found) > 1
    assert found == pytest.approx(accuracy.to_dict())


def test_image_quality_is_of_test_images_at_their_own_size(table, tmp_path, cases):
    _, cells = table("cma_clahe/table7", "--data", cases, "--rows", "gaussian")
    manifest = sources.load(str(cases))
    test = splits.assign(manifest, splits.Split(val=0.1, test=0.2)).test
    images = [
        to_grey(read_case(one.origin), one.window) for one in (manifest.samples[i] for i in test)
    ]
    mse = np.mean([np.square(gaussian(image) - image.astype(float)).mean() for image in images])
    psnr = cells["Gaussian", "psnr"]
    assert float(cells["Gaussian", "mse"]["value"]) == pytest.approx(mse)
    assert float(psnr["value"]) == pytest.approx(10 * np.log10(255**2 / mse))
    assert float(psnr["ci_low"]) < float(psnr["value"]) < float(psnr["ci_high"])


def test_each_table_gets_its_own_data_and_the_rest_a_stand_in(tiny, table, whole, cases, tmp_path):
    text, _ = table("bt_ll", "--dry-run", "--data", whole, cases)
    uses = {part.split(":")[0]: part for part in text.split("Jobs")[0].split(" bt_ll/")}
    assert "data iqoth" in uses["table18"]
    assert "data cases" in uses["table13"]
    other = shutil.copytree(cases.parent, tmp_path / "other") / "cases.csv"
    assert "one data set" in table("bt_ll/table13", "--data", cases, other, status=2)[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("columns: [auc]\nrows: {A: {}}", "row A: 'auc' is no measure"),
        ("columns: [auroc@val]\nrows: {A: {}}", "'auroc@val' is no column"),
        ("columns: [auroc]\nrows: {A: {printed: 0.9 | 0.8}}", "2 printed values for 1 columns"),
        ('columns: [auroc]\nrows: {A: {printed: "0,912"}}', "'0,912' is no printed value"),
        ("columns: [auroc]\nrows: {A: {}, A: {}}", "A is set twice"),
        ("columns: [auroc]\nrows: {A: {prnted: 0.9}}", "rows > A > prnted"),
        ("columns: [auroc@gap]\nrows: {A: {}}", "needs `against`"),
        ("columns: [auroc]\nagainst: B\nrows: {A: {}}", "`against` names no row"),
        ("columns: [auroc]\nthreshold: 50\nrows: {A: {}}", "between 0 and 1"),
        ("columns: [f1]\nrows: {A: {}}\nclaims: [{row: B, measure: f1}]", "a claim names B"),
        ("columns: [auroc\n", "is not valid YAML"),
    ],
)
def test_a_faulty_table_is_refused_by_name(table, tmp_path, text, message):
    printed, _ = table(write_table(tmp_path, text), status=2)
    assert "mine.yaml" in printed
    assert message in printed


def test_unknown_names_get_a_hint(table):
    assert "Did you mean bt_ll/table13?" in table("btll/table13", status=2)[0]
    assert "Lag compensation" in table("bt_ll/table13", "--rows", "lag", status=2)[0]


def test_names_stay_text(table, whole, tmp_path):
    path = write_table(tmp_path, "columns: [auroc]\nrows: {'=[b]<i>x': {printed: 0.9}, 1:1: {}}")
    text, cells = table(path, "--data", whole)
    assert "=[b]<i>x" in text
    assert [row for row, _ in cells] == ["'=[b]<i>x", "1:1"]
    assert "<i>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
