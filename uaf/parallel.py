"""Use several cores on one input. Our networks are too small for torch to share each operation well."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Done = TypeVar("Done")
_MOST_WORKERS = 4  # beyond that they wait for the interpreter's lock


def in_parallel(
    work: Callable[[Item], Done], items: Iterable[Item], is_last: Callable[[Item], bool] = lambda item: False
) -> Iterator[Done]:
    """`map`, but a few items ahead, on workers among which torch's threads are divided.

    If the first item `is_last`, it is done here, with all the threads.
    """
    threads = torch.get_num_threads()
    return _mapped(work, iter(items), is_last, threads) if threads > 1 else map(work, items)


def _mapped(
    work: Callable[[Item], Done], items: Iterator[Item], is_last: Callable[[Item], bool], threads: int
) -> Iterator[Done]:
    for first in items:
        if is_last(first):
            yield work(first)
            return
        count = min(threads, _MOST_WORKERS)
        pool, pending = _workers(count, threads // count), deque[Future[Done]]()
        try:
            for item in chain([first], items):
                pending.append(pool.submit(work, item))
                while pending and (len(pending) > count or pending[0].done()):
                    yield pending.popleft().result()
            yield from (each.result() for each in pending)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _workers(count: int, threads: int) -> ThreadPoolExecutor:
    """New ones each time, as threads do not survive a fork."""

    def limit() -> None:
        torch.get_num_threads()  # torch sets a thread up on first use, which would undo the limit
        _openmp().limit(limits=threads)  # for this thread alone, unlike torch.set_num_threads

    return ThreadPoolExecutor(count, initializer=limit)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
