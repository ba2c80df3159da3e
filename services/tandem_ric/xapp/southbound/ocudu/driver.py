"""The `SouthboundDriver` for one OCUDU gNB, over either protocol."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from tandem_ric.core.messages import RefusalError
from tandem_ric.interfaces.ocudu.indications import indication_of
from tandem_ric.interfaces.ocudu.settings import GnbSettings
from tandem_ric.xapp.southbound import metrics
from tandem_ric.xapp.southbound.attach import first_to_end
from tandem_ric.xapp.southbound.driver import Attach
from tandem_ric.xapp.southbound.ocudu.connection import GnbConnection
from tandem_ric.xapp.southbound.ocudu.link import GnbLink
from tandem_ric.xapp.southbound.ocudu.ue_sources import follow_ue_sources
from tandem_ric.xapp.southbound.ocudu.websocket import dial_gnb
from tandem_ric.xapp.state.ue_slices import UeSlices

log = logging.getLogger(__name__)

# After a refusal, which a new connection is likely to repeat. Chosen to keep the log readable.
_REFUSED_PAUSE_S = 2.0


class OcuduDriver:
    """Dials the gNB's WebSocket, or listens for its E2 agent."""

    def __init__(
        self, gnb: GnbSettings, ue_slices: UeSlices, is_served_elsewhere: Callable[[], bool]
    ) -> None:
        """Of several replicas, one dials while the others stand by. Over E2 the gNB chooses."""
        self._gnb, self._ue_slices = gnb, ue_slices
        indication_of(0, [], [], gnb.node)  # compiles its kernel before the first report
        if gnb.protocol == "ws":
            self._connect = partial(
                dial_gnb, gnb.url, gnb.config, may_dial=lambda: not is_served_elsewhere()
            )
        else:
            from tandem_ric.xapp.southbound.ocudu import e2  # which needs the `e2ap` extra

            self._connect = partial(e2.accept_gnb, e2.listen_sctp(gnb.host, gnb.port), gnb.config)

    async def serve(self, attach: Attach) -> None:
        gnb = self._gnb
        if not gnb.config.slice_ids:
            log.warning("--gnb-config has no `slicing` list, so there is no slice to control")
        await first_to_end(
            self._connect(partial(self._serve_connection, attach)),
            follow_ue_sources(self._ue_slices, gnb.f1ap_log, gnb.ue_file),
        )

    async def _serve_connection(self, attach: Attach, connection: GnbConnection) -> None:
        link, name = GnbLink(connection, self._gnb.node, self._ue_slices), self._gnb.node.node_id
        try:
            # If another replica takes over, the ratios are its to set.
            log.warning("node %s: %s", name, await attach(link))
        except ConnectionError as error:
            log.warning("node %s is lost, and keeps its ratios until it is back: %s", name, error)
        except RefusalError as refusal:
            metrics.note_fault(f"node {name}", refusal)
            await asyncio.sleep(_REFUSED_PAUSE_S)
        except BaseException:
            await link.restore()
            raise
        finally:
            self._ue_slices.on_disconnect()
