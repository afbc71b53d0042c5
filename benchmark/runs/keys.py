"""A run's key: everything that can change its predictions, and nothing that cannot."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmark.config import recipes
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
    return content_key(code_key(module), file and source_key(Path(file)))


def variant_key(config: Config, manifest: Manifest) -> str:
    """Shared by the folds and seeds of one row."""
    code = model_code_key(config), source_key(*JOB_CODE), library_versions()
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
    data = manifest.fingerprint(), dict(manifest.options)
    return content_key(settings, data, precision(config), code, start and file_key(Path(start)))


def split_key(manifest: Manifest, parts: Parts) -> str:
    return content_key(describe(manifest, parts).to_csv())


def run_folder(out: Path, config: Config, manifest: Manifest, split: str) -> Path:
    """`split` is the `split_key` of the config's fold."""
    key = content_key(variant_key(config, manifest), split, config.get("seed_everything"))
    return out / "runs" / manifest.name / config["recipe"] / key
