"""Renew keys in the SDL for as long as a command runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tandem_ric.interfaces.sdl import SdlError

# Chosen. It is far below the lease's lifetime, so a few failed renewals do not lose it.
_PERIOD_S = 0.5


@contextmanager
def renewing(renew: Callable[[], None]) -> Iterator[None]:
    """Call `renew` periodically from a thread, and once more on exit."""
    done = threading.Event()

    def repeat() -> None:
        is_last = False
        while not is_last:
            is_last = done.wait(_PERIOD_S)
            with suppress(SdlError):  # the services report it
                renew()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
