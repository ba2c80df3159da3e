"""Child processes that stop when their parent does."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

# From SIGTERM to SIGKILL. Chosen: above a service's 2 s for open requests plus one SDL timeout.
_STOP_TIMEOUT_S = 5.0


class ChildProcess:
    """One service, run as `tandem NAME --supervised`. It stops when its standard input closes."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        fds: Sequence[int] = (),
    ) -> None:
        self.name = name
        # -P keeps a file in the current folder from shadowing a library. Its own session
        # keeps Ctrl-C from the child, so that the parent can stop the services in order.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tandem_ric", name, "--supervised", *arguments],
            env={**os.environ, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=fds,
            start_new_session=True,
        )
        self._output_thread = threading.Thread(target=self._forward_output, daemon=True)
        self._output_thread.start()

    def _forward_output(self) -> None:
        """Copy the child's output to our standard error, where it prints above the live status."""
        for line in self._process.stdout or ():
            with suppress(OSError):  # keep reading, or the child would block
                sys.stderr.write(line.decode(errors="replace"))

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def proceed(self) -> None:
        """Let the child take its next start-up step; see `emulator.supervision`."""
        assert self._process.stdin
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), b"\n")

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._output_thread.join(_STOP_TIMEOUT_S)
