"""Fitting on the cluster that ``--scheduler`` names."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unmix.blocks import memory
from unmix.blocks.disk import Tape
from unmix.cli.options import Fit
from unmix.errors import InputError
from unmix.extras import needing

PATIENCE = 10  # Seconds to wait for a scheduler, and then for its first worker.


@contextmanager
def placed(data: Any, fit: Fit) -> Iterator[Any]:
    """The samples as they are, or as a Dask array on the user's cluster.

    Workers read a long file for themselves. A short one is sent to them.
    """
    if (address := fit.scheduler) is None:
        yield data
        return
    if fit.device:
        raise InputError("A fit runs in one place. Leave out --scheduler or --device.")
    with needing("dask", "--scheduler", InputError):
        import dask.array as da
        from distributed import Client

        from unmix.blocks.cluster import from_tape
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address."
        ) from error
    with client, memory.unlimited(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from error
        try:
            yield from_tape(data) if isinstance(data, Tape) else da.from_array(data, name=False)
        except (FileNotFoundError, ImportError) as error:
            raise InputError(
                f"A worker cannot read the input ({error}). Each needs unmix installed, and the "
                "file at the same path."
            ) from error
