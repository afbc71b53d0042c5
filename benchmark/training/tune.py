"""An Optuna search over a recipe's settings. Its trials get data without a test part."""

from pathlib import Path
from typing import Any

import optuna
import yaml
from filelock import FileLock
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState
from pytorch_lightning import Callback, LightningModule, Trainer

from benchmark.config import needs, recipes
from benchmark.config.compose import compose, split_of
from benchmark.config.recipes import Config
from benchmark.runs import keys
from benchmark.training.fit import build_trainer, check, train
from benchmark.training.parser import RecipeCLI
from datamodules import sources
from datamodules.splits import assign
from datamodules.utils.errors import DivergedError, InputError
from datamodules.utils.files import write_text
from datamodules.utils.keys import content_key
from models.training.callbacks import SaveProgress
from models.training.loggers import quiet_lightning

SEARCHES = recipes.SHIPPED / "searches"
# These would change which cases are held out, or the budget that makes trials comparable.
NOT_SEARCHABLE = ("data.split", "data.source", "data.options", "data.new_cases", "budget")
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


class _Pruning(Callback):
    def __init__(self, trial: optuna.Trial) -> None:
        self.trial = trial

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if (auroc := trainer.callback_metrics.get("val_auroc")) is not None:
            self.trial.report(float(auroc), trainer.current_epoch)
            if self.trial.should_prune():
                raise optuna.TrialPruned


def tune(search: str, data: str, budget: str, trials: int, out: Path) -> Path:
    recipe, space = _read_search(recipes.find(search, SEARCHES))
    config = compose(recipe, data, budget, "holdout")
    manifest = sources.load(config["data"]["source"], options=config["data"].get("options"))
    needs.require({"needs": []} | config, manifest)
    split = keys.split_key(manifest, assign(manifest, split_of(config)))
    key = content_key(keys.run_folder(out, config, manifest, split).name, repr(space))
    folder = out / "tuning" / manifest.name / recipe.stem / key
    folder.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with FileLock(folder / ".lock"), quiet_lightning():
        study = optuna.create_study(
            study_name=key,
            storage=JournalStorage(JournalFileBackend(str(folder / "trials.log"))),
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
            load_if_exists=True,
        )
        while (number := len(study.get_trials(states=FINISHED))) < trials:
            # Seeded by its number, so that an interrupted trial is drawn again and resumes.
            study.sampler = optuna.samplers.TPESampler(seed=number, n_startup_trials=5)
            trial = study.ask(space)
            outcome = _run_trial(study, trial, config, folder)
            print(f"Trial {number + 1}/{trials}: {outcome}, with {trial.params}", flush=True)
    if not study.get_trials(states=[TrialState.COMPLETE]):
        raise InputError(f"No trial of {search} finished. Narrow its space.")

    path = folder / f"{recipe.stem}_tuned.yaml"
    header = (
        f"# {recipe.stem}, tuned on the holdout protocol's validation part of {manifest.name} "
        f"at the {config['budget']['name']} budget.\n"
        f"# The best of {number} trials had a validation AUROC of {study.best_value:.3f}.\n"
        "# Other protocols test on those validation cases, so only holdout judges it fairly.\n"
    )
    tuned = recipes.override(recipes.read(recipe), study.best_params)
    tuned.pop("recipe", None)
    write_text(path, header + yaml.safe_dump(tuned, sort_keys=False))
    return path


def _run_trial(study: optuna.Study, trial: optuna.Trial, config: Config, folder: Path) -> str:
    cli = RecipeCLI([recipes.override(config, trial.params)])
    check(cli)
    cli.datamodule = cli.datamodule.without_test()
    unfinished = folder / f"{content_key(trial.params)}.ckpt"
    trainer = build_trainer(cli, folder, _Pruning(trial), SaveProgress(unfinished))
    try:
        train(cli, trainer, unfinished)
        (metrics,) = trainer.validate(cli.model, datamodule=cli.datamodule, verbose=False)
        study.tell(trial, auroc := metrics["val_auroc"])
        outcome = f"validation AUROC {auroc:.3f}"
    except optuna.TrialPruned:
        study.tell(trial, state=TrialState.PRUNED)
        outcome = "pruned"
    except DivergedError:
        study.tell(trial, state=TrialState.FAIL)
        outcome = "diverged"
    unfinished.unlink(missing_ok=True)
    return outcome


def _read_search(path: Path) -> tuple[Path, dict[str, BaseDistribution]]:
    search = recipes.read(path)
    if set(search) != {"recipe", "space"} or not isinstance(search["space"], dict):
        raise InputError(
            f"{path} needs a `recipe` and a `space`, as {SEARCHES}/se_hybrid.yaml has."
        )
    beside = path.parent / str(search["recipe"])
    recipe = beside if beside.is_file() else recipes.find(str(search["recipe"]))
    return recipe, {
        key: _distribution(path, key, values) for key, values in search["space"].items()
    }


def _distribution(path: Path, key: str, values: Any) -> BaseDistribution:
    if key.startswith(NOT_SEARCHABLE) or key == "data":
        raise InputError(f"{path}: {key} cannot be searched, since all trials must share it.")
    try:
        if isinstance(values, list):
            return CategoricalDistribution(values)
        bounds, log = (values["low"], values["high"]), values.get("log", False)
        if all(isinstance(bound, int) for bound in bounds):
            return IntDistribution(*bounds, log=log)
        return FloatDistribution(float(bounds[0]), float(bounds[1]), log=log)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: give {key} a list of choices, or a range such as {{low: 0.1, high: 0.5}}."
        ) from error
