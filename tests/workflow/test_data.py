import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

from qnn2rtl.errors import DataError
from qnn2rtl.sweeps.downloads import fetch
from qnn2rtl.training import public_sets
from qnn2rtl.training.options import DataOptions
from qnn2rtl.training.preparation import load, prepare

X = np.arange(40.0).reshape(10, 4)
Y = np.arange(10) % 3


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QNN2RTL_DOWNLOADS", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def served(tmp_path):
    """A folder, and its address on a server of the test's own."""
    (folder := tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def test_a_download_is_checked(served):
    folder, address = served
    (folder / "a model.onnx").write_bytes(b"weights")
    assert fetch(f"{address}/a%20model.onnx", sha256(b"weights").upper(), Path("good")).read_bytes() == b"weights"
    with pytest.raises(DataError, match=f"has the SHA-256 {sha256(b'weights')}"):
        fetch(f"{address}/a%20model.onnx", sha256(b"other"), Path("bad"))
    assert not list(Path("bad").iterdir())


def test_a_true_local_copy_spares_the_download(served, monkeypatch):
    for name, content in (("a", b"stale"), ("b/deep", b"weights")):
        Path("local", name).mkdir(parents=True)
        Path("local", name, "m.onnx").write_bytes(content)
    monkeypatch.setenv("QNN2RTL_DOWNLOADS", "local")
    assert fetch(f"{served[1]}/m.onnx", sha256(b"weights"), Path("out")).read_bytes() == b"weights"
    with pytest.raises(DataError, match=r"cannot be downloaded .* QNN2RTL_DOWNLOADS"):
        fetch(f"{served[1]}/m.onnx", sha256(b"newer"), Path("out"))


def write_idx(folder):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 28, 28), np.uint8)
    for part, name in public_sets.IDX_FILES.items():
        array = pixels if part[0] == "x" else np.array([7, 0, 9], np.uint8)
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (folder / name).write_bytes(gzip.compress(header + array.tobytes()))
    return pixels


@pytest.mark.parametrize("local", [False, True])
def test_mnist_is_read_and_recorded(served, monkeypatch, local):
    folder, address = served
    pixels = write_idx(folder)
    monkeypatch.setitem(public_sets.IDX_FOLDERS, "mnist", f"{address}/absent" if local else address)
    monkeypatch.setenv("QNN2RTL_DOWNLOADS", str(folder) if local else "")
    data, used = prepare(DataOptions(source="mnist"))
    assert np.array_equal(data.x_test[data.y_test == 9][0, 0] * 256, pixels[2])
    assert used == {path.name: sha256(gzip.decompress(path.read_bytes())) for path in folder.iterdir()}


def test_other_images_do_not_pass_as_fashion_mnist(served, monkeypatch):
    write_idx(served[0])
    monkeypatch.setitem(public_sets.IDX_FOLDERS, "fashion_mnist", served[1])
    with pytest.raises(DataError, match="not Fashion-MNIST's"):
        load("fashion_mnist")


def test_the_jet_set_from_a_local_file(monkeypatch):
    header = "@relation jets\n@attribute zlogz numeric\n@attribute mass numeric\n@attribute class {g,q,t}\n@data\n"
    Path("hls4ml_lhc_jets_hlf.arff").write_text(header + "".join(f"{-n},{n * n},{'gqt'[n % 3]}\n" for n in range(10)))
    monkeypatch.setenv("QNN2RTL_DOWNLOADS", ".")
    data = load("jets")
    assert list(data.classes) == ["g", "q", "t"]
    assert np.array_equal(data.y_train, -data.x_train[:, 0] % 3)


def test_mnist_5k_is_shuffled():
    data = load("mnist_5k", test_samples=100)
    assert (data.x_train.shape, len(set(data.y_test))) == ((4000, 1, 28, 28), 10)


def test_each_form_of_file_gives_the_same_data_set():
    np.save("x.npy", X)
    np.save("y.npy", Y)
    np.savez("both.npz", x=X, y=np.eye(3)[Y])
    Path("t.csv").write_text(
        "kind,a,b,c,d\n" + "".join(f"{'pqr'[y]},{','.join(map(str, x))}\n" for x, y in zip(X, Y, strict=True))
    )
    for data in (load("x.npy", labels="y.npy"), load("both.npz"), load("t.csv", label_column="kind")):
        assert (len(data.x_train), len(data.x_test), data.outputs) == (8, 2, 3)
        x, y = np.concatenate([data.x_train, data.x_test]), np.concatenate([data.y_train, data.y_test])
        assert np.array_equal(x[x[:, 0].argsort()], X)
        assert np.array_equal(y[x[:, 0].argsort()], Y)


def test_a_given_test_set_is_kept_apart_and_scaled_as_the_training_set():
    np.savez("d.npz", x_train=X[:6], y_train=Y[:6], x_test=X[6:], y_test=Y[6:])
    data = load("d.npz", standardize=True, scale=2, shape=[2, 2])
    expected = 2 * (X[6:] - X[:6].mean(axis=0)) / X[:6].std(axis=0)
    assert np.allclose(np.sort(data.x_test, axis=0), expected.reshape(4, 2, 2))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (Y[:9], "10 samples and 9 labels"),
        (Y - 1, "classes must be words or 0, 1, 2"),
        (Y * 100, "say which in data.task"),
    ],
)
def test_doubtful_labels_are_refused(labels, message):
    np.savez("d.npz", x=X, y=labels)
    with pytest.raises(DataError, match=message):
        load("d.npz")


def test_a_test_table_is_matched_to_the_training_table_by_names(tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    train.write_text("a,b,label\n1,2,caf\u00e9\n3,4,tea\n", "utf-8")
    test.write_text("label,B,A\ncafe\u0301,6,5\n", "utf-8")
    data = load(str(train), test=str(test))
    assert (data.x_test.tolist(), data.y_test.tolist(), data.outputs) == ([[5, 6]], [0], 2)
    test.write_text("a,c,label\n5,6,tea\n")
    with pytest.raises(DataError, match=r"test\.csv: its columns differ .* in \['b', 'c'\]"):
        load(str(train), test=str(test))
