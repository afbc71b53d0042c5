"""What CDLR fits beside its network, in seconds measured on one core of an AMD EPYC."""

from dataclasses import asdict

from datamodules.utils.keys import content_key
from models.cdlr.extraction import ICC_SAMPLES
from models.cdlr.module import Cdlr
from models.components.stopwatch import Stopwatch
from models.workload import Work

PER_FILTERED_LESION = 0.012
# Selecting features, fitting the SVM and drawing the figures.
PER_FIT, PER_CASE = 3.0, 0.005


def further_work(model: Cdlr, watch: Stopwatch) -> list[Work]:
    cases = watch.sizes.train + watch.sizes.val + watch.sizes.test
    work = [Work(PER_FIT + PER_CASE * cases, kind="overhead")]
    if model.uses_gradients:
        per_image = watch.step(model.network, watch.data.batch_size).forward
        work.append(Work(2 * cases * per_image, kind="overhead"))  # in fp32
    if settings := model.radiomics:
        seconds = (cases + ICC_SAMPLES) * settings.images * PER_FILTERED_LESION
        work.append(Work(seconds, key=content_key(asdict(settings)), kind="whole data set"))
    return work
