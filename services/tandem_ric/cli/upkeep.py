"""Keeping keys in the SDL for as long as a command runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tandem_ric.interfaces.sdl import SdlError

_EVERY_S = 0.5


@contextmanager
def kept_up(renew: Callable[[], None]) -> Iterator[None]:
    """Call `renew` from a thread, again and again, and a last time on leaving."""
    done = threading.Event()

    def repeat() -> None:
        is_last = False
        while not is_last:
            is_last = done.wait(_EVERY_S)
            with suppress(SdlError):  # the services report it
                renew()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
