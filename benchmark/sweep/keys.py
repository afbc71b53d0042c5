"""A run's key: everything that can change its files, and nothing that cannot."""

from pathlib import Path

from benchmark import recipes
from benchmark.recipes import Config
from datamodules.errors import InputError
from datamodules.manifest import Manifest
from datamodules.splits import Parts, describe
from datamodules.storage import content_key, source_key
from models import hardware
from models.source import training_source_key

TRAINING = Path(__file__).parent.parent / "training"
WITHOUT_EFFECT = {
    "recipe",
    "data.source",
    "data.workers",
    "model.file",
    "trainer.precision",  # the key has the one in force instead
    "trainer.enable_progress_bar",
    "trainer.default_root_dir",
}
WITHIN_A_ROW = {"seed_everything", "data.split.fold"}


def precision(config: Config) -> str:
    accelerator = recipes.get(config, "trainer.accelerator", "auto")
    return str(recipes.get(config, "trainer.precision") or hardware.best_precision(accelerator))


def model_source_key(config: Config) -> str:
    class_path, file = recipes.get(config, "model.class_path"), recipes.get(config, "model.file")
    if not isinstance(class_path, str):
        raise InputError(f"The recipe {config.get('recipe')} has no model.class_path.")
    if file and not Path(file).is_file():
        raise InputError(f"model.file: {file} does not exist. It is relative to the recipe.")
    own = source_key(Path(file)) if file else None
    return content_key(training_source_key(class_path.rpartition(".")[0]), own)


def variant_key(config: Config, manifest: Manifest) -> str:
    """Shared by the folds and seeds of one row."""
    ignored = WITHOUT_EFFECT | WITHIN_A_ROW
    settings = {key: repr(value) for key, value in recipes.flatten(config) if key not in ignored}
    data = manifest.fingerprint(), dict(manifest.options)
    source = model_source_key(config), source_key(TRAINING)
    return content_key(settings, data, precision(config), source)


def split_key(manifest: Manifest, parts: Parts) -> str:
    return content_key(describe(manifest, parts).to_csv())


def run_folder(out: Path, config: Config, manifest: Manifest, split: str) -> Path:
    """`split` is the `split_key` of the config's fold."""
    key = content_key(variant_key(config, manifest), split, config.get("seed_everything"))
    return out / "runs" / manifest.name / config["recipe"] / key
