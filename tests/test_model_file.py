import json
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unmix import AudioSeparation, Component, Finding, InputError, Separation, load, model_file

ARRAYS = ["mean", "sphering", "rotation", "unmixing", "mixing", "eigenvalues"]


def make_model(k=2, p=3):
    rng = np.random.default_rng(0)
    return Separation(
        mean=rng.normal(size=p),
        sphering=rng.normal(size=(p, k)).T,
        rotation=rng.normal(size=(k, k)),
        mixing=rng.normal(size=(p, k)),
        eigenvalues=rng.random(p),
        history=(0.1, 1e-5),
        method="fastica",
        converged=True,
        n_iter=7,
        n_samples=1000,
        components=(
            Component(
                variance_share=1 / 3, excess_kurtosis=-1.2, leakage_db=-30.5, verdict="reliable"
            ),
        )
        * k,
        findings=(Finding("flat_channel", "Channel 2 is flat.", channels=(2,)),),
        channels=tuple(f"E{i}" for i in range(p)),
        rate=250.0,
    )


def contents(model):
    """Every field in a form that compares bit for bit, and tells tuples from lists."""
    values = {field.name: getattr(model, field.name) for field in fields(model)}
    return {
        name: (value.dtype, value.shape, value.tobytes()) if name in ARRAYS else repr(value)
        for name, value in values.items()
    }


def rewrite(path, entries, **members):
    """Change some header entries and archive members of a model file; `...` deletes one."""

    def changed(old, new):
        return {name: value for name, value in (old | new).items() if value is not ...}

    with np.load(path) as file:
        header = json.dumps(changed(json.loads(str(file["header"])), entries))
        members = changed({**file, "header": header}, members)
    np.savez(path, **members)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.npz"


@pytest.fixture
def saved(tmp_path):
    make_model().save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@given(
    names=st.lists(st.text(), min_size=2, max_size=5).map(tuple),
    k=st.integers(1, 2),
    findings=st.lists(st.builds(Finding, samples=...), max_size=3).map(tuple),
    component=st.builds(Component),
    rate=st.none() | st.floats(1e-3, 1e9),
)
def test_round_trip_is_exact(scratch, names, k, findings, component, rate):
    model = make_model(k, len(names))
    model = replace(model, channels=names, findings=findings, components=(component,) * k)
    model = replace(model, rate=rate)
    model.save(scratch)
    assert contents(load(scratch)) == contents(model)


@pytest.mark.parametrize("channels", [None, ("", "nul\0", "脳波 🧠 \udcff")])
def test_awkward_names_survive(saved, channels):
    replace(make_model(), channels=channels).save(saved)
    assert load(saved).channels == channels


def test_numpy_scalars_come_back_as_python_values(saved):
    scalars = {"converged": np.True_, "n_iter": np.int64(7), "rate": np.float32(250)}
    replace(make_model(), **scalars).save(saved)
    assert contents(load(saved)) == contents(make_model())


@pytest.mark.parametrize("leakage", [np.inf, -np.inf, np.nan])
def test_fields_are_read_by_their_annotations(saved, leakage):
    @dataclass(frozen=True)
    class Judged(Separation):
        leakage_db: float = 0.0
        verdict: Literal["reliable", "weak"] | None = None

    assert model_file.read(saved, {"matrix": Judged}).verdict is None
    model = Judged(**vars(load(saved)), leakage_db=leakage, verdict="weak")
    model_file.write(saved, "matrix", model)
    assert contents(model_file.read(saved, {"matrix": Judged})) == contents(model)
    assert contents(load(saved)) == contents(make_model())
    rewrite(saved, {"verdict": "splendid"})
    with pytest.raises(InputError, match="'verdict' cannot be 'splendid'"):
        model_file.read(saved, {"matrix": Judged})


def test_plain_numpy_reads_the_documented_format(saved):
    model = make_model()
    with np.load(saved, allow_pickle=False) as file:
        assert sorted(file) == sorted(["header", *ARRAYS])
        np.testing.assert_array_equal(file["unmixing"], model.rotation @ model.sphering)
        header = json.loads(str(file["header"]))
    assert (header["format"], header["version"], header["kind"]) == ("unmix", 1, "matrix")
    assert (header["channels"], header["rate"]) == (["E0", "E1", "E2"], 250)
    assert header["components"][0].keys() == asdict(model.components[0]).keys()


@pytest.mark.parametrize(
    ("name", "kind"),
    [("matrix", Separation), ("plain", AudioSeparation), ("room", AudioSeparation)],
)
def test_files_of_the_first_release_open_whole(name, kind):
    """That release wrote these. Never write them again: add files for a new version."""
    path = Path(__file__).parent / "models" / f"{name}-1.npz"
    model = load(path)
    assert type(model) is kind
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(str(arrays.pop("header")))
    assert header["version"] == 1
    for member, stored in arrays.items():
        np.testing.assert_allclose(getattr(model, member), stored, rtol=1e-12)
    for key in header.keys() - {"format", "version", "kind"}:
        assert json.loads(json.dumps(getattr(model, key), default=asdict)) == header[key]
    X = np.random.default_rng(0).laplace(size=(1000, 2)) @ model.mixing.T + model.mean
    np.testing.assert_allclose(model.remove(X, [0, 1]) - model.mean, 0, atol=1e-9)


def test_the_path_is_used_as_given_and_the_bytes_are_reproducible(saved):
    other = saved.with_name("no-suffix")
    make_model().save(str(other))
    assert set(saved.parent.iterdir()) == {saved, other}
    assert other.read_bytes() == saved.read_bytes()


def test_either_byte_order_loads(saved):
    rewrite(saved, {}, mean=make_model().mean.astype(">f8"))
    assert contents(load(saved)) == contents(make_model())


@pytest.mark.parametrize(
    ("entries", "members", "cause"),
    [
        ({"version": 2}, {"mean": ...}, "version 2, is newer.*Upgrade"),
        ({"version": "1"}, {}, "'version' cannot be '1'"),
        ({"kind": "room"}, {"mean": ...}, "kind, 'room', is unknown"),
        ({"kind": []}, {}, "is unknown"),
        ({"format": "other"}, {}, "not an unmix model"),
        ({"method": ...}, {}, "'method' is missing"),
        ({"n_iter": None}, {}, "'n_iter' cannot be None"),
        ({"channels": "abc"}, {}, "'channels' cannot be 'abc'"),
        ({"channels": ["a"]}, {}, "'channels' has shape"),
        ({"components": []}, {}, "'components' has shape"),
        ({"findings": [{"code": "drift"}]}, {}, "'message' is missing"),
        ({}, {"header": ...}, "not an unmix model: it has no header"),
        ({}, {"header": np.arange(3)}, "not JSON"),
        ({}, {"header": "[]"}, "another format"),
        ({}, {"mixing": ...}, "'mixing' is missing"),
        ({}, {"mixing": np.ones((2, 3))}, r"'mixing' has shape \(2, 3\)"),
        ({}, {"mean": np.ones((3, 1))}, "'mean' has shape"),
        ({}, {"mean": np.ones(())}, "'mean' has shape"),
        ({}, {"mean": np.ones(0)}, "'mean' has shape"),
        ({}, {"mean": np.ones(3, complex)}, "'mean' holds complex128"),
        ({}, {"rotation": np.full((2, 2), np.nan)}, "'rotation' .* not finite"),
        ({}, {"mean": np.ones(3, object)}, "'mean' cannot be read.*pickle"),
    ],
)
def test_wrong_contents_are_named(saved, entries, members, cause):
    rewrite(saved, entries, **members)
    with pytest.raises(InputError, match=rf"model\.npz: .*{cause}"):
        load(saved)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "directory|denied"),
        (lambda path: path.touch(), "cut short"),
        (lambda path: path.write_text("1,2\n3,4\n"), "not an .npz"),
        (lambda path: np.save(path, np.eye(3)), "not an .npz"),
    ],
)
def test_other_files_are_named(tmp_path, make, cause):
    make(tmp_path / "other.npy")
    with pytest.raises(InputError, match=rf"other\.npy: .*({cause})"):
        load(tmp_path / "other.npy")


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_truncated_file_is_refused(scratch, share):
    make_model().save(scratch)
    whole = scratch.read_bytes()
    scratch.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="cut short"):
        load(scratch)


@settings(max_examples=200)
@given(data=st.data())
def test_corruption_is_refused_or_harmless(scratch, data):
    model = make_model()
    model.save(scratch)
    damaged = bytearray(scratch.read_bytes())
    # The index at the end of the archive has no checksum, so aim there half of the time.
    places = st.integers(0, len(damaged) - 1) | st.integers(
        damaged.find(b"PK\1\2"), len(damaged) - 1
    )
    for place in data.draw(st.lists(places, min_size=1, max_size=3)):
        damaged[place] ^= data.draw(st.integers(1, 255))
    scratch.write_bytes(damaged)
    try:
        loaded = load(scratch)
    except InputError:
        return
    assert contents(loaded) == contents(model)
