"""Time and memory of one call."""

import statistics
import threading
import time
from dataclasses import dataclass

import psutil

BUDGET_SECONDS = 0.4
FEWEST_RUNS = 5
# A call whose first run takes so many times as long as a rival's is not the fastest.
OUTRUN = 1.2


@dataclass
class Timing:
    times: list
    result: object

    @property
    def seconds(self):
        return statistics.median(self.times)

    def after(self, other):
        """The times of doing the other first."""
        return Timing([mine + theirs for mine, theirs in zip(self.times, other.times, strict=False)], self.result)


def timed(call, budget=BUDGET_SECONDS, runs=FEWEST_RUNS, earlier=()):
    """At least five runs, and as many more as fit the budget."""
    times, result = list(earlier), None
    while len(times) < runs or sum(times) < budget:
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return Timing(times, result)


def race(calls, wanted=()):
    """A timing of each named call. Those that are plainly not the fastest run only once, unless they are `wanted`."""
    found = {name: timed(call, 0, 1) for name, call in calls.items()}
    best = min(timing.seconds for timing in found.values())
    for name, first in found.items():
        # A quick call's first run says little, and more runs cost little.
        if name in wanted or first.seconds < max(OUTRUN * best, BUDGET_SECONDS):
            found[name] = Timing(timed(calls[name], earlier=first.times).times, first.result)
    return found


def fastest(timings):
    """The name of the fastest of those that were timed in full."""
    return min((name for name in timings if len(timings[name].times) >= FEWEST_RUNS), key=lambda x: timings[x].seconds)


def span(low, high):
    return " to ".join(f"{x:.0f}" if x >= 100 else f"{x:.1f}" if x >= 1 else f"{x:.2f}" for x in (low, high))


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
