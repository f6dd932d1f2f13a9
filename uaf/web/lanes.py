"""Who may work now. Long recordings have a lane of their own, so that short ones never wait for them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from uaf.errors import UafError

BUSY = "A lot of people are listening just now. Please try again in a minute."


class Lane:
    def __init__(self, working: int, waiting: int) -> None:
        self.capacity = working + waiting
        self._places, self._turns = threading.Semaphore(self.capacity), threading.Semaphore(working)

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise UafError(BUSY)
        try:
            with self._turns:
                yield
        finally:
            self._places.release()
