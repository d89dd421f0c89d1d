import math

import numpy as np
import pytest
from scipy.signal import get_window

from audio.signals import chain, signals
from qnn2rtl import lbir
from qnn2rtl.audio.filters import make_fft, make_log_mel, mel_bank
from qnn2rtl.errors import Qnn2RtlError
from qnn2rtl.lbir.audio import FRAMES, LogMel


@pytest.mark.parametrize("window", ["hamming", "hann", "blackman", "boxcar"])
@pytest.mark.parametrize("frame", FRAMES)
def test_noise_is_65_decibels_above_the_error(frame, window):
    op, x = make_fft(frame, window=window), np.random.default_rng(frame).integers(-2048, 2048, (8, frame))
    exact, (real, imaginary) = np.fft.rfft(x * get_window(window, frame)), op.parts(x)[:, :, 0] * op.step
    error = real + 1j * imaginary - exact
    assert 10 * np.log10(np.sum(abs(exact) ** 2) / np.sum(abs(error) ** 2)) > 65


@pytest.mark.parametrize("bits", [2, 12, 16])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("frame", FRAMES)
def test_full_scale_stays_within_the_bounds(frame, sign, bits):
    op = make_fft(frame, window=sign * np.ones(frame), bits=bits)
    graph = chain((frame, 1), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1, op)
    assert lbir.run(graph, [signals(frame, bits)[..., None]])[0].max() == graph.outputs[0].tensor.max


@pytest.mark.parametrize("spectrum", ["power", "real"])
def test_overlapping_frames_follow_numpy(spectrum):
    op, x = make_fft(128, 37, spectrum=spectrum), signals(300)
    frames = np.stack([x[:, start : start + 128] for start in range(0, 300 - 127, 37)], axis=1)
    exact = np.fft.rfft(frames * get_window("hamming", 128)) / op.step
    magnitudes = np.abs(exact if spectrum == "power" else exact.real)
    assert np.abs(np.sqrt(op.run(x[..., None])) - magnitudes).max() < 6


@pytest.mark.filterwarnings("ignore:Empty filters")
@pytest.mark.parametrize(
    ("rate", "frame", "bands", "low", "high"), [(8000, 256, 20, 0, None), (44100, 1024, 40, 90, 9e3)]
)
@pytest.mark.parametrize("norm", ["slaney", None])
def test_the_filter_bank_is_librosas(rate, frame, bands, low, high, norm):
    from librosa.filters import mel

    expected = mel(sr=rate, n_fft=frame, n_mels=bands, fmin=low, fmax=high, norm=norm, dtype=float)
    np.testing.assert_allclose(mel_bank(rate, frame, bands, low, high, bool(norm)), expected, atol=1e-12)


@pytest.mark.parametrize("fraction_bits", [0, 1, 6])
def test_the_logarithm_rounds_down(fraction_bits):
    energies = [*range(600), *(2**place + offset for place in range(9, 61) for offset in (-1, 0, 2**place // 3))]
    codes = LogMel(np.ones((1, 1), int), fraction_bits).run(np.array(energies)[:, None]).ravel()
    for energy, code in zip(energies, codes.tolist(), strict=True):
        dropped = max(energy.bit_length() - fraction_bits - 3, 0)
        # floor(n * log2(e)) is the place of the leading one of e ** n.
        assert code == (max(energy >> dropped << dropped, 1) ** 2**fraction_bits).bit_length() - 1
        assert math.log2(max(energy, 1)) - code / 2**fraction_bits < 1.4 / 2**fraction_bits


def test_the_operators_survive_a_file(tmp_path):
    graph = chain((200, 1), -2048, 2047, make_fft(64, 50), make_log_mel(mel_bank(8000, 64, 5), 2))
    lbir.save(graph, tmp_path / "audio.lbir")
    x = [signals(200)[..., None]]
    assert lbir.run(lbir.load(tmp_path / "audio.lbir"), x)[0].tolist() == lbir.run(graph, x)[0].tolist()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_fft(400), "it must have 64, 128"),
        (lambda: make_fft(64, 0), "hop is 0"),
        (lambda: make_fft(64, window="kaiser"), "give an array"),
        (lambda: make_fft(64, window=np.full(64, 2)), "divide it by its peak"),
        (lambda: make_log_mel(-np.ones((2, 33))), "none negative"),
        (lambda: mel_bank(8000, 64, 5, high=5000), "4000.0 Hz"),
        (lambda: chain((63, 1), -2048, 2047, make_fft(64)), "fewer than a frame"),
        (lambda: chain((64, 1), 0, 4095, make_fft(64)), "signed 12-bit"),
        (lambda: chain((64, 1), -8, 7, make_fft(64), make_log_mel(np.ones((2, 32)))), "takes 32 bins"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(Qnn2RtlError, match=message):
        make()
