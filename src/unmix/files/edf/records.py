"""A long EDF or BDF file, a few data records at a time. edfio would read all of a BDF file."""

from dataclasses import dataclass
from pathlib import Path

BDF_MARK = b"\xff"  # The first byte of a file with samples of 24 bits.
HEADER_SIZE, RECORD_COUNT, SIGNAL_COUNT = slice(184, 192), slice(236, 244), slice(252, 256)
# The header has this many bytes for each signal before their numbers of samples in a record.
BEFORE_LENGTHS = 216


@dataclass(frozen=True)
class Records:
    """A file's header, and the number and size of the whole data records that follow it."""

    path: Path
    header: bytes
    n_values: int
    n_bytes: int
    count: int

    @classmethod
    def of(cls, path: Path) -> "Records":
        with path.open("rb") as file:
            header = file.read(SIGNAL_COUNT.stop)
            header += file.read(int(header[HEADER_SIZE]) - len(header))
        n_signals = int(header[SIGNAL_COUNT])
        lengths = header[SIGNAL_COUNT.stop + BEFORE_LENGTHS * n_signals :]
        n_values = sum(int(lengths[8 * i : 8 * i + 8]) for i in range(n_signals))
        n_bytes = n_values * (3 if header.startswith(BDF_MARK) else 2)
        count = (path.stat().st_size - len(header)) // n_bytes
        return cls(path.resolve(), header, n_values, n_bytes, count)

    def excerpt(self, first: int, last: int) -> bytes:
        """The bytes of a file that has only these records."""
        last = min(last, self.count)
        header = bytearray(self.header)
        header[RECORD_COUNT] = b"%-8d" % (last - first)
        with self.path.open("rb") as file:
            file.seek(len(self.header) + first * self.n_bytes)
            return bytes(header) + file.read((last - first) * self.n_bytes)
