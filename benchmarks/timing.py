"""Timing a function or a command."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def measure(command: list[Any]) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output of a command."""
    # Started from a small process, because a child's peak begins at its parent's size.
    probe = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True); print(time.perf_counter() - started,"
        "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", probe, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    lines = done.stdout.splitlines()
    elapsed, peak = map(float, lines[-1].split())
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e3), "\n".join(lines[:-1])
