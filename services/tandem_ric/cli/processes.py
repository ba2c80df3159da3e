"""Child processes that never outlive their parent."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

_STOP_S = 5.0


class Child:
    def __init__(
        self,
        name: str,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        fds: Sequence[int] = (),
    ) -> None:
        self.name = name
        # -P keeps a file in the current folder from standing in for a library. Its own session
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
        self._echo = threading.Thread(target=self._pass_on_output, daemon=True)
        self._echo.start()

    def _pass_on_output(self) -> None:
        """Through our own standard error, lines land above the live status instead of in it."""
        for line in self._process.stdout or ():
            with suppress(OSError):  # keep reading, or the child would block
                sys.stderr.write(line.decode(errors="replace"))

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def permit(self) -> None:
        """Let the child take its next step."""
        assert self._process.stdin
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), b"\n")

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._echo.join(_STOP_S)
