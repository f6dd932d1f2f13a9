"""Who may work now. Long recordings have a lane of their own, so that short ones never wait for them."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from uaf.errors import UafError

Answer = TypeVar("Answer")
BUSY = "A lot of people are listening just now. Please try again in a minute."


class Lane:
    """Its few threads do all the work, for torch and the allocator keep caches in every thread they meet."""

    def __init__(self, working: int, waiting: int) -> None:
        self._places, self._workers = threading.Semaphore(working + waiting), ThreadPoolExecutor(working)

    def run(self, work: Callable[[], Answer]) -> Answer:
        if not self._places.acquire(blocking=False):
            raise UafError(BUSY)
        try:  # with the request's context, from which ZeroGPU reads the visitor's quota
            return self._workers.submit(contextvars.copy_context().run, work).result()
        finally:
            self._places.release()
