"""Settings of the wrong type or without effect stop a sweep before it trains, and a dry run too."""

import pytest

import nodulebench
from benchmark.cli import main
from benchmark.config.validation import TYPES
from benchmark.training.parser import RecipeCLI
from tests import tiny as runs

pytestmark = pytest.mark.usefixtures("tiny")


def bench(data, out, *options):
    sweep = ["bench", "--recipes=efficientnet_b3", f"--data={data}", f"--budget={runs.BUDGET}"]
    return main([*sweep, f"--out={out}", *options])


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set data.split.fold=3 --protocol cv5", "runs every fold"),
        ('--set data.split={"fold":1} --protocol cv5', "runs every fold"),
        ("--set data.split.test=0.3 --protocol cv5", "no effect under cv5"),
        ("--set data.source=lidc_sim", "--data"),
        ("--set trainer.fast_dev_run=true", "saves no run"),
        ("--set recipe=../x", "named after"),
        ("--set data.split.official=flase", "valid boolean"),
        ("--set data.split.folds=2.5", "valid integer"),
        ("--set seed_everything=true", "valid integer"),
        ("--set data.options=5", "valid dictionary"),
        ("--set model.dropuot=0.1", "dropuot"),
        ("--set model.phase.epoch=3", "epoch"),
        ("--set trainer.max_epoch=3", "max_epoch"),
        ("--set data.batch_size=many", "batch_size"),
        ("--partition main", "--partition has no effect without --launcher slurm"),
        ("--gpus 1", "--gpus has no effect"),
        ("--sbatch account=lab", "--sbatch has no effect"),
        ("--launcher slurm --gpus 2", "trainer.devices=2"),
        ("--launcher slurm --gpus -1", "0 or more"),
        ("--launcher slurm --sbatch array=1-3", "--array"),
        ("--launcher slurm --sbatch comment=a\ntouch", "one line"),
        ("--launcher slurm --partition a\ntouch", "one line"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(
    cases, tmp_path, capsys, monkeypatch, options, message, dry_run
):
    monkeypatch.setattr("benchmark.sweep.launchers.slurm.require_slurm", lambda submitting: None)
    assert bench(cases, tmp_path / "out", *options.split(" "), *dry_run) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "key",
    [
        *TYPES,
        *("model.class_path", "model.phase", "model.phase.epochs", "model.backbone", "control"),
        *("data.augment", "data.crop", "budget.epochs", "budget.radiomics_filters", "optimizer"),
        *("trainer.devices", "trainer.precision", "trainer.callbacks", "trainer.max_epochs"),
    ],
)
def test_no_value_of_a_wrong_type_gives_a_traceback(cases, tmp_path, key):
    for value in ("-2.5", "[[2.5]]", "{odd: [1]}"):
        assert bench(cases, tmp_path, f"--set={key}={value}", "--dry-run") == 2, value


def test_a_recipe_cannot_name_a_folder_outside_the_output(cases, tmp_path, capsys):
    (path := tmp_path / "mine.yaml").write_text(
        "recipe: ../../../../x\nmodel: {class_path: models.controls.LesionSize}"
    )
    assert main(["bench", f"--recipes={path}", f"--data={cases}", f"--out={tmp_path}/a/b"]) == 2
    assert main(["fit", f"--config={path}", f"--data.source={cases}", f"--out={tmp_path}/a/b"]) == 2
    assert capsys.readouterr().err.count("without slashes") == 2
    assert list(tmp_path.iterdir()) == [path]


def test_the_api_refuses_unknown_slurm_settings(cases):
    with pytest.raises(nodulebench.InputError, match="no setting 'account'"):
        nodulebench.bench("lesion_size", cases, slurm={"account": "lab"}, dry_run=True)


@pytest.mark.parametrize("options", ["--model.phase.patience=null", "--model.phase.patience null"])
def test_null_unsets_one_field_of_a_phase(options):
    phase = {"patience": 3, "epochs": 7}
    model = {
        "class_path": "models.plain.Plain",
        "init_args": {"backbone": "test_resnet", "phase": phase},
    }
    built = RecipeCLI([{"model": model}], options.split()).model.phase
    assert (built.patience, built.epochs) == (None, 7)
