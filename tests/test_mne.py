"""`fit_ica`, judged by what real MNE does with its result."""

import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
import scalp
from numpy.testing import assert_allclose, assert_array_equal
from signals import mixture

import unmix
from unmix.mne import fit_ica

RATE = 100
X, A, S = mixture(k=6, n_samples=6000)
MIXED = ["eeg"] * 3 + ["mag"] * 3
UNITS = np.repeat([1e-5, 1e-13], 3)


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


def recording(samples=X, types="eeg", highpass=1.0, first_samp=0):
    info = mne.create_info(samples.shape[1], RATE, types)
    with info._unlock():
        info["highpass"] = highpass
    return mne.io.RawArray(samples.T.copy(), info, first_samp)


def worst_match(ica, samples=X, truth=S):
    """The least correlation of a true source with its estimate from these samples."""
    found = ica.get_sources(mne.io.RawArray(samples.T.copy(), ica.info)).get_data()
    return np.abs(np.corrcoef(truth.T, found)[: truth.shape[1], truth.shape[1] :]).max(1).min()


def assert_consistent(ica, raw):
    """Removing nothing changes nothing, and removing a source takes away it and no other."""
    scale = np.abs(raw.get_data()).max(axis=1, keepdims=True)
    assert_allclose(ica.apply(raw.copy()).get_data() / scale, raw.get_data() / scale, atol=1e-6)
    sources = ica.get_sources(raw).get_data()
    assert_allclose(sources.std(axis=1), 1, atol=0.01)
    sources[0] = 0
    assert_allclose(
        ica.get_sources(ica.apply(raw.copy(), exclude=[0])).get_data(), sources, atol=1e-6
    )


@pytest.mark.parametrize("method", ["fastica", "auto", "infomax"])
def test_mixed_types_are_separated_with_one_scale_for_each(method):
    raw = recording(X * UNITS, MIXED)
    ica = fit_ica(raw, method=method)
    assert ica.fit_params["method"] == method
    assert type(ica) is mne.preprocessing.ICA
    assert worst_match(ica, X * UNITS) > 0.99
    assert len(np.unique(ica.pre_whitener_)) == 2
    assert_array_equal(raw.get_data().T, X * UNITS)
    assert_consistent(ica, raw)


@pytest.mark.parametrize("n_components", [1, 4])
def test_reduction_keeps_the_rest_and_survives_saving(n_components, tmp_path):
    raw = recording(X * UNITS, MIXED)
    ica = fit_ica(raw, n_components, reject={"eeg": np.float32(1)})
    ica.save(tmp_path / "x-ica.fif")
    again = mne.preprocessing.read_ica(tmp_path / "x-ica.fif")
    assert again.n_components_ == n_components
    assert again.reject_ == {"eeg": 1}
    assert f"{n_components} ICA components" in repr(again)
    assert_allclose(again.get_components(), ica.get_components())
    assert_consistent(again, raw)


def test_the_principal_axes_are_mnes():
    raw = recording(X * UNITS, MIXED)
    ours, theirs = fit_ica(raw, 4), mne.preprocessing.ICA(4, rng=0).fit(raw)
    assert_allclose(ours.pre_whitener_, theirs.pre_whitener_)
    assert_allclose(ours.pca_explained_variance_, theirs.pca_explained_variance_, rtol=1e-3)
    assert_allclose(np.abs(ours.pca_components_ @ theirs.pca_components_.T), np.eye(6), atol=1e-6)


def test_a_nearly_dead_channel_does_not_spoil_a_reduced_fit():
    raw = recording(X * [1, 1, 1, 1, 1, 1e-5])
    assert_consistent(fit_ica(raw, 3), raw)


def test_bad_and_other_channels_stay_out_and_untouched():
    noise = np.random.default_rng(0).standard_normal((len(X), 3))
    raw = recording(np.hstack([noise, X]), ["stim", "eog"] + ["eeg"] * 7)
    raw.info["bads"] = ["2"]
    ica = fit_ica(raw)
    assert ica.ch_names == raw.ch_names[3:]
    assert worst_match(ica) > 0.99
    assert_array_equal(ica.apply(raw.copy(), exclude=[0]).get_data()[:3], noise.T)


@pytest.mark.parametrize("picks", ["mag", ["5", "3", "4"], [4, 5, 3], slice(3, None)], ids=str)
def test_picks_in_any_form_and_order(picks):
    raw = recording(X * UNITS, MIXED)
    ica = fit_ica(raw, picks=picks)
    assert ica.ch_names == ["3", "4", "5"]
    assert_consistent(ica, raw)


def test_only_active_projectors_lower_the_rank():
    raw = recording().set_eeg_reference(projection=True)
    assert fit_ica(raw).n_components_ == 6
    ica = fit_ica(raw.apply_proj())
    assert ica.n_components_ == 5
    assert_consistent(ica, raw)


def test_a_noise_covariance_is_the_pre_whitener():
    raw = recording(X * UNITS, ["grad"] * 3 + ["mag"] * 3)
    ica = fit_ica(raw, noise_cov=mne.make_ad_hoc_cov(raw.info))
    assert ica.pre_whitener_.shape == (6, 6)
    assert worst_match(ica, X * UNITS) > 0.99
    assert_consistent(ica, raw)


def spoilt():
    """Seconds 20 to 30 hold loud noise."""
    samples = X.copy()
    samples[2000:3000] = 100 * np.random.default_rng(1).laplace(size=(1000, 6))
    return samples


@pytest.mark.parametrize("date", [None, 1e9])
def test_spans_annotated_as_bad_stay_out(date):
    raw = recording(spoilt(), first_samp=777).set_meas_date(date)
    raw.set_annotations(mne.Annotations([20, 40], [10, 5], ["BAD_motion", "stimulus"]))
    ica = fit_ica(raw)
    assert ica.n_samples_ == raw.get_data(reject_by_annotation="omit").shape[1] == 5000
    assert worst_match(ica) > 0.99
    assert fit_ica(raw, reject_by_annotation=False).n_samples_ == 6000


@pytest.mark.parametrize(
    ("options", "n_samples"),
    [
        ({"reject": {"eeg": 100, "eog": 1}}, 5000),
        ({"reject": {"eeg": 100}, "decim": 2}, 2500),
        ({"start": 30.0}, 3000),
        ({"start": 3000, "stop": 5900}, 2900),
    ],
)
def test_mnes_other_ways_to_leave_samples_out(options, n_samples):
    ica = fit_ica(recording(spoilt()), **options)
    assert ica.n_samples_ == n_samples
    assert worst_match(ica) > 0.99


def test_flat_stretches_and_missing_values_stay_out():
    samples = X.copy()
    samples[:400, 2], samples[1000, 0] = 0, np.nan
    ica = fit_ica(recording(samples), flat={"eeg": 1e-3})
    assert ica.n_samples_ == len(X) - 401
    assert worst_match(ica) > 0.99


@pytest.mark.parametrize("n_present", [0, 500])
def test_a_mostly_missing_channel_costs_no_samples_and_spoils_no_others(n_present):
    samples = np.column_stack([X[:, 0] ** 2, X])
    samples[n_present:, 0] = np.nan
    raw = recording(samples)
    ica = fit_ica(raw)
    assert (ica.ch_names, ica.n_samples_) == (raw.ch_names[1:], len(X))
    assert worst_match(ica) > 0.99
    assert_allclose(ica.apply(raw).get_data().T, samples, atol=1e-9)


def test_a_floor_of_unequal_noise_is_left_out_of_the_fit_and_kept_by_apply():
    samples, _, truth = mixture(k=3, n_samples=6000, n_channels=10)
    noise = np.random.default_rng(1).standard_normal(samples.shape) * np.geomspace(0.01, 0.1, 10)
    raw = recording(samples + noise)
    ica = fit_ica(raw)
    assert ica.n_components_ == 3
    assert worst_match(ica, samples, truth) > 0.99
    assert_consistent(ica, raw)


def test_drift_is_filtered_out_of_the_fit_only():
    drift = 30 * np.sin(np.arange(len(X))[:, None] / RATE * np.linspace(0.05, 0.3, 6))
    raw = recording(X + drift, highpass=0)
    ica = fit_ica(raw)
    assert worst_match(ica) > 0.99
    assert_allclose(ica.apply(raw.copy()).get_data(), raw.get_data(), atol=1e-9)
    assert fit_ica(recording(types="hbo", highpass=0)).fit_params["highpass"] is None


def test_no_filter_crosses_from_one_epoch_to_the_next(tmp_path):
    offsets = 50 * np.random.default_rng(0).standard_normal((30, 6, 1))
    pieces = X.reshape(30, 200, 6).transpose(0, 2, 1) + offsets
    epochs = mne.EpochsArray(pieces, recording(highpass=0).info)
    ica = fit_ica(epochs)
    assert (ica.current_fit, ica.n_samples_) == ("epochs", 6000)
    assert worst_match(ica) > 0.99
    assert_allclose(ica.apply(epochs.copy()).get_data(), pieces, atol=1e-9)
    ica.save(tmp_path / "x-ica.fif")


def test_epochs_that_are_not_loaded_drop_their_bad_ones():
    raw = recording(spoilt())
    events = mne.make_fixed_length_events(raw, duration=2)
    ica = fit_ica(mne.Epochs(raw, events, tmin=0, tmax=1.99, baseline=None, reject={"eeg": 100}))
    assert (ica.n_samples_, ica.reject_) == (5000, {"eeg": 100})
    assert worst_match(ica) > 0.99


def test_blinks_are_found_plotted_and_removed():
    brain, blinks, heart = scalp.scene()
    info = mne.create_info([*scalp.NAMES, "EOG"], scalp.RATE, ["eeg"] * 6 + ["eog"])
    samples = np.column_stack([scalp.channels(brain, blinks, heart), blinks + brain[:, 0]])
    raw = mne.io.RawArray(1e-6 * samples.T, info).set_montage("easycap-M1")
    ica = fit_ica(raw)
    ica.exclude, scores = ica.find_bads_eog(raw, measure="correlation", threshold=0.9)
    assert len(ica.exclude) == 1
    assert abs(np.corrcoef(ica.apply(raw.copy()).get_data("Fp1")[0], blinks)[0, 1]) < 0.2

    plt.switch_backend("agg")
    figures = [
        ica.plot_components(show=False, res=8),
        ica.plot_sources(raw, show=False),
        ica.plot_overlay(raw, show=False),
        ica.plot_scores(scores, show=False),
        *ica.plot_properties(raw, ica.exclude, show=False),
    ]
    assert all(figure.axes for figure in figures)
    plt.close("all")


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (X, {}, "unmix.separate"),
        (recording(types="misc"), {}, "Give picks"),
        (recording(), {"picks": ["0", "Oz"]}, "Oz"),
        (recording(), {"picks": [0]}, "at least two"),
        (recording(), {"decim": 0}, "decim"),
        (recording(), {"start": 100.0}, "no samples"),
        (recording(), {"reject": {"EEG": 1}}, "channel type 'EEG'"),
        (recording(), {"reject": {"eeg": 1e-9}}, "nothing to fit"),
        (recording().set_annotations(mne.Annotations(0, 60, "bad")), {}, "nothing to fit"),
        (mne.make_fixed_length_epochs(recording()), {"stop": 5}, "for Raw"),
        (mne.make_fixed_length_epochs(recording()).drop(range(60)), {}, "dropped"),
    ],
)
def test_bad_input_is_explained(given, options, message):
    with pytest.raises(unmix.InputError, match=message):
        fit_ica(given, **options)


def test_a_real_recording_of_meg_and_eeg_with_projectors(shared_data):
    raw = mne.io.read_raw(shared_data / "eeg" / "meg_sample_raw.fif", preload=True).apply_proj()
    ica = fit_ica(raw, 20)
    assert set(ica.get_channel_types()) == {"grad", "mag", "eeg"}
    assert np.abs(ica.find_bads_eog(raw)[1]).max() > 0.8
    data = raw.get_data(ica.ch_names)
    error = ica.apply(raw.copy()).get_data(ica.ch_names) - data
    assert (error.std(axis=1) < 1e-5 * data.std(axis=1)).all()
