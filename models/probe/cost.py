"""What a probe computes, once for all its folds."""

from datamodules.utils.keys import content_key
from models.components.stopwatch import Stopwatch
from models.probe.module import Probe
from models.workload import Work


def further_work(model: Probe, watch: Stopwatch) -> list[Work]:
    cases = watch.sizes.train + watch.sizes.val + watch.sizes.test
    per_image = watch.step(model.network.requires_grad_(False), 1).forward
    key = content_key(model.network.backbone.name, repr(watch.data.view))
    return [Work(cases * per_image, key=key, kind="whole data set")]
