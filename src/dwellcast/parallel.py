"""Independent jobs, run in threads, in turn or, inside `on_cluster`, on a Dask cluster. They cannot tell which."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from dwellcast import progress
from dwellcast.errors import DwellcastError

Job = TypeVar("Job")
Answer = TypeVar("Answer")
_client: ContextVar[Any] = ContextVar("client", default=None)
_limited: ContextVar[bool] = ContextVar("limited", default=False)
_in_a_job: ContextVar[bool] = ContextVar("in a job", default=False)
_CONNECT_SECONDS = 10
_MOST_THREADS = 4


@lru_cache(1)
def _pools(modules: int) -> ThreadpoolController:
    """The search for libraries is slow, and only an import can bring a new one."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work on small matrices, where more threads gain nothing, and cost fivefold on a busy machine."""
    if _limited.get():
        yield
        return
    token = _limited.set(True)
    try:
        with _pools(len(sys.modules)).limit(limits=1, user_api="blas"):
            yield
    finally:
        _limited.reset(token)


def in_threads(work: Callable[[Job], Answer], jobs: Sequence[Job], *, ahead: int | None = None) -> Iterator[Answer]:
    """The answers in order, for array work that releases the GIL. Jobs not yet begun are dropped on an error.

    The cores are shared out once: a job's own jobs run in turn. Where answers are large, `ahead` limits the jobs that
    are begun beyond the one whose answer is in use.
    """
    if _in_a_job.get() or len(jobs) < 2:
        yield from map(work, jobs)
        return

    def begin() -> None:
        _in_a_job.set(True)
        _limited.set(True)

    with one_blas_thread(), ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), initializer=begin) as pool:
        begun: deque[Future[Answer]] = deque()
        try:
            for job in jobs:
                begun.append(pool.submit(work, job))
                if ahead is not None and len(begun) > ahead:
                    yield begun.popleft().result()
            while begun:
                yield begun.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(work: Callable[[], Answer]) -> Iterator[Future[Answer]]:
    """Work that uses one core, done in a thread beside this block."""
    with one_blas_thread(), ThreadPoolExecutor(1) as pool:
        yield pool.submit(copy_context().run, work)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send this block's jobs to the Dask scheduler at `address`, or with None keep them here."""
    if address is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise DwellcastError("--scheduler needs Dask. Install dwellcast with its [dask] extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DwellcastError(f"cannot reach a Dask scheduler at {address}: {error}.") from None
    token = _client.set(client)
    try:
        with client:
            yield
    except KilledWorker:
        raise DwellcastError(
            "one job kept killing its worker. Give the workers more memory, and run it again."
        ) from None
    finally:
        _client.reset(token)


def each_done(
    work: Callable[[Job], Answer], jobs: Sequence[Job], description: str, *, threads: bool = False
) -> Iterator[tuple[int, Answer]]:
    """Each job's place in `jobs` and its answer, as they finish. A job whose worker dies is run again elsewhere."""
    with progress.task(description, len(jobs)) as advance:
        here = in_threads(work, jobs) if threads else map(work, jobs)
        for done in enumerate(here) if _client.get() is None else _remotely(work, jobs):
            yield done
            advance(1)


def _remotely(work: Callable[[Job], Answer], jobs: Sequence[Job]) -> Iterator[tuple[int, Answer]]:
    from distributed import as_completed

    # Data that is scattered dies with its worker. As a task of its own, `work` is sent once and can be made again.
    client = _client.get()
    shared = client.submit(lambda: work, pure=False)
    places = {client.submit(_call, shared, _Opaque(job), pure=False): place for place, job in enumerate(jobs)}
    for future in as_completed(list(places), loop=client.loop):
        yield places.pop(future), future.result()


class _Opaque:
    """Keeps Dask from looking inside a job for tasks of its own."""

    def __init__(self, job: Any) -> None:
        self.job = job


def _call(work: Callable[[Any], Answer], wrapped: _Opaque) -> Answer:
    return work(wrapped.job)
