"""Time and memory of one call."""

import statistics
import threading
import time
from dataclasses import dataclass

import psutil

BUDGET_SECONDS = 0.4
FEWEST_RUNS = 5
# A call this slow is not timed again: noise is small beside it.
SLOW_SECONDS = 2.5


@dataclass
class Timing:
    seconds: float
    result: object


def timed(call, budget=BUDGET_SECONDS):
    """The median of at least five runs, and of as many more as fit the budget."""
    times = []
    while len(times) < FEWEST_RUNS or sum(times) < budget:
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if times[-1] > SLOW_SECONDS:
            break
    return Timing(statistics.median(times), result)


def peak_megabytes(call):
    """How far one run lifts resident memory. Memory that the allocators kept from earlier runs does not show."""
    process, done = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        call()
    finally:
        done.set()
        watcher.join()
    return (max(readings) - readings[0]) / 1e6
