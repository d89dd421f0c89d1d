import shutil

import numpy as np
import pytest
import soundfile

import qnn2rtl
from qnn2rtl.errors import DataError
from qnn2rtl.training import preparation
from qnn2rtl.training.metrics import score
from qnn2rtl.training.options import TrainingOptions
from qnn2rtl.training.running import run_recipe


def tone(path, hertz=500, rate=8000, seconds=0.1, channels=1, subtype="PCM_16", level=0.5):
    path.parent.mkdir(parents=True, exist_ok=True)
    wave = level * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)
    soundfile.write(path, np.tile(wave[:, None], channels), rate, subtype, format="WAV")


def load(source, **options):
    return preparation.load(str(source), seconds=0.1, **options)


def test_other_rates_and_formats_give_the_same_sound(tmp_path):
    tone(tmp_path / "a_plain.wav")
    tone(tmp_path / "a stereo.WAV", rate=44100, channels=2, subtype="PCM_24")
    tone(tmp_path / "b-float.wav", rate=16000, subtype="FLOAT")
    (tmp_path / "._a_plain.wav").write_bytes(b"left by macOS")
    data = load(tmp_path, test_fraction=1)
    assert (data.classes.tolist(), sorted(data.y_test)) == (["a", "b"], [0, 0, 1])
    assert np.abs(data.x_test[:, 0] - 0.5 * np.sin(np.pi * np.arange(800) / 8))[:, 100:-100].max() < 1e-3


@pytest.mark.parametrize("archive", [None, "zip", "gztar"])
def test_folders_give_labels_and_the_split(tmp_path, archive):
    for name in ("train/yes/1", "train/no/1", "train/no/2", "test/no/3", "_background_noise_/1"):
        tone(tmp_path / f"words/{name}.wav")
    data = load(packed(tmp_path, archive))
    assert (data.classes.tolist(), sorted(data.y_train), data.y_test.tolist()) == (["no", "yes"], [0, 0, 1], [0])


def packed(folder, kind):
    return shutil.make_archive(folder / "all", kind, folder, "words") if kind else folder / "words"


def test_a_long_recording_keeps_its_loudest_part(tmp_path):
    for name in ("a_1", "a_2", "b_1"):
        soundfile.write(tmp_path / f"{name}.wav", np.r_[np.zeros(3000), np.full(800, 0.5), np.zeros(99)], 8000)
    assert (load(tmp_path).x_train == 0.5).all()


def test_an_unreadable_file_is_named(tmp_path):
    tone(tmp_path / "a_1.wav")
    tone(tmp_path / "a_2.wav")
    (tmp_path / "b_1.wav").write_bytes(b"RIFF and no more")
    with pytest.raises(DataError, match=r"b_1\.wav: not a sound file"):
        load(tmp_path)


def test_spoken_digits_come_from_a_local_subset(tmp_path, monkeypatch):
    for name in ("3_theo_4", "3_theo_5", "7_lucas_49"):
        tone(tmp_path / f"words/recordings/{name}.wav")
    shutil.make_archive(tmp_path / "copies/fsdd_subset", "xztar", tmp_path / "words")
    monkeypatch.setenv("QNN2RTL_DOWNLOADS", str(tmp_path / "copies"))
    data = load("spoken_digits")
    assert (data.classes[data.y_test].tolist(), len(data.y_train)) == (["3"], 2)


def test_the_keyword_recipe_tells_tones_apart(tmp_path):
    rng = np.random.default_rng(0)
    for word, hertz in (("low", 400), ("middle", 1100), ("high", 2900)):
        for take in range(16):
            tone(tmp_path / f"{word}/{take}.wav", hertz * rng.uniform(0.9, 1.1), level=rng.uniform(0.2, 0.9))
    data, network = load(tmp_path), {"frame": 64, "hop": 64, "bands": 8, "channels": [6]}
    recipe, options = "qnn2rtl.training.brevitas_recipes:keywords", TrainingOptions(epochs=25, batch_size=16)
    model, scores = run_recipe(recipe, "brevitas", network, data, options)
    assert scores == score(qnn2rtl.load(model).predict(data.x_test), data) == {"accuracy": 1.0}
