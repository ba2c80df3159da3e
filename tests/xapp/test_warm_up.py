"""What a service compiles before it is ready is all that a live node needs."""

import subprocess
import sys

from support.services import ROOT, environment

# In a process of its own, since other tests compile kernels too.
SCRIPT = """
import gc
from numba.core.dispatcher import Dispatcher
from support.du_model import A, B, DuModel
from support.gnbs import LocalGnb, configured
from support.policies import allocation, tail_sla
from tandem_ric.core.control.warm_up import warm_up, warm_up_ratios
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.interfaces.a1.types import ALLOCATION, TAIL_SLA
from tandem_ric.interfaces.ocudu.indications import indication_of

def compiled():
    kernels = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

gnb = LocalGnb(DuModel(bearers=True), config=configured({}, {}))
warm_up(gnb.ric.make_slicer(), LEARNERS["olas"])
warm_up_ratios()
indication_of(0, [], [], gnb.node)
before = compiled()
gnb.put(TAIL_SLA, tail_sla(minRateKbps=30_000), A)
gnb.put(ALLOCATION, allocation(maxPrbRatio=25), B)
gnb.run(30)
print(len(before) > 20, sorted(name for name, _ in compiled() - before))
"""


def test_a_gnb_with_two_cells_waits_for_no_compiler():
    settings = environment(PYTHONPATH=str(ROOT / "tests"))
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, env=settings)

    assert done.stdout.decode().strip() == "True []", done.stderr.decode()
