"""`lightning fit`, `validate`, `test` and `predict`."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path

from benchmark import recipes
from benchmark.recipes import Config
from benchmark.sweep import store
from benchmark.training.fit import check, fit, fit_steps
from benchmark.training.outputs import predictions, write_csv
from benchmark.training.parser import RecipeCLI
from benchmark.training.trained import reopen, warn
from datamodules.errors import InputError
from models.epochs import DivergedError

OWN_OPTIONS = (
    "Also: --out DIR, where results go (default: results); and for validate, test and predict, "
    "--ckpt_path FILE, a run's model.ckpt, which brings its own settings."
)


def main(arguments: list[str]) -> int:
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", "-c", action="append", default=[])
    parser.add_argument("--ckpt_path", type=Path)
    parser.add_argument("--out", type=Path, default=Path("results"))
    # These two are how a sweep calls a job.
    parser.add_argument("--run_folder", type=Path)
    parser.add_argument("--steps_only", action="store_true")
    command, *rest = arguments
    args, options = parser.parse_known_args(rest)
    configs = [_read(config) for config in args.config]
    asks_for_help = any(
        "help" in option or option in ("-h", "--print_config") for option in options
    )

    if command == "fit" or asks_for_help:
        if not (configs or options):
            raise InputError("Name a recipe, as in: lightning fit --config recipes/bt_ll.yaml")
        if args.ckpt_path and not asks_for_help:
            raise InputError("fit takes no --ckpt_path: the same command resumes by itself.")
        cli = RecipeCLI(configs, options, f"lightning {command}", OWN_OPTIONS)
        try:
            check(cli)
            if args.steps_only:
                fit_steps(cli)
            else:
                fit(cli, args.out, args.run_folder)
        except DivergedError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 1
        return 0

    if not args.ckpt_path:
        raise InputError(f"{command} needs --ckpt_path: the {store.CHECKPOINT} in a run's folder.")
    cli, warnings = reopen(
        args.ckpt_path, configs, options, new_data_is_all_test=command == "predict"
    )
    warn(warnings)
    if command == "predict":
        _predict(cli, args.out)
    else:
        getattr(cli.trainer, command)(cli.model, datamodule=cli.datamodule)
    return 0


def check_config(config: Config) -> None:
    check(RecipeCLI([config]))


def _read(given: str) -> Config:
    if given.startswith("{"):
        return json.loads(given)
    path = recipes.find(given)
    config = recipes.read(path)
    is_recipe = recipes.get(config, "model.class_path")
    return {"recipe": path.stem, **config} if is_recipe else config


def _predict(cli: RecipeCLI, out: Path) -> None:
    table = predictions(cli, ["test"])
    if cli.trainer.is_global_zero:
        folder = out / "predictions" / cli.datamodule.manifest.name / cli.recipe["recipe"]
        write_csv(table, folder / store.PREDICTIONS)
        print(f"Wrote {len(table)} predictions to {folder / store.PREDICTIONS}")
