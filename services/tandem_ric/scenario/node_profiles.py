"""Node profiles, by the names that `--node-profile` takes: which cell model a scenario runs on."""

from tandem_ric.core.radio.cell import CellModel
from tandem_ric.core.radio.ocudu import OcuduCellModel

FULL = "full"
NODE_PROFILES: dict[str, type[CellModel]] = {FULL: CellModel, "ocudu": OcuduCellModel}
