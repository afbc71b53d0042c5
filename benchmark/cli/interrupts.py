"""Ctrl-C as one KeyboardInterrupt, whatever a library makes of it."""

import os
import signal
import threading
from types import FrameType
from typing import Any

STOPPED = "Stopped. Run the same command to resume."
STDERR = 2


class Interrupts:
    """Lightning turns Ctrl-C into exit status 1, and compiled modules into errors of their own."""

    def __enter__(self) -> None:
        self.was_pressed = False
        self.earlier: Any = signal.getsignal(signal.SIGINT)
        is_main = threading.current_thread() is threading.main_thread()
        self.is_active = is_main and self.earlier is signal.default_int_handler
        if self.is_active:
            signal.signal(signal.SIGINT, self._interrupt)

    def __exit__(self, *exception: object) -> None:
        if self.is_active:
            signal.signal(signal.SIGINT, self.earlier)
        if self.was_pressed:
            raise KeyboardInterrupt

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self.was_pressed = True
        while frame:
            # An import that is cut short may swallow the exception, print it, or crash.
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                os.write(STDERR, f"{STOPPED}\n".encode())
                os._exit(128 + number)
            frame = frame.f_back
        raise KeyboardInterrupt
