"""Testing at another hospital, in one command."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.metrics import roc_auc_score

import nodulebench
from benchmark.cli import main
from benchmark.runs import store
from benchmark.scoring.runs import run_threshold
from benchmark.training import external
from datamodules import sources
from datamodules.audit import overlap
from datamodules.sources import lidc_annotations
from tests import tiny as runs
from tests.fakes import luna16

pytestmark = pytest.mark.usefixtures("tiny")


def hospital(folder, seed, labels=("benign", "malignant"), masks=True, card=""):
    """30 patients with two views of one lesion each. Malignant lesions tend to be larger."""
    folder.mkdir()
    rng, rows = np.random.default_rng(seed), []
    for number in range(60):
        label = number // 2 % 2
        mask = np.hypot(*(np.indices((96, 96)) - 48)) < 12 + 5 * label + rng.normal(0, 3)
        image = 100 + 900 * gaussian_filter(rng.normal(size=(96, 96)), 6) + 30 * mask
        Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
        Image.fromarray(mask).save(folder / f"{number}_mask.png")
        row = {"image": f"{number}.png", "label": labels[label], "lesion": "a"}
        row |= {"patient": f"{folder.name}-{number // 2}", "Grade": "ABC"[label + rng.integers(2)]}
        rows.append(row | ({"mask": f"{number}_mask.png"} if masks else {}))
    pd.DataFrame(rows).to_csv(folder / "cases.csv", index=False)
    path = folder / f"{folder.name}.yaml"
    path.write_text(f"table: cases.csv\n{card}")
    return path


@pytest.fixture
def north(tmp_path):
    return hospital(tmp_path / "north", 1, card="comparators: {Grade: [A, B, C]}")


@pytest.fixture
def south(tmp_path):
    return hospital(tmp_path / "south", 2)


def bench(data, others, out, recipes="lesion_size", **options):
    return nodulebench.bench(recipes, data, external=others, budget=runs.BUDGET, out=out, **options)


def aurocs(results):
    rows = results.query("metric == 'auroc'")
    return rows.set_index(["recipe", "trained_on", "dataset"])


def edit(card, change):
    path = card.with_name("cases.csv")
    change(pd.read_csv(path)).to_csv(path, index=False)


def test_a_job_computes_with_the_threads_that_it_was_scheduled_for(
    north, south, tmp_path, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    bench(north, south, tmp_path / "out")
    tested, trained = store.run_folders(tmp_path / "out")
    (tested / store.RECORD).unlink()
    torch.set_num_threads(2)
    external.score(trained, str(north), str(south), tested)
    assert store.is_complete(tested)
    assert torch.get_num_threads() == 1


def test_naming_both_sets_twice_gives_a_matrix(north, south, tmp_path, capsys):
    out, both = tmp_path / "out", [north, south]
    results = bench(both, both, out, ["lesion_size", "resnet50"], verbose=True)
    assert "by training and test set" in capsys.readouterr().out
    found = aurocs(results).value
    assert set(found["resnet50"].index) == {
        (a, b) for a in ("north", "south") for b in ("north", "south")
    }

    trained = nodulebench.load(out / "runs" / "north" / "resnet50")
    scores, labels = (
        trained.predict(south),
        pd.read_csv(south.with_name("cases.csv")).label == "malignant",
    )
    own = results.query("recipe == 'resnet50' and trained_on == 'north' and dataset == 'south'")
    own = own.set_index("metric").value
    assert own["auroc"] == pytest.approx(roc_auc_score(labels, scores.logit))
    assert own["tp"] == (scores.decision & labels).sum()
    assert own["auroc_drop"] == pytest.approx(found["resnet50", "north", "north"] - own["auroc"])

    # South has no grades to fix a threshold on.
    grade = results.query("recipe == 'Grade' and trained_on == 'south'").set_index("metric").value
    assert grade["auroc"] > 0.75
    assert np.isnan(grade["accuracy"])
    paired = pd.read_csv(out / "comparisons.csv").query(
        "trained_on != dataset and test == 'delong'"
    )
    assert len(paired) == 1 + 3

    assert set(bench(both, both, out, ["lesion_size", "resnet50"], dry_run=True).state) == {"done"}
    again = aurocs(nodulebench.report(out, out=tmp_path / "again")).value
    assert again.sort_index().equals(found.sort_index())


def test_external_labels_change_no_prediction_and_no_threshold(north, south, tmp_path):
    before = bench(north, south, tmp_path / "out", protocol="cv5")
    first = store.find_runs(tmp_path / "out" / "external")
    edit(south, lambda table: table.assign(label=table.label[::-1].values))
    after = bench(north, south, tmp_path / "out", protocol="cv5")
    second = [run for run in store.find_runs(tmp_path / "out" / "external") if run not in first]
    assert len(store.find_runs(tmp_path / "out" / "runs")) == len(second) == 5

    def outcome(found):
        return {run.record.fold: (runs.logits(run).tolist(), run_threshold(run)) for run in found}

    assert outcome(first) == outcome(second)
    assert len(nodulebench.load(tmp_path / "out").runs) == 5
    external = [aurocs(one).loc["lesion_size", "north", "south"] for one in (before, after)]
    assert external[0].value + external[1].value == pytest.approx(1)
    assert (external[0].n, external[0].seeds) == (60, 5)


def as_smaller_jpeg(source, target):
    Image.open(source).resize((64, 64)).save(target, quality=75)


def test_shared_cases_are_left_out_and_counted_by_bench_and_apply(north, tmp_path, capsys):
    south = hospital(tmp_path / "south", 2, masks=False)
    shutil.copy(north.with_name("0.png"), south.with_name("0.png"))
    as_smaller_jpeg(north.with_name("4.png"), south.with_name("4.jpg"))
    edit(south, lambda table: table.replace({"4.png": "4.jpg", "south-5": "NORTH-9"}))
    out = tmp_path / "out"
    results = bench(
        north, south, out, ["thumbnail_neighbour", "lesion_size"], protocol="cv5", verbose=True
    )
    assert aurocs(results).n["thumbnail_neighbour", "north", "south"] == 54
    assert results.query("metric == 'skipped'")[["dataset", "recipe"]].values.tolist() == [
        ["south", "lesion_size"]
    ]
    report = (out / "results.md").read_text(encoding="utf-8")
    for output in (report, capsys.readouterr().out):
        assert "a near-copy of their image is in the training data: 1." in output
        assert "their patient's id is in the training data: 2." in output

    trained, applied = out / "runs" / "north" / "thumbnail_neighbour", tmp_path / "applied"
    assert main(["apply", str(trained), "--data", str(south), "--out", str(applied)]) == 0
    assert len(pd.read_csv(applied / store.PREDICTIONS)) == 60
    assert set(pd.read_csv(applied / "results.csv").n) == {54}


def test_the_training_images_as_smaller_jpeg_files_are_no_external_set(north, tmp_path, capsys):
    copy = tmp_path / "copy"
    for row in pd.read_csv(north.with_name("cases.csv")).itertuples():
        (copy / row.label).mkdir(parents=True, exist_ok=True)
        as_smaller_jpeg(north.with_name(row.image), copy / row.label / f"{row.Index}.jpg")
    with pytest.raises(
        nodulebench.InputError, match=r"No case of copy is external.*near-copy.*: 60"
    ):
        bench(north, copy, tmp_path / "out")
    assert not (tmp_path / "out" / "runs").exists()

    bench(north, None, tmp_path / "out", "thumbnail_neighbour", protocol="cv5")
    trained = tmp_path / "out" / "runs" / "north"
    assert main(["apply", str(trained), "--data", str(copy), "--out", str(tmp_path / "new")]) == 0
    assert "no external score" in capsys.readouterr().out
    assert not (tmp_path / "new" / "results.csv").exists()


def test_another_task_is_refused_before_training(north, tmp_path):
    other = hospital(tmp_path / "other", 3, ("vessel", "nodule"), card="positive: nodule")
    with pytest.raises(nodulebench.InputError, match=r"'malignancy'.*'nodule present'"):
        bench(north, other, tmp_path / "out")
    with pytest.raises(nodulebench.InputError, match="only the training data"):
        bench(north, north, tmp_path / "out")
    assert not (tmp_path / "out" / "runs").exists()


def test_a_model_that_lacks_its_inputs_is_skipped_with_the_reason(north, tmp_path):
    bare = hospital(tmp_path / "bare", 3, masks=False)
    results = bench(
        north, bare, tmp_path / "out", ["strong_baseline", "strong_baseline_image_only"]
    )
    (skipped,) = results.query("metric == 'skipped'").itertuples()
    assert (skipped.recipe, skipped.dataset) == ("strong_baseline", "bare")
    assert "trains on masks" in skipped.note
    assert not results.attrs["failed"]


def test_a_skipped_model_is_not_listed_among_the_clinical_scores(north, tmp_path):
    bench(north, None, tmp_path, ["lesion_size", "resnet18_3d"])
    report = (tmp_path / "results.md").read_text(encoding="utf-8")
    scored, _, rest = report.partition("## Comparison")[2].partition("Rows without a result")
    assert "Clinical scores" in scored
    assert "resnet18" not in scored
    assert "resnet18" in rest


def test_luna16s_scans_are_known_to_be_lidcs(tmp_path):
    manifest = sources.load(f"luna16={luna16.write(tmp_path)}")
    scan = manifest.samples[0].patient
    saw = {"source": "lidc", "is_public": True, "pictures": [], "patients": ["LIDC-IDRI-0001"]}
    assert len(lidc_annotations.series_of_patients()) == 1018
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lidc_annotations, "series_of_patients", lambda: [("LIDC-IDRI-0001", scan)])
        (found,) = overlap.shared(saw, manifest, manifest.samples)
    assert set(found.ids) == {sample.id for sample in manifest.samples if sample.patient == scan}
    assert not overlap.shared(
        saw | {"source": "busbra", "patients": [scan]}, manifest, manifest.samples
    )


def test_a_cards_clinical_keys_reach_the_report_without_training_again(south, tmp_path):
    out = tmp_path / "out"
    bench(south, None, out)
    south.write_text("table: cases.csv\ncomparators: {grade: [a, b, c]}")
    results = bench(south, None, out, level="lesion", threshold=0.4)
    assert len(store.find_runs(out)) == 1
    assert set(results.recipe) == {"lesion_size", "grade"}
    assert set(results.n) == {len(runs.logits(store.find_runs(out)[0])) / 2}
    assert "Models were trained to tell malignant from benign" in (out / "results.md").read_text()


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("comparators: {Grade: [A, B]}", "Grade is 'C'. Use one of A, B"),
        ("comparators: {Grade: numeric}", "Write a plain number"),
        ("comparators: {Grade: ordinal}", "levels from lowest to highest"),
        ("comparators: {Grade: [A, B, C]}\ncovariates: [grade]", "no model may see"),
        ("subgroups: {Grade: [50]}", "Write a plain number"),
    ],
)
def test_a_faulty_clinical_key_is_refused(tmp_path, card, message):
    with pytest.raises(nodulebench.InputError, match=message):
        sources.load(str(hospital(tmp_path / "site", 0, card=card)))


def test_cut_points_and_class_names_come_from_the_card(tmp_path):
    card = "positive: Carcinoma\nsubgroups: {Age: [50, 65], Grade: null}"
    path = hospital(tmp_path / "site", 0, ("Cyst", "Carcinoma"), card=card)
    edit(
        path,
        lambda table: (
            table.assign(Age=range(60)).drop(columns="patient").assign(lesion=table.patient)
        ),
    )
    manifest = sources.load(str(path))
    assert (manifest.class_names, manifest.task) == (("Cyst", "Carcinoma"), "")
    assert (manifest.subgroups, manifest.cuts) == (("Age", "Grade"), {"Age": (50, 65)})
    assert len({sample.group for sample in manifest.samples}) == 30


def test_the_methods_follow_the_config_that_ran(north, tmp_path):
    bench(north, None, tmp_path, "bt_ll", settings={"model.phase.epochs": 2, "data.batch_size": 6})
    methods = (tmp_path / "results.md").read_text().partition("## Methods")[2]
    assert "at 32 px, in batches of 6" in methods
    phase = "It ran up to 2 epochs of Adam at a learning rate of 0.0001, with fixed BatchNorm"
    assert phase in methods


def test_the_methods_name_a_frozen_backbone_and_cite_no_section(north, tmp_path):
    bench(north, None, tmp_path, ["resnet50", "dinov2_probe"])
    methods = (tmp_path / "results.md").read_text().partition("## Methods")[2]
    assert "resnet50: A tuned ResNet. It trained" in methods
    assert "It ran vit" in methods
    assert "Sec." not in methods


def test_clean_removes_the_external_tests_of_superseded_runs_alone(north, south, tmp_path):
    out = tmp_path / "out"
    bench(north, south, out)
    edit(north, lambda table: table[2:])
    current = aurocs(bench(north, south, out)).value
    assert main(["clean", str(out), "--yes"]) == 0
    assert len(store.find_runs(out)) == len(list(out.rglob("cohort-*.json"))) == 2
    assert aurocs(nodulebench.report(out, out=out)).value.sort_index().equals(current.sort_index())
