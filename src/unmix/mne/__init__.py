"""`separate` for MNE's recordings, with the result as MNE's own ICA object."""

from unmix.extras import needing

with needing("eeg", "unmix.mne"):
    import mne  # noqa: F401

from unmix.mne.fitting import fit_ica

__all__ = ["fit_ica"]
