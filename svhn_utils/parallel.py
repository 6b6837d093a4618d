"""Working through many pictures on all cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from operator import length_hint
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """As `Executor.map`, but never more than a few items ahead, so that memory stays flat."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    # Handing a task over costs a tenth of reading a crop, so long lists go a few at a time.
    size = min(1 + length_hint(items) // (100 * cores), 12)
    rest = iter(items)
    pending: deque[Future[list[Outcome]]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        while chunk := list(islice(rest, size)):
            pending.append(pool.submit(list, map(work, chunk)))
            if len(pending) > 4 * cores:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
