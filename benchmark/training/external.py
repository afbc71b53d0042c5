"""One external job: a trained run scores another data set, and leaves a run folder."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock

from benchmark.config.threads import thread_count
from benchmark.runs import store
from benchmark.runs.cohort import TRAINING_SITE
from benchmark.runs.external import PROTOCOL, Sites
from benchmark.scoring.runs import read_run
from benchmark.training.devices import use_threads
from benchmark.training.parser import RecipeCLI
from benchmark.training.predictions import predict
from benchmark.training.restore import Restored, data_warnings, origin_warnings, restore
from datamodules import sources
from datamodules.splits import describe
from datamodules.utils import hardware
from datamodules.utils.errors import InputError
from datamodules.utils.files import write_bytes, write_csv


def check(cli: RecipeCLI, source: str) -> None:
    """Raise UnsupportedError if the model, once trained, could not score these data."""
    cli.datamodule.setup()
    saw = cli.model.training_record["saw"] = cli.datamodule.describe_training()
    data = Restored(cli, cli.recipe["data"], saw).other_data(source)
    cli.model.check_external(cli.datamodule, data)


def score(trained: Path, training_source: str, source: str, folder: Path) -> None:
    """The run's own validation rows go in too, as every threshold comes from them."""
    if not store.is_complete(trained):
        raise InputError("The training that it tests has not finished.")
    run, restored = store.Run.open(trained), restore(trained / store.CHECKPOINT)
    use_threads(thread_count(restored.cli.recipe))  # the cores that the sweep has left for it
    training = sources.load(training_source, options=restored.trained_data["options"])
    sites = Sites(training, sources.load(source))
    planned = restored.cli.recipe | {"data": restored.trained_data}
    if sites.key(trained, planned) != folder.name:
        raise InputError(
            "Since this job was planned, its data or code changed. Run the sweep again."
        )
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / store.LOCK):
        if store.is_complete(folder):
            return
        (folder / store.RECORD).unlink(missing_ok=True)
        data = restored.other_data(source)
        is_new = [sample.id not in sites.shared_ids for sample in data.manifest.samples]
        data = data.derive(parts=replace(data.parts, test=data.parts.test[is_new]))
        tested = predict(restored.cli.scoring_trainer(), restored.cli.model, data)
        validation = _validation_rows(run)
        write_csv(folder / store.PREDICTIONS, pd.concat([validation[tested.columns], tested]))
        split = describe(data.manifest, data.parts)
        write_csv(folder / store.SPLIT, pd.concat([split, validation[split.columns[:5]]]))
        for name in (store.CONFIG, store.MEASUREMENTS):
            write_bytes(folder / name, (trained / name).read_bytes())
        notes = [*run.record.notes, *data_warnings(data, restored.saw)]
        record = replace(
            run.record,
            dataset=sites.external.name,
            trained_on=run.record.dataset,
            protocol=PROTOCOL,
            marks=list(sites.external.marks),
            data_version=sites.version,
            hardware=hardware.describe(restored.cli.recipe["trainer"]["accelerator"]),
            notes=notes + origin_warnings(run.record),
        )
        store.mark_complete(folder, record)


def _validation_rows(run: store.Run) -> pd.DataFrame:
    rows = read_run(run, "val").query("part == 'val'")
    renamed = {name: TRAINING_SITE + rows[name] for name in ("id", "patient", "group")}
    return rows.assign(**renamed).astype({"label": "Int64"})
