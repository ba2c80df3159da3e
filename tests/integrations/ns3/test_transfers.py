from types import SimpleNamespace

import numpy as np

from tandem_ns3.transfers import Transfers

UNPACED = np.array([np.inf])


def tcp(written, delivered):
    return SimpleNamespace(
        tcp_written_bytes=np.array([written]), tcp_delivered_bytes=np.array([delivered])
    )


def test_bytes_under_way_are_not_written_again_and_a_pace_limits_the_rest():
    transfers = Transfers(1)
    assert transfers.allowed_bytes(np.array([80.0]), UNPACED) == 10_000
    assert transfers.received_kbit(tcp(written=6000, delivered=1000)) == 8

    assert transfers.allowed_bytes(np.array([72.0]), UNPACED) == 4000
    assert transfers.allowed_bytes(np.array([72.0]), np.array([8.0])) == 1000


def test_what_is_left_of_a_replaced_transfer_does_not_count_toward_the_next():
    transfers = Transfers(1)
    transfers.allowed_bytes(np.array([80.0]), UNPACED)
    transfers.received_kbit(tcp(written=6000, delivered=1000))

    assert transfers.allowed_bytes(np.array([16.0]), UNPACED) == 2000
    assert transfers.received_kbit(tcp(written=2000, delivered=5500)) == 4  # 5,000 bytes are old
