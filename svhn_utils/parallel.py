"""Working through many pictures on all cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from functools import partial
from itertools import batched
from operator import length_hint
from typing import Any

FORK_FROM = 200  # items; fewer are done before processes would pay
_adopted: list[Callable[[Any], Any]] = []  # a forked worker's job


def in_parallel[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item], may_fork: bool = False
) -> Iterator[Outcome]:
    """As `Executor.map`, but never more than a few items ahead, so that memory stays flat.

    Threads wait for each other at Python's lock, and processes do not. But forking is safe only
    on Linux, and in a program that has no threads of its own.
    """
    linux = sys.platform == "linux"
    cores = os.process_cpu_count() or 1
    # Handing a task over costs a tenth of reading a crop, so long lists go a few at a time.
    size = min(1 + length_hint(items) // (40 * cores), 48)
    pool: futures.Executor
    if may_fork and linux and length_hint(items) >= FORK_FROM:
        fork = multiprocessing.get_context("fork")
        pool, task = futures.ProcessPoolExecutor(cores, fork, _adopt, (work,)), partial(_each, None)
    else:
        pool, task = futures.ThreadPoolExecutor(cores), partial(_each, work)
    pending: deque[futures.Future[list[Outcome]]] = deque()
    with pool:
        for chunk in batched(items, size, strict=False):
            pending.append(pool.submit(task, chunk))
            if len(pending) > 2 * cores:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


def _each(work: Callable[[Any], Any] | None, chunk: Iterable[Any]) -> list[Any]:
    return list(map(work or _adopted[0], chunk))


def _adopt(work: Callable[[Any], Any]) -> None:
    """Take the job from the parent, leave Ctrl-C to it, and end if it is killed."""

    def follow(parent: Any) -> None:
        parent.join()
        os._exit(1)

    _adopted.append(work)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, args=[multiprocessing.parent_process()], daemon=True).start()
