"""A run's key: everything that can change its predictions, and nothing that cannot."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmark.config import needs, recipes
from benchmark.config.budget import budget_of, effective
from benchmark.config.effects import canonical
from benchmark.config.recipes import Config
from datamodules.manifest import Manifest
from datamodules.splits import Parts, describe
from datamodules.utils import hardware
from datamodules.utils.errors import InputError
from datamodules.utils.keys import code_key, content_key, file_key, module_file, source_key

# The code between a config and a Trainer.
JOB_CODE = [Path(__file__).parents[1] / "training" / name for name in ("parser.py", "fit.py")]
# Another version of one of these can give other predictions.
LIBRARIES = ("torch", "pytorch-lightning", "timm", "albumentations", "numpy", "scikit-learn")

# The key of each thing that a run's key is made of, by the words that messages use for it.
Ingredients = dict[str, str]
DATA, SETTINGS, LIBRARY_VERSIONS = "the data", "the settings", "the libraries' versions"
SPLIT, SEED = "the split", "the seed"


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def precision(config: Config) -> str:
    accelerator = recipes.get(config, "trainer.accelerator", "auto")
    given = str(recipes.get(config, "trainer.precision") or hardware.best_precision(accelerator))
    return {"32": "32-true", "64": "64-true", "16": "16-mixed", "bf16": "bf16-mixed"}.get(
        given, given
    )


def model_code_key(config: Config) -> str:
    return content_key(*_model_code(config))


def _model_code(config: Config) -> tuple[str, str | None]:
    """The keys of the model's modules and of the user's own network file."""
    class_path, file = recipes.get(config, "model.class_path"), recipes.get(config, "model.file")
    if not isinstance(class_path, str):
        raise InputError(f"The recipe {config.get('recipe')} has no model.class_path.")
    if not module_file(module := class_path.rpartition(".")[0]):
        raise InputError(
            f"model.class_path names {module!r}, which is not installed. "
            "For a network in a file of your own, use models.own.OwnNetwork."
        )
    if file and not Path(file).is_file():
        raise InputError(f"model.file: {file} does not exist. It is relative to the recipe.")
    return code_key(module), file and source_key(Path(file))


def ingredients(config: Config, manifest: Manifest, split: str) -> Ingredients:
    """`split` is the `split_key` of the config's fold."""
    modules, own_file = _model_code(config)
    settings = canonical(effective(config))
    if settings.get("data.crop") == manifest.crop:
        del settings["data.crop"]
    cap = settings.get("data.max_train_samples")
    if isinstance(cap, float) and cap >= len(manifest.samples):
        del settings["data.max_train_samples"]
    if not settings["model.class_path"].startswith("models."):
        # Its defaults may be unreadable, and so may what the budget does to them.
        settings["budget"] = asdict(budget_of(config)) | {"name": None}
    start = config.get("ckpt_path")
    if start and not Path(start).is_file():
        raise InputError(f"ckpt_path: {start} does not exist.")
    parts = {
        DATA: (needs.data_version(config, manifest), dict(manifest.options)),
        SETTINGS: settings,
        "the network's file": own_file,
        "the code": (modules, source_key(*JOB_CODE)),
        LIBRARY_VERSIONS: library_versions(),
        "the precision": precision(config),
        "the starting weights": start and file_key(Path(start)),
        SPLIT: split,
        SEED: config.get("seed_everything"),
    }
    return {name: content_key(part) for name, part in parts.items()}


def variant_key(made_of: Ingredients) -> str:
    """Shared by the folds and seeds of one row."""
    return content_key({name: key for name, key in made_of.items() if name not in (SPLIT, SEED)})


def changed(now: Ingredients, then: Ingredients) -> list[str]:
    """In words. Other data bring another split with them."""
    names = [name for name in now if now[name] != then.get(name)]
    return [name for name in names if not (name == SPLIT and DATA in names)]


def split_key(manifest: Manifest, parts: Parts) -> str:
    return content_key(describe(manifest, parts).to_csv())


def folder_of(out: Path, config: Config, manifest: Manifest, made_of: Ingredients) -> Path:
    return out / "runs" / manifest.name / config["recipe"] / content_key(made_of)


def run_folder(out: Path, config: Config, manifest: Manifest, split: str) -> Path:
    return folder_of(out, config, manifest, ingredients(config, manifest, split))
