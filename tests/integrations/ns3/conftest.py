import pytest

from support.needs import unavailable
from tandem_ns3.build import program, why_unavailable


@pytest.fixture(scope="session")
def ns3():
    """The C++ program, built if need be."""
    if why := why_unavailable():
        unavailable(why)
    return program()
