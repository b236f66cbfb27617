"""An EDF or BDF file, a run of data records at a time.

edfio parses the header and the annotations. The records are cut up here, since it would read all
of a BDF file, and takes several times as long over samples of 24 bits.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import edfio
import numpy as np
from numpy.typing import NDArray

from unmix.blocks.disk import PIECE_BYTES

BDF_MARK = b"\xff"  # The first byte of a file with samples of 24 bits.
HEADER_SIZE, RECORD_COUNT, SIGNAL_COUNT = slice(184, 192), slice(236, 244), slice(252, 256)
# The header has this many bytes for each signal before their numbers of samples in a record.
BEFORE_LENGTHS = 216


@dataclass(frozen=True)
class Records:
    """A file's header, where each signal starts in a record, and how many whole ones there are."""

    path: Path
    header: bytes
    width: int  # The bytes in a sample.
    edges: tuple[int, ...]
    count: int

    @classmethod
    def of(cls, path: Path) -> "Records":
        with path.open("rb") as file:
            header = file.read(SIGNAL_COUNT.stop)
            header += file.read(int(header[HEADER_SIZE]) - len(header))
        n_signals, width = int(header[SIGNAL_COUNT]), 3 if header.startswith(BDF_MARK) else 2
        lengths = header[SIGNAL_COUNT.stop + BEFORE_LENGTHS * n_signals :]
        edges = 0, *accumulate(width * int(lengths[8 * i : 8 * i + 8]) for i in range(n_signals))
        count = max(path.stat().st_size - int(header[HEADER_SIZE]), 0) // edges[-1]
        return cls(path.resolve(), header, width, edges, count)

    @property
    def container(self) -> Any:
        return edfio.Bdf if self.width == 3 else edfio.Edf

    def outline(self) -> Any:
        """edfio's form of the file, with no samples yet."""
        empty = self.header[: RECORD_COUNT.start] + b"0".ljust(8) + self.header[RECORD_COUNT.stop :]
        read = edfio.read_bdf if self.width == 3 else edfio.read_edf
        return read(empty, header_encoding="latin-1")

    def read(self, first: int, last: int) -> Any:
        """edfio's form of a file that has only these records."""
        edf, (content, words) = self.outline(), self._load(first, last)
        for signal, (start, stop) in zip(edf._signals, pairwise(self.edges), strict=True):
            if signal._is_annotation_signal:
                signal._digital = content[:, start:stop].flatten()
            elif self.width == 2:
                signal._digital = content[:, start:stop].view("<i2").flatten()
            else:
                signal._digital = (words[:, start:stop:3] >> 8).ravel()
        edf._set_num_data_records(len(content))
        return edf

    def annotated(self) -> Any:
        """The outline, with the annotations of every record."""
        edf, step = self.outline(), -(-PIECE_BYTES // self.edges[-1])
        for signal, (start, stop) in zip(edf._signals, pairwise(self.edges), strict=True):
            if signal._is_annotation_signal:
                pieces = (self._load(i, i + step)[0] for i in range(0, self.count, step))
                signal._digital = np.concatenate([x[:, start:stop].flatten() for x in pieces])
        edf._set_num_data_records(self.count)
        return edf

    def _load(self, first: int, last: int) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
        """A row for each record: of its bytes, and of the words that start a byte before each."""
        size, count = self.edges[-1], min(last, self.count) - first
        offset = len(self.header) + first * size - 1
        raw = np.fromfile(self.path, np.uint8, 1 + count * size, offset=offset)
        return raw[1:].reshape(count, size), np.ndarray((count, size - 2), "<i4", raw, 0, (size, 1))
