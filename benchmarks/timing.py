"""Timing and printing, for all the benchmarks."""

import platform
import time
import tracemalloc
import warnings

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_info

# Each fit is repeated for this many seconds, and at least twice unless it takes so many times that.
BUDGET, PATIENCE = 1.5, 5
# The budget in tables of many cells.
RACE_BUDGET = 0.15
# OpenBLAS threads spin for a while after a product, which would slow whatever is timed next.
REST = 0.12


def best_time(fit, budget=BUDGET):
    """The least time that `fit()` takes, and what it returns."""
    time.sleep(REST)
    times = []
    while sum(times) < budget * (1 if len(times) > 1 else PATIENCE):
        with warnings.catch_warnings(action="ignore"):
            start = time.perf_counter()
            result = fit()
            times.append(time.perf_counter() - start)
    return min(times), result


def race(ours, theirs):
    """Our time, and how many times as long the peer takes."""
    mine = best_time(ours, RACE_BUDGET)[0]
    return f"{best_time(theirs, RACE_BUDGET)[0] / mine:.1f}x ({mine * 1e3:,.1f} ms)"


def peak_memory(fit):
    """The most bytes that `fit()` holds at once."""
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def print_machine():
    blas = next(library for library in threadpool_info() if library["user_api"] == "blas")
    print(
        f"Python {platform.python_version()}, NumPy {np.__version__}, {blas['internal_api']} "
        f"({blas.get('architecture')}) on {blas['num_threads']} threads"
    )


def print_table(title, rows):
    """Print dictionaries with the same keys as a Markdown table."""
    table = Table(*rows[0], box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row.values()))
    Console(width=200).print(title, table)
