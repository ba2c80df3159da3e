"""PYTHONPATH=tests python -m fuzz e2|e2ap|policies|traces -max_total_time=600"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

# As plain Python, kernels can be traced, and an index out of bounds is an error.
os.environ["NUMBA_DISABLE_JIT"] = "1"
with atheris.instrument_imports(include=["tandem_ric"]):
    import tandem_ric.traces.reader  # noqa: F401
    from fuzz import targets

target = getattr(targets, sys.argv[1])
corpus = Path(tempfile.mkdtemp(prefix="tandem-fuzz-"))
for index, seed in enumerate(targets.SEEDS[target]):
    (corpus / str(index)).write_bytes(seed)
atheris.Setup([sys.argv[0], str(corpus), "-timeout=20", *sys.argv[2:]], target)
atheris.Fuzz()
