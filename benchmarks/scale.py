"""Past one machine's memory: a long file, a Dask cluster and a GPU, each with 64 channels.

python benchmarks/scale.py disk      # 8 GB and a tenth of it, within 1 GB; needs 16 GB of disk
python benchmarks/scale.py cluster   # two workers, beside the fit in memory
python benchmarks/scale.py crowded   # more data than the workers' memory, and one is killed
python benchmarks/scale.py gpu       # beside scikit-learn on the same machine
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from threading import Timer

import numpy as np
from timing import best_time, print_machine, print_table

import unmix

K, PIECE = 64, 125_000
MIXING = np.random.default_rng(0).standard_normal((K, K))
LOCAL = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
# Run in a process of its own, whose peak of memory is then that of the fit.
FIT = (
    "import sys, numpy, unmix; path, limit, model = sys.argv[1:]; "
    "unmix.separate(numpy.load(path, mmap_mode='r'), memory_limit=limit).save(model)"
)


def piece(number):
    """Laplace and uniform sources of unit variance, mixed, in float32."""
    rng, shape = np.random.default_rng([1, number]), (PIECE, K // 2)
    rise, fall = rng.standard_exponential((2, *shape), np.float32)
    uniform = (rng.random(shape, np.float32) - 0.5) * 12**0.5
    return np.hstack([(rise - fall) / 2**0.5, uniform]) @ MIXING.T.astype(np.float32)


def write(path, n_samples):
    header = {"descr": "<f4", "fortran_order": False, "shape": (n_samples // PIECE * PIECE, K)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(piece(number).data for number in range(n_samples // PIECE))
    return path


def matched(result, mixing):
    """The least correlation between a source and the output that is most like it."""
    overlap = result.unmixing @ mixing
    return f"{(np.abs(overlap).max(axis=1) / np.linalg.norm(overlap, axis=1)).min():.7f}"


def in_a_process(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB"


def disk(options, folder):
    rows, limit, model = [], options.memory_limit, folder / "model.npz"
    for n in (options.samples // 10, options.samples):
        path = write(folder / "x.npy", n)
        row = {"file": f"{path.stat().st_size / 1e9:.1f} GB"}
        row["fit"] = in_a_process("-c", FIT, path, limit, model)
        row["correlation with the truth"] = matched(unmix.load(model), MIXING)
        row["unmix separate"] = in_a_process(
            "-m", "unmix", "separate", path, "-o", folder, "--force", "--memory-limit", limit
        )
        rows.append(row)
    print_table(f"Time and peak resident memory, within {limit}", rows)


def from_file(path):
    """Chunks that each worker reads for itself, and can read again."""
    import dask.array as da

    def read(block_id):
        return np.array(np.load(path, mmap_mode="r")[block_id[0] * PIECE :][:PIECE])

    chunks = (PIECE,) * (len(np.load(path, mmap_mode="r")) // PIECE), (K,)
    return da.map_blocks(read, chunks=chunks, meta=np.empty((0, K), np.float32))


def cluster(options, folder):
    import cloudpickle
    from distributed import Client, LocalCluster

    class Counting(Client):
        """Keeps the bytes that each round sends and fetches."""

        def get(self, graph, keys, **more):
            result = super().get(graph, keys, **more)
            if rounds is not None:
                rounds.append([len(cloudpickle.dumps(part)) for part in (graph, result)])
            return result

    path, rounds = write(folder / "x.npy", options.samples), None
    X = np.load(path)
    alone, here = best_time(lambda: unmix.separate(X), budget=10)
    with LocalCluster(**LOCAL) as workers, Counting(workers):
        placed = from_file(path).persist()
        together, there = best_time(lambda: unmix.separate(placed), budget=15)
        rounds = []
        unmix.separate(placed)
    sent, fetched = np.array(rounds).T / 1e6
    row = {
        "in memory": f"{alone:.2f} s",
        "two workers": f"{together:.2f} s ({together / alone:.2f}x)",
        "correlation": matched(there, here.mixing),
        "rounds": len(rounds),
        "sent": f"{sent.sum():.1f} MB",
        "fetched": f"{fetched.sum():.1f} MB",
    }
    print_table(f"{K} x {len(X):,}, {X.nbytes / 1e6:,.0f} MB", [row])


def crowded(options, folder):
    from distributed import Client, LocalCluster

    path = write(folder / "x.npy", options.samples)
    here, size = unmix.separate(np.load(path)), path.stat().st_size
    with LocalCluster(**LOCAL, memory_limit=int(0.4 * size)) as workers, Client(workers) as client:
        victims = [min(client.run(os.getpid).values())]

        def kill_halfway(step):
            if f"{here.n_samples:,}" in step and victims:
                Timer(0.5, os.kill, (victims.pop(), signal.SIGKILL)).start()

        start = time.perf_counter()
        there = unmix.separate(from_file(path), progress=kill_halfway)
        row = {"time": f"{time.perf_counter() - start:.1f} s", "killed": 1 - len(victims)}
    row["correlation"] = matched(there, here.mixing)
    print_table(f"{size / 1e6:,.0f} MB on two workers of {0.4 * size / 1e6:,.0f} MB each", [row])


def gpu(options, folder):
    import torch
    from sklearn.decomposition import FastICA

    X = np.load(write(folder / "x.npy", options.samples))
    tensor = torch.asarray(X, device=options.device)
    peer, _ = best_time(lambda: FastICA(random_state=0).fit(X))
    rows, here = [{"fit": "scikit-learn", "time": f"{peer:.2f} s", "speed": "1x", "r": ""}], None
    for name, fit in {
        "in memory": lambda: unmix.separate(X),
        f"moved to {options.device}": lambda: unmix.separate(X, device=options.device),
        f"already on {options.device}": lambda: unmix.separate(tensor),
    }.items():
        seconds, result = best_time(fit)
        here = here or result
        figures = name, f"{seconds:.2f} s", f"{peer / seconds:.1f}x", matched(result, here.mixing)
        rows.append(dict(zip(rows[0], figures, strict=True)))
    card = torch.cuda.get_device_name(tensor.device) if tensor.is_cuda else options.device
    print_table(f"{K} x {len(X):,} on {card}; r is the correlation with the fit in memory", rows)


if __name__ == "__main__":
    places = {run.__name__: run for run in (disk, cluster, crowded, gpu)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("place", choices=places)
    parser.add_argument("--samples", type=int, help="default: 31,250,000 on disk, else 5,000,000")
    parser.add_argument("--memory-limit", default="1GB")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    options.samples = options.samples or (31_250_000 if options.place == "disk" else 5_000_000)
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        places[options.place](options, Path(folder))
