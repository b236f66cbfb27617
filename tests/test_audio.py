import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import fftconvolve, resample_poly
from threadpoolctl import threadpool_limits

import unmix
from unmix import InputError, SeparationWarning, separate_audio
from unmix.audio.alignment import find_order
from unmix.audio.filters import convolve
from unmix.blocks import Blocks
from unmix.metrics import matched_correlation, matched_sir

RATE = 8000
short_is_fine = pytest.mark.filterwarnings("ignore::unmix.SeparationWarning")


def talkers(k=2, seconds=5.0, seed=0, rate=RATE):
    """Bursts of noise, each at its own loudness for a tenth of a second."""
    rng, n = np.random.default_rng(seed), round(seconds * rate)
    loudness = (rng.random((n * 10 // rate + 1, k)) ** 4).repeat(rate // 10, axis=0)[:n]
    return rng.standard_normal((n, k)) * (loudness + 0.003)


def images(dry, p=None, seed=0):
    """Each source at each microphone, late and with echoes, as (k, n_samples, p)."""
    rng, (n, k) = np.random.default_rng(seed), dry.shape
    p = p or k
    responses = 0.05 * rng.standard_normal((k, 80, p)) * np.exp(-np.arange(80) / 25)[:, None]
    for j, m in np.ndindex(k, p):
        responses[j, 3 * abs(j - m), m] = 1 - 0.1 * abs(j - m)
    return np.stack([fftconvolve(dry[:, [j]], responses[j])[:n] for j in range(k)])


def recovered(sources, heard):
    return sources.shape == heard[..., 0].T.shape and np.all(
        np.abs(matched_correlation(sources, heard[..., 0].T)) > 0.97
    )


HEARD = images(talkers())
ROOM = HEARD.sum(axis=0)
PLAIN = talkers() @ [[0.3, 0.8], [0.7, 0.2]]


@pytest.fixture(scope="module")
def room():
    return separate_audio(ROOM, RATE, channels=["left", "right"])


def test_a_room_gives_each_source_as_the_first_microphone_hears_it(room):
    assert (room.method, room.findings) == ("room", ())
    assert 128 <= room.frame_length <= 2048
    order = np.argsort(-np.sum(HEARD**2, axis=(1, 2)))
    for source, level, truth in zip(room.sources.T, room.mixing.T, HEARD[order], strict=True):
        assert np.var(source - truth[:, 0]) < 0.02 * np.var(truth[:, 0])
        assert_allclose(level, truth.std(axis=0), rtol=0.05)
    assert sum(c.variance_share for c in room.components) == pytest.approx(1)


@pytest.mark.parametrize("x", [ROOM, PLAIN], ids=["room", "plain"])
def test_sources_add_up_to_any_microphone(x):
    x = x + np.array([3, -1])
    result = separate_audio(x, RATE)
    assert_allclose(result.sources.sum(axis=1), x[:, 0], atol=1e-9)
    assert_allclose(result.transform(x, microphone=1).sum(axis=1), x[:, 1], atol=1e-9)
    assert_allclose(result.remove(x, [0, 1]), np.broadcast_to(result.mean, x.shape), atol=1e-9)
    assert_array_equal(result.remove(x, []), x)


@pytest.mark.parametrize(("k", "p"), [(3, 3), (2, 4), (3, 5), (2, 8)])
def test_the_number_of_sources_in_a_room_is_found(k, p):
    heard = images(talkers(k), p)
    assert recovered(separate_audio(heard.sum(axis=0), RATE).sources, heard)


@short_is_fine
def test_the_number_of_sources_can_be_given():
    x = images(talkers(3, seconds=3)).sum(axis=0)
    assert separate_audio(x, RATE, 2).sources.shape == (len(x), 2)
    assert separate_audio(x, RATE, 1).sources.shape == (len(x), 1)


@pytest.mark.parametrize(("k", "p"), [(2, 2), (3, 5), (8, 8)])
def test_a_plain_mix_is_recognised_and_undone_exactly(k, p):
    dry, mixing = talkers(k), np.random.default_rng(1).standard_normal((p, k))
    result = separate_audio(dry @ mixing.T, RATE)
    assert (result.method, result.frame_length) == ("plain", 1)
    assert matched_sir(result.sources, dry).min() > 50
    assert_allclose(np.sort(np.abs(result.mixing)), np.sort(np.abs(mixing * dry.std(0))), atol=1e-3)


def test_steady_sources_are_told_apart_by_their_densities():
    dry = np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    assert matched_sir(separate_audio(dry @ [[1, 0.5], [0.6, 1]], RATE).sources, dry).min() > 30


def test_a_brief_source_in_a_long_recording_is_found():
    dry = talkers(seconds=400, rate=1000)
    dry[:137_000, 1] = dry[139_000:, 1] = 0
    assert matched_sir(separate_audio(dry @ [[1, 0.5], [0.6, 1]], 1000).sources, dry).min() > 40


@pytest.mark.parametrize("end", [slice(20), slice(-20, None)])
def test_a_click_at_either_end_is_a_source_like_any_other(end):
    dry = talkers(seconds=12) * [1, 0]
    dry[end, 1] = np.random.default_rng(0).standard_normal(20)
    assert matched_sir(separate_audio(dry @ [[1, 0.5], [0.6, 1]], RATE).sources, dry).min() > 30


def test_a_saved_model_cleans_a_later_recording(room, tmp_path):
    room.save(tmp_path / "model.npz")
    model = unmix.load(tmp_path / "model.npz")
    assert isinstance(model, unmix.AudioSeparation)
    assert model.sources is None
    assert (model.components, model.channels, model.rate) == (room.components, room.channels, RATE)
    assert_array_equal(model.transform(ROOM), room.sources)

    later = images(talkers(seed=5))
    assert recovered(model.transform(later.sum(axis=0)), later)
    left = model.remove(later.sum(axis=0), 0)
    assert min(np.var(left - kept) / np.var(kept) for kept in later) < 0.02


@pytest.mark.parametrize("gains", [[1e-20, 1e-20], [1e20, 1e20], [1, 1e-5]])
def test_gains_do_not_matter(room, gains):
    assert_allclose(separate_audio(ROOM * gains, RATE).sources / gains[0], room.sources, atol=5e-3)


def test_threads_do_not_matter(room):
    for threads in (1, 2):
        with threadpool_limits(threads):
            assert_array_equal(separate_audio(ROOM, RATE).sources, room.sources)


def test_integers_do_not_overflow_and_float32_stays(room):
    loud = np.round(ROOM * 32767 / np.abs(ROOM).max()).astype(np.int16)
    assert recovered(separate_audio(loud, RATE).sources, HEARD)
    assert room.transform(ROOM.astype(np.float32)).dtype == np.float32


def test_empty_bands_do_no_harm():
    heard = resample_poly(HEARD, 441, 80, axis=1)
    assert recovered(separate_audio(heard.sum(axis=0), 44_100).sources, heard)


@short_is_fine
def test_silence_and_gaps_do_no_harm():
    heard = np.pad(HEARD, [(0, 0), (3 * RATE, RATE), (0, 0)])
    x = heard.sum(axis=0)
    x[30_000, 1] = np.nan
    result = separate_audio(x, RATE)
    assert recovered(result.sources, heard)
    assert result.findings[0].code == "missing"


def test_a_highpass_keeps_rumble_out_of_the_fit():
    rumble = 30 * np.sin(np.arange(len(ROOM))[:, None] * [0.002, 0.003])
    assert recovered(separate_audio(ROOM + rumble, RATE, highpass=100).transform(ROOM), HEARD)


TIME = np.arange(2 * RATE)[:, None] / RATE
AWKWARD = {
    "clipped": ROOM.clip(-0.05, 0.05),
    "two clicks": np.eye(RATE, 2, -100),
    "one click, delayed": np.eye(RATE, 2, -100) + np.eye(RATE, 2, -4000),
    "tones": np.sin(2 * np.pi * TIME * [440, 1000]),
    "one tone, in quadrature": np.sin(2 * np.pi * 500 * TIME + [0, np.pi / 2]),
    "one talker, delayed": HEARD[0],
    "noise": np.random.default_rng(0).standard_normal((RATE, 3)),
    **{f"{n} samples": ROOM[1000 : 1000 + n] for n in (3, 10, 100, 400, 1000, 4000)},
}


@short_is_fine
@pytest.mark.parametrize("x", AWKWARD.values(), ids=AWKWARD)
def test_awkward_sound_gives_finite_sources_that_add_up(x):
    result = separate_audio(x, RATE, x.shape[1])
    assert_allclose(result.sources.sum(axis=1), x[:, 0], atol=1e-6)
    assert np.isfinite([c.excess_kurtosis for c in result.components]).all()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frames_columns_are_matched_by_name(library):
    Frame = pytest.importorskip(library).DataFrame
    left, right = PLAIN.T
    result = separate_audio(Frame({"left": left, "right": right}), RATE)
    assert result.channels == ("left", "right")
    later = Frame({"take": ["two"] * len(PLAIN), "right": right, "left": left})
    assert_allclose(result.transform(later), result.sources)
    rest = result.remove(later, 0)
    assert list(rest.columns) == ["take", "right", "left"]
    assert_allclose(rest["left"], result.remove(PLAIN, 0)[:, 0])


def test_a_short_clip_is_doubted():
    with pytest.warns(SeparationWarning, match="too short"):
        result = separate_audio(ROOM[:200], RATE)
    assert {component.verdict for component in result.components} == {"weak"}


@pytest.mark.parametrize("x", [ROOM[:1500], np.pad(ROOM[:RATE], [(9 * RATE, 0), (0, 0)])])
def test_neither_one_matrix_nor_silence_makes_a_short_room_reliable(x):
    with pytest.warns(SeparationWarning, match="too short"):
        assert {c.verdict for c in separate_audio(x, RATE).components} == {"weak"}


@short_is_fine
def test_sounds_that_rise_and_fall_together_are_reported():
    x = talkers(1) * np.random.default_rng(1).standard_normal((5 * RATE, 2))
    assert "dependent" in [finding.code for finding in separate_audio(x, RATE).findings]


def test_noise_does_not_turn_a_plain_mix_into_a_room():
    noise = 0.01 * np.random.default_rng(1).standard_normal(PLAIN.shape)
    result = separate_audio(PLAIN + noise, RATE)
    assert result.method == "plain"
    assert matched_sir(result.transform(PLAIN), talkers()).min() > 40


def test_silent_and_repeated_microphones_are_passed_over():
    result = separate_audio(np.column_stack([0 * ROOM[:, 0], ROOM[:, 0], ROOM]), RATE)
    assert [finding.code for finding in result.findings] == ["flat_channel", "rank_reduced"]
    assert result.microphone == 1
    assert recovered(result.sources, HEARD)


@pytest.mark.parametrize(
    ("x", "rate", "cause"),
    [
        (ROOM[:, [0, 0]], RATE, "one distinct channel"),
        (ROOM * [1, 0], RATE, "one distinct channel"),
        (0 * ROOM, RATE, "do not vary"),
        (ROOM[:, :1], RATE, "one channel"),
        (ROOM.T, RATE, "X.T"),
        (np.tile(ROOM, 5), RATE, "at most 8"),
        (ROOM, 0, "rate must be"),
        (ROOM, None, "rate must be"),
    ],
)
def test_bad_input_is_named(x, rate, cause):
    with pytest.raises(InputError, match=cause):
        separate_audio(x, rate)


@pytest.mark.parametrize("k", [2, 4])
def test_swapped_ranges_of_frequency_are_put_back(k):
    spectrum = np.fft.rfft(talkers(k), axis=0)
    middle = slice(len(spectrum) // 4, len(spectrum) // 2)
    spectrum[middle] = np.roll(spectrum[middle], 1, axis=1)
    order = find_order(np.fft.irfft(spectrum, axis=0).T, RATE, 1024)
    assert_array_equal(order[:, 50], order[:, 400])
    assert_array_equal(order[:, 200], (order[:, 50] + 1) % k)


@given(st.integers(1, 12_000), st.integers(0, 600), st.floats(0, 1), st.floats(0, 1))
def test_any_stretch_is_filtered_as_the_whole_would_be(n, reach, a, b):
    rng = np.random.default_rng(n)
    x, taps = rng.standard_normal((n, 2)), rng.standard_normal((1, 2, 2 * reach + 1))
    whole = fftconvolve(x, taps[0].T, axes=0).sum(axis=1)[reach : reach + n]
    start, stop = sorted([round(a * n), round(b * n)])
    assert_allclose(convolve(taps, Blocks.of(x)).read(start, stop)[0], whole[start:stop], atol=1e-9)


def in_office(data, places, microphones, seconds):
    """Clips played at these places in a measured room, as (k, n_samples, p)."""
    heard = []
    for clip, place in places.items():
        dry = resample_poly(soundfile.read(data / "sounds" / f"{clip}.ogg")[0], 320, 441)
        response = soundfile.read(data / "rooms" / f"response_{place}.wav")[0][:, microphones]
        image = fftconvolve(dry[: seconds * 16_000, None], response)
        heard.append(image / image[:, 0].std())
    return np.array(heard)


@pytest.fixture
def office(shared_data):
    return in_office(shared_data, {"speech_198": 1, "vibe_ace": 7}, [4, 8], 13)


@short_is_fine
def test_a_third_source_is_found_in_a_few_seconds_of_a_measured_room(shared_data):
    heard = in_office(shared_data, {"speech_198": 1, "vibe_ace": 4, "fishin": 7}, [4, 8, 12], 6)
    assert len(separate_audio(heard.sum(axis=0), 16_000).components) == 3


def test_three_sources_get_frames_short_enough_to_learn_from(shared_data):
    places = {"speech_198": 1, "speech_5703": 4, "vibe_ace": 7}
    heard = in_office(shared_data, places, [4, 8, 12], 10)
    sources = separate_audio(heard.sum(axis=0), 16_000, 3).sources
    assert matched_correlation(sources, heard[..., 0].T).mean() > 0.905


def test_speech_comes_apart_from_music_in_a_measured_room(office):
    assert recovered(separate_audio(office.sum(axis=0), 16_000).sources, office)


@short_is_fine
@pytest.mark.parametrize("seconds", [1, 2, 3])
def test_a_few_seconds_of_a_room_come_out_no_worse_than_they_went_in(office, seconds):
    def decibels(correlations):
        return np.mean(10 * np.log10(correlations**2 / (1 - correlations**2)))

    for start in range(0, 160_000, 40_000):
        heard = office[:, start : start + seconds * 16_000]
        x, truths = heard.sum(axis=0), heard[..., 0].T
        before = decibels(np.corrcoef(x[:, 0], truths.T)[0, 1:])
        assert decibels(matched_correlation(separate_audio(x, 16_000).sources, truths)) > before
