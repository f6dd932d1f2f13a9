"""Who analyses the files: this process, a pool of processes, or a Dask cluster.

Each file is analysed alone and on one thread, and the records come in order, so all three write the same
results. Batches across files, or more threads, would change the last digits.
"""

import os
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import torch
from threadpoolctl import threadpool_limits

from uaf.errors import InputError, ModelError, UafError
from uaf.predict.batch import Options
from uaf.predict.model import Model, load
from uaf.predict.result import Record, Result
from uaf.predict.species import PLACE_NOTE
from uaf.progress import say

_CONNECT_S = 10
_AHEAD = 8  # files that each worker is given in advance
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Job:
    """One file, with all that another process needs. Paths are absolute."""

    file: str
    options: Options
    source: str  # what `load` takes
    model: str  # the name and revision that this must give
    device: str | None
    exists: bool  # where the survey was started


@contextmanager
def one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


def analyse(model: Model, job: Job) -> Record:
    """Without the chunks, or what the place changed, which a survey does not use."""
    (result,) = model.predict_many([job.file], **vars(job.options))
    result.caveats = [note for note in result.caveats if not note.startswith(PLACE_NOTE)]
    return result.to_dict() | {"chunks": None}


def in_processes(model: Model, jobs: Sequence[Job], count: int) -> Iterator[Record]:
    """This process is one of the workers: it takes a file whenever the others have enough waiting."""
    from loky import ProcessPoolExecutor

    limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    pool = ProcessPoolExecutor(count - 1, initializer=_end_with, initargs=(os.getpid(),), env=limits)
    ordered: deque[Future[Record]] = deque()
    given: list[Future[Record]] = []
    try:
        for place, job in enumerate(jobs):
            given = [future for future in given if not future.done()]
            if len(given) < (count - 1) * min(max((len(jobs) - place) // count, 1), _AHEAD):
                given.append(future := pool.submit(_work, job))
            else:
                future = Future()
                future.set_result(analyse(model, job))
            ordered.append(future)
            while ordered and ordered[0].done():
                yield ordered.popleft().result()
        yield from (future.result() for future in ordered)
    except BrokenProcessPool:
        raise UafError(
            "A worker was killed, perhaps for lack of memory. Run it again to go on, with fewer --workers."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Record]:
    """Dask gives a dead worker's files to the others."""
    from distributed import Client, KilledWorker
    from distributed.comm import get_address_host_port

    try:  # a client that fails to connect retries, and then hangs as it is deleted
        socket.create_connection(get_address_host_port(address), _CONNECT_S).close()
    except (OSError, ValueError, NotImplementedError):
        raise InputError(f"No Dask scheduler answers at {address}.") from None
    with Client(address, set_as_default=False) as client:
        if not client.nthreads():
            say(f"The cluster at {address} has no workers yet: waiting for one.")
        waiting = iter(jobs)
        running: deque[tuple[Job, Future[Record]]] = deque()
        while True:
            room = _AHEAD * max(sum(client.nthreads().values()), 1) - len(running)
            running += [(job, client.submit(_work, job, pure=False)) for job in islice(waiting, max(room, 0))]
            if not running:
                return
            job, future = running.popleft()
            try:
                yield future.result()
            except KilledWorker:
                error = f"Every worker that took {os.path.basename(job.file)} died."
                yield Result("error", job.file, job.model, error=error).to_dict()
            except CancelledError:
                raise UafError(f"The cluster at {address} has stopped. Run it again to go on.") from None


def _work(job: Job) -> Record:
    if job.exists and not os.path.exists(job.file):
        raise InputError(f"A worker cannot see {job.file}: all workers need the files under the same paths.")
    torch.set_num_threads(1)
    with _LOADING:
        model = _model(job.source, job.model, job.device)
    return analyse(model, job)


@lru_cache(maxsize=1)
def _model(source: str, name: str, device: str | None) -> Model:
    model = load(source, device)
    if model.name != name:
        raise ModelError(f"A worker has {model.name} where this machine has {name}.")
    return model


def _end_with(parent: int) -> None:
    """A worker does not outlive a survey that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
