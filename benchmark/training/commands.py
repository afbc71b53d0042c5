"""`lightning fit`, `validate`, `test` and `predict`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from scipy.special import expit

from benchmark.config import recipes
from benchmark.config.recipes import Config
from benchmark.runs import keys, store
from benchmark.scoring.runs import run_threshold
from benchmark.training import external
from benchmark.training.fit import build_trainer, check, fit
from benchmark.training.parser import RecipeCLI
from benchmark.training.predictions import predict
from benchmark.training.restore import data_warnings, restore, shared_cases, stored_config, warn
from datamodules.splits import assign
from datamodules.utils.errors import InputError
from datamodules.utils.files import write_csv
from datamodules.utils.overwriting import refuse_overwriting
from models.training.loggers import quiet_lightning

EPILOG = "Also: --out DIR, where results go (default: results)."


def main(arguments: list[str]) -> int:
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", "-c", action="append", default=[])
    parser.add_argument("--ckpt_path", type=Path)
    parser.add_argument("--out", type=Path, default=Path("results"))
    # These are how a sweep calls a job.
    parser.add_argument("--sites", nargs=2)
    parser.add_argument("--run_folder", type=Path)
    parser.add_argument("--planned", type=json.loads, default={})
    parser.add_argument("--stages_only", action="store_true")
    command, *rest = arguments
    args, options = parser.parse_known_args(rest)
    configs = [_read(config) for config in args.config]
    asks_for_help = any(
        option.startswith("--print_config")
        or option == "-h"
        or option.partition("=")[0].endswith("help")
        for option in options
        if option.startswith("-")
    )
    with quiet_lightning():
        if command == "fit" or asks_for_help:
            _fit(command, args, configs, options)
        elif args.sites:
            external.score(args.ckpt_path.parent, args.sites[0], args.sites[1], args.run_folder)
        elif args.ckpt_path:
            _use_checkpoint(command, args, configs, options)
        else:
            raise InputError(f"{command} needs --ckpt_path, such as a run's {store.CHECKPOINT}.")
    return 0


def _read(given: str) -> Config:
    if given.startswith("{"):
        return json.loads(given)
    path = recipes.find(given)
    config = recipes.read(path)
    is_recipe = recipes.get(config, "model.class_path")
    return {"recipe": path.stem, **config} if is_recipe else config


def _fit(command: str, args: Namespace, configs: list[Config], options: list[str]) -> None:
    if args.ckpt_path:
        if not any("model" in config for config in configs):
            configs = [stored_config(args.ckpt_path) | {"trainer": {}}, *configs]
        options = [*options, f"--ckpt_path={args.ckpt_path.resolve()}"]
    if not (configs or options):
        raise InputError("Name a recipe, as in: lightning fit --config recipes/bt_ll.yaml")
    cli = RecipeCLI(configs, options, prog=f"lightning {command}", epilog=EPILOG)
    check(cli)
    data, folder = cli.datamodule, args.run_folder
    split = keys.split_key(data.manifest, assign(data.manifest, data.split))
    made_of = keys.ingredients(configs[0] if args.planned else cli.recipe, data.manifest, split)
    today = keys.folder_of(args.out, cli.recipe, data.manifest, made_of)
    if folder and folder.name != today.name:
        changed = keys.changed(made_of, args.planned) if args.planned else ["its inputs"]
        raise InputError(
            f"Since this job was planned, {' and '.join(changed)} changed. Run the sweep again."
        )
    if args.stages_only:
        cli.model.run_stages(build_trainer(cli, folder), data)
    else:
        fit(cli, folder or today, made_of)


def _use_checkpoint(
    command: str, args: Namespace, configs: list[Config], options: list[str]
) -> None:
    restored = restore(args.ckpt_path, configs, options)
    cli, data = restored.cli, restored.data(new_source_is_all_test=command == "predict")
    warn([*shared_cases(data, restored.saw), *data_warnings(data, restored.saw)])
    trainer = cli.build_trainer()
    if command == "predict":
        if trainer.world_size > 1:
            raise InputError("predict runs on one device. Leave out trainer.devices.")
        folder = args.out / "predictions" / data.manifest.name / cli.recipe["recipe"]
        refuse_overwriting(folder, {store.PREDICTIONS: "id,patient,part,label,logit\n"})
        table = predict(trainer, cli.model, data)
        write_csv(folder / store.PREDICTIONS, table)
        print(f"Wrote {len(table)} predictions to {folder / store.PREDICTIONS}")
        return
    rule = "since this checkpoint is not in a finished run's folder"
    if args.ckpt_path.name == store.CHECKPOINT and store.is_run(args.ckpt_path.parent):
        cli.model.logit_threshold = run_threshold(store.Run.open(args.ckpt_path.parent))
        rule = "the run's own from its validation part, as in `report`"
    getattr(trainer, command)(cli.model, datamodule=data)
    if trainer.is_global_zero:
        print(f"Accuracy is at a threshold of {expit(cli.model.logit_threshold):.3g}, {rule}.")
