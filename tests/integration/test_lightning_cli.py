"""What LightningCLI users type."""

import json

import pandas as pd
import pytest
import torch

from benchmark.cli import main
from benchmark.runs import store
from tests import tiny as runs
from tests.fakes.table import write_table

pytestmark = pytest.mark.usefixtures("tiny")
# One with a single phase, one whose network is shared, one with a head, and one with stages.
KINDS = ["efficientnet_b3", "resnet50", "cdlr", "rnnet_mst"]


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    monkeypatch.setattr("models.cdlr.module.Cdlr.draw", lambda *_: None)


def curves(run):
    return pd.read_csv(run.folder / store.CURVES)


def option(name, class_path, **arguments):
    return f"--{name}={json.dumps({'class_path': class_path, 'init_args': arguments})}"


def command(recipe, cases, out, *options):
    given = [f"--config={recipe}", f"--config={runs.BUDGET}", f"--data.source={cases}"]
    return main(["fit", *given, f"--out={out}", *options])


@pytest.mark.parametrize("recipe", [*KINDS, "lesion_size"])
def test_a_logger_and_a_checkpoint_change_nothing_and_the_checkpoint_tests(
    recipe, cases, tmp_path, capsys
):
    longer = "--budget.epochs=2"
    watched = runs.fit(
        recipe,
        cases,
        tmp_path / "watched",
        longer,
        option("trainer.logger", "CSVLogger", save_dir=str(tmp_path / "logs")),
        option("trainer.callbacks+", "ModelCheckpoint", monitor="val_loss", dirpath=str(tmp_path)),
    )
    plain = runs.fit(recipe, cases, tmp_path / "plain", longer)
    assert watched.folder.name == plain.folder.name
    assert runs.logits(watched).equals(runs.logits(plain))
    (logged,) = (tmp_path / "logs").rglob("metrics.csv")
    assert pd.read_csv(logged).train_loss.count() == (1 if recipe == "lesion_size" else 2)
    (best,) = tmp_path.glob("epoch=*.ckpt")
    assert main(["test", f"--ckpt_path={best}"]) == 0
    assert "threshold of 0.5, since" in capsys.readouterr().out


def test_a_complete_run_still_serves_loggers_and_callbacks(cases, tmp_path):
    run = runs.fit("rnnet_mst", cases, tmp_path)
    written = (run.folder / store.RECORD).stat().st_mtime_ns
    logger = option("trainer.logger", "CSVLogger", save_dir=str(tmp_path / "logs"))
    assert command("rnnet_mst", cases, tmp_path, logger) == 0
    logged = pd.read_csv(next((tmp_path / "logs").rglob("metrics.csv")))
    replayed = [*logged["tuned_resnet/val_loss"].dropna(), *logged.val_loss.dropna()]
    assert replayed == pytest.approx(list(curves(run).val_loss))
    assert command("rnnet_mst", cases, tmp_path, "--trainer.enable_checkpointing=true") == 0
    assert list(tmp_path.rglob("epoch=0*.ckpt"))
    assert (run.folder / store.RECORD).stat().st_mtime_ns == written


@pytest.mark.parametrize("recipe", KINDS)
def test_max_epochs_goes_up_and_down_and_early_stopping_stops_every_phase(recipe, cases, tmp_path):
    def epochs(*options):
        run = runs.fit(recipe, cases, tmp_path, *options)
        return curves(run).groupby("phase", sort=False).size().tolist()

    earlier = [1] if recipe == "rnnet_mst" else []
    assert epochs("--trainer.max_epochs=3") == [*earlier, 3]
    assert epochs("--budget.epochs=3", "--trainer.max_epochs=1") == [*earlier, 1]
    never_better = option(
        "trainer.callbacks+", "EarlyStopping", monitor="train_loss", min_delta=9, patience=1
    )
    assert set(epochs("--budget.epochs=4", never_better)) == {2}


@pytest.mark.parametrize("recipe", ["efficientnet_b3", "resnet50", "cdlr"])
def test_an_optimizer_and_a_scheduler_replace_the_recipes(recipe, cases, tmp_path):
    chosen = "--optimizer=SGD", "--optimizer.lr=0.01", "--lr_scheduler=StepLR"
    run = runs.fit(
        recipe,
        cases,
        tmp_path,
        *chosen,
        "--lr_scheduler.gamma=0.5",
        "--lr_scheduler.step_size=1",
        "--budget.epochs=3",
    )
    assert list(curves(run).learning_rate) == pytest.approx([0.01, 0.005, 0.0025])
    assert "optimizer.lr=0.01" in run.record.notes[-1]


@pytest.mark.parametrize("recipe", ["se_hybrid", "cdlr"])
def test_max_time_holds_for_every_stage(recipe, cases, tmp_path):
    run = runs.fit(recipe, cases, tmp_path, "--trainer.max_time=00:00:00:00")
    assert not (run.folder / store.CURVES).exists()
    assert run.record.budget == "tiny (modified)"


@pytest.mark.parametrize("setting", ["gradient_clip_val=1e-9", "accumulate_grad_batches=2"])
def test_a_trainer_setting_reaches_every_stage(setting, cases, tmp_path):
    def losses(*options):
        sizes = "--budget.epochs=2", "--budget.gan_epochs=2", "--data.batch_size=8"
        table = curves(runs.fit("se_hybrid", cases, tmp_path / str(len(options)), *sizes, *options))
        return table.train_loss.fillna(table.generator_loss).groupby(table.phase).last()

    changed = losses() != losses(f"--trainer.{setting}")
    assert dict(changed) == {"G-RAN": True, "transfer": True, "training": True}


def test_a_recipe_without_gradients_says_which_settings_it_cannot_use(cases, tmp_path, capsys):
    runs.fit("lesion_size", cases, tmp_path, "--trainer.gradient_clip_val=1")
    assert "no use for trainer.gradient_clip_val" in capsys.readouterr().err


@pytest.mark.parametrize("recipe", ["se_hybrid", "cdlr", "strong_baseline", "lesion_size"])
def test_a_fast_dev_run_leaves_no_run(recipe, cases, tmp_path):
    assert command(recipe, cases, tmp_path, "--trainer.fast_dev_run=true") == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("recipe", ["efficientnet_b3", "rnnet_mst", "strong_baseline"])
def test_a_finished_run_starts_a_fit_on_other_data(recipe, cases, tmp_path, capsys):
    first = runs.fit(recipe, cases, tmp_path / "first", "--model.phase.learning_rate=0.01")
    other = write_table(tmp_path / "other")
    start = f"--ckpt_path={first.folder / store.CHECKPOINT}", f"--data.source={other}"
    frozen = "--model.phase.learning_rate=1e-12"
    assert main(["fit", *start, frozen, f"--out={tmp_path / 'second'}"]) == 0
    (second,) = store.find_runs(tmp_path / "second")
    before, after = (runs.weights(run)["network.logit.weight"] for run in (first, second))
    assert before.any()
    torch.testing.assert_close(after, before)
    assert set(curves(second).phase) == {"training"}
    assert second.record.recipe == recipe
    assert any("are not new: their image is in" in note for note in second.record.notes)


def test_a_model_checkpoints_file_resumes_as_in_lightning(cases, tmp_path):
    last = "--model.phase.select=last"
    saving = option("trainer.callbacks+", "ModelCheckpoint", dirpath=str(tmp_path))
    runs.fit("efficientnet_b3", cases, tmp_path / "short", last, saving)
    (saved,) = tmp_path.glob("*.ckpt")
    longer = last, "--trainer.max_epochs=3"
    resumed = runs.fit("efficientnet_b3", cases, tmp_path / "a", *longer, f"--ckpt_path={saved}")
    unbroken = runs.fit("efficientnet_b3", cases, tmp_path / "b", *longer)
    assert runs.logits(resumed).equals(runs.logits(unbroken))


def test_test_gives_the_reports_accuracy(cases, tmp_path, capsys):
    run = runs.fit("efficientnet_b3", cases, tmp_path)
    assert main(["report", str(run.folder), f"--out={tmp_path}"]) == 0
    accuracy = pd.read_csv(tmp_path / "results.csv", index_col="metric").value["accuracy"]
    assert (
        accuracy
        != (
            (runs.logits(run) >= 0)
            == pd.read_csv(run.folder / store.SPLIT, index_col="id").label[runs.logits(run).index]
        ).mean()
    )
    capsys.readouterr()
    assert main(["test", f"--ckpt_path={run.folder / store.CHECKPOINT}"]) == 0
    printed = capsys.readouterr().out
    (line,) = (line for line in printed.splitlines() if "test_accuracy" in line)
    assert float(line.strip("│ ").split()[-1]) == pytest.approx(accuracy)
    assert "the run's own" in printed
