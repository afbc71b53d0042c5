"""What RNNet-MST fits before its last phase."""

from models.components.stopwatch import Stopwatch
from models.plain import PlainNetwork
from models.rnnet_mst.module import RnnetMst, TunedResNet
from models.workload import Work


def further_work(model: RnnetMst | TunedResNet, watch: Stopwatch) -> list[Work]:
    if not isinstance(model, RnnetMst):
        return []
    return [watch.shared_phase(PlainNetwork(*model.resnet, outputs=2), model.tuning, model.resnet)]
