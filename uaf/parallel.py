"""Use several cores on one input. Our networks are too small for torch to share each operation well."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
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


def in_batches(work: Callable[[list[Item]], Done], items: Iterator[Item], size: int) -> Iterator[Done]:
    """`in_parallel` on lists of up to `size`. The rest at the end is halved, so that two workers share it."""
    few, ahead = size * 2 // 3 + 1, size + size // 2
    head = list(islice(items, few))

    def batches() -> Iterator[list[Item]]:
        held = [*head, *islice(items, ahead - few)]
        while len(held) == ahead:
            yield held[:size]
            held = [*held[size:], *islice(items, size)]
        half = len(held) // 2 if len(held) >= few else 0
        yield from filter(None, (held[:half], held[half:]))

    yield from in_parallel(work, batches(), lambda _: len(head) < few)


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


@contextmanager
def one_thread() -> Iterator[None]:
    """For small steps beside the workers. After a shared step, torch's idle threads spin on their cores."""
    with _openmp().limit(limits=1):
        yield


def _workers(count: int, threads: int) -> ThreadPoolExecutor:
    """New ones each time, as threads do not survive a fork."""

    def limit() -> None:
        torch.get_num_threads()  # torch sets a thread up on first use, which would undo the limit
        _openmp().limit(limits=threads)  # for this thread alone, unlike torch.set_num_threads

    return ThreadPoolExecutor(count, initializer=limit)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
