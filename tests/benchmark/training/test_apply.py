import numpy as np
import pandas as pd
import pytest
import yaml

from benchmark.cli import main
from benchmark.runs import store
from tests import tiny as runs
from tests.fakes.pictures import lesion, save

pytestmark = pytest.mark.usefixtures("tiny")


def apply(run, data, out):
    assert main(["apply", str(run), "--data", str(data), "--out", str(out)]) == 0
    return pd.read_csv(out / "predictions.csv", index_col="id")


def test_known_cases_get_their_stored_scores_and_a_warning(cases, tmp_path, capsys):
    run = runs.fit("clahe_resnet50", cases, tmp_path / "trained")
    scored = apply(run.folder, cases, tmp_path / "out")
    expected = runs.logits(run)
    np.testing.assert_allclose(scored.logit[expected.index], expected, rtol=1e-4)
    printed = capsys.readouterr()
    assert f"{48 - len(expected)} of 48 cases are not new: their image is in" in printed.err
    assert "not for diagnosis" in printed.out
    results = pd.read_csv(tmp_path / "out" / "results.csv", index_col="metric")
    assert results.protocol["auroc"] == "external validation"
    assert results.value["accuracy"] == pytest.approx(
        (scored.decision == scored.label)[expected.index].mean(), abs=1e-3
    )


def test_unlabelled_cases_get_predictions_and_no_results(cases, tmp_path, capsys):
    for number in (900, 901):
        save(tmp_path / f"{number}.png", lesion(number, number % 2)[0])
    (tmp_path / "new.csv").write_text("image\n900.png\n901.png\n")
    run = runs.fit("bt_ll", cases, tmp_path / "trained")
    scored = apply(run.folder, tmp_path / "new.csv", tmp_path / "out")
    assert scored.label.isna().all()
    assert scored.logit.nunique() == 2
    assert "Warning" not in capsys.readouterr().err
    assert not (tmp_path / "out" / "results.csv").exists()


def test_the_training_cards_crop_and_field_of_view_apply_to_a_bare_table(cases, tmp_path):
    card = {"table": str(cases.with_suffix(".csv")), "crop": "lesion", "field_of_view": 20}
    (tmp_path / "cropped.yaml").write_text(yaml.safe_dump(card))
    run = runs.fit("bt_ll", tmp_path / "cropped.yaml", tmp_path / "trained")
    scored, expected = apply(run.folder, card["table"], tmp_path / "out"), runs.logits(run)
    np.testing.assert_allclose(scored.logit[expected.index], expected, rtol=1e-4)


def test_folds_average_and_a_mixed_folder_is_refused(cases, tmp_path, capsys):
    trained = tmp_path / "trained"
    folds = [
        runs.fit("lesion_size", cases, trained, "--data.split.folds=3", f"--data.split.fold={n}")
        for n in range(3)
    ]
    alone = [apply(run.folder, cases, tmp_path / "one").logit for run in folds]
    together = apply(trained, cases, tmp_path / "all").logit
    np.testing.assert_allclose(together, np.mean(alone, axis=0), atol=1e-5)

    before = (folds[0].folder / store.PREDICTIONS).read_bytes()
    assert main(["apply", str(trained), f"--data={cases}", f"--out={folds[0].folder}"]) == 2
    assert (folds[0].folder / store.PREDICTIONS).read_bytes() == before
    runs.fit("thumbnail_neighbour", cases, trained)
    assert main(["apply", str(trained), f"--data={cases}", f"--out={tmp_path / 'no'}"]) == 2
    assert "2 different recipes" in capsys.readouterr().err


def test_a_run_on_crops_asks_for_the_lesions_of_new_cases(cases, tmp_path, capsys):
    run = runs.fit("thumbnail_neighbour", cases, tmp_path / "trained", "--data.crop=lesion")
    save(tmp_path / "900.png", lesion(900, 0)[0])
    (tmp_path / "new.csv").write_text("image\n900.png\n")
    options = [f"--data={tmp_path / 'new.csv'}", f"--out={tmp_path / 'out'}"]
    assert main(["apply", str(run.folder), *options]) == 2
    assert "was trained on lesion crops" in capsys.readouterr().err


def test_the_table_of_new_cases_is_never_overwritten(cases, tmp_path):
    run = runs.fit("thumbnail_neighbour", cases, tmp_path / "trained")
    save(tmp_path / "900.png", lesion(900, 0)[0])
    table = tmp_path / "predictions.csv"
    table.write_text("image\n900.png\n")
    assert main(["apply", str(run.folder), f"--data={table}", f"--out={tmp_path}"]) == 2
    assert table.read_text() == "image\n900.png\n"
