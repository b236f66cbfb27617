"""Samples in another array library, such as PyTorch or CuPy, and usually on a GPU.

Blocks are long and run one after another on the caller's thread, since the library has its own
parallelism. Sums stay on the device until the pass ends, so it is waited for once.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np

from unmix.blocks import memory
from unmix.blocks.arrays import Array, Indices
from unmix.blocks.memory import Budget
from unmix.blocks.passes import Blocks, Join, Result, Span, Work
from unmix.blocks.streaming import Streamed
from unmix.errors import InputError
from unmix.extras import needing

# On a GPU, a block of this many bytes takes far longer than launching its kernels does. On a CPU,
# it is what the library's threads can share.
GPU_BLOCK, CPU_BLOCK = 256 << 20, 4 << 20
# A kernel makes several arrays of a block's size, so a block is this share of the memory at most.
BLOCK_SHARE = 1 / 32
# No float32 sum is longer than this, and a block's tiles are a batch that fills the device.
TILE = 8192


@dataclass(frozen=True, eq=False)
class OnDevice(Streamed):
    """Blocks that are read, kept and summed with the array API."""

    @classmethod
    def of(cls, samples: Array) -> Self:
        samples = samples.detach() if hasattr(samples, "detach") else samples
        return cls._reading(Blocks.of(samples))

    @classmethod
    def moved(cls, samples: Array, device: str) -> Self:
        """An array or a tape, taken to a PyTorch device: once if it fits, or else in each pass."""
        with needing("gpu", "Fitting on a device", InputError):
            import torch
        try:
            like = torch.zeros((samples.shape[1], 0), dtype=torch.float64, device=device)
            like.cpu()
        except (AssertionError, ImportError, RuntimeError, TypeError) as error:
            raise InputError(
                f"PyTorch cannot work in float64 on the device {device!r} "
                f"({str(error).splitlines()[0]}). Name another, or fit without one."
            ) from error
        single = np.can_cast(samples.dtype, np.float32)

        def read(start: int, stop: int) -> Array:
            rows = np.require(samples[start:stop], np.float32 if single else np.float64, ["C", "W"])
            return torch.from_numpy(rows).to(device).mT

        like = like.float() if single else like
        blocks = cls._reading(Blocks(read, like, len(samples)))
        if blocks.n_bytes + 4 * samples.size <= blocks.budget.left:
            blocks = cast(Self, blocks._kept())
        return blocks.map(lambda x: x.double())

    @classmethod
    def _reading(cls, blocks: Blocks) -> Self:
        free = _free_on_gpu(blocks.like)
        room = memory.limit() or free or memory.available()
        size = min(GPU_BLOCK if free else CPU_BLOCK, int(BLOCK_SHARE * room))
        return cls(
            blocks.read, blocks.like, blocks.n_samples, block_bytes=size, budget=Budget(room)
        )

    def _holding(self, stored: Array) -> Self:
        return replace(self, read=lambda a, b: stored[:, a:b], like=stored[:, :0], overlap=0)

    def _run(
        self, work: Work[Result], join: Join[Result], edges: Indices | None = None, reach: int = 0
    ) -> list[Result]:
        hands = [(0, self.n_samples)] if edges is None else pairwise(edges.tolist())
        with full_precision(self.like):
            return [work(self._spans(*hand)) for hand in hands]

    @property
    def _tile_length(self) -> int:
        return TILE

    def _spans(self, start: int, stop: int) -> list[Span]:
        whole = stop - (stop - start) % TILE
        spans = [*super()._spans(start, whole), (whole, stop)]
        return [(a, b) for a, b in spans if a < b]


@contextmanager
def full_precision(like: Array) -> Iterator[None]:
    """Turn off PyTorch's TF32, bfloat16 and autocast, whose three digits are too few for a fit."""
    with ExitStack() as stack:
        torch: Any = sys.modules.get("torch")
        if torch and isinstance(like, torch.Tensor):
            stack.enter_context(torch.autocast(like.device.type, enabled=False))
            for products in (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
                stack.callback(setattr, products, "fp32_precision", products.fp32_precision)
                products.fp32_precision = "ieee"
        yield


def _free_on_gpu(like: Array) -> int:
    """The bytes that are free on the array's GPU, or zero if it is on none."""
    if getattr(like, "is_cuda", False):
        cuda, device = sys.modules["torch"].cuda, like.device
        spare = cuda.memory_reserved(device) - cuda.memory_allocated(device)
        return int(cuda.mem_get_info(device)[0] + spare)
    return int(getattr(like.device, "mem_info", [0])[0])  # CuPy
