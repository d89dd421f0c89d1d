import numpy as np
import pytest

import qnn2rtl
from audio.signals import chain, signals
from qnn2rtl import lbir
from qnn2rtl.audio.filters import make_fft, make_log_mel, mel_bank
from qnn2rtl.errors import OptionError
from qnn2rtl.lbir.audio import FRAMES
from qnn2rtl.model import Model


def check(graph, codes, **settings):
    design = qnn2rtl.compile(Model(graph))
    result = qnn2rtl.simulate(design, codes=[codes], simulator="icarus", **settings)
    assert result.codes[0].tolist() == lbir.run(graph, [codes])[0].tolist()
    assert result.latency == design.manifest["latency_cycles"]
    return result


def sound(samples, *ops):
    top = 2 ** (ops[0].bits - 1)
    return chain((samples, 1), -top, top - 1, *ops), signals(samples, ops[0].bits)[..., None]


@pytest.mark.parametrize("frame", FRAMES)
def test_every_frame_size_is_exact_up_to_full_scale(frame):
    window = np.full(frame, 1 if frame in (64, 512) else -1)
    result = check(*sound(frame, make_fft(frame, window=window)), handshake=False)
    assert result.interval == frame + 2


@pytest.mark.parametrize(("hop", "bits", "spectrum"), [(23, 12, "power"), (70, 16, "real"), (64, 5, "power")])
def test_features_are_exact_under_stalls(hop, bits, spectrum):
    bank = make_log_mel(mel_bank(8000, 64, 9), fraction_bits=bits % 4)
    check(*sound(140, make_fft(64, hop, "hann", bits, spectrum), bank))


def tangled_bank(bins):
    """Filters that overlap, end out of order, have holes, or are empty."""
    bank = np.random.default_rng(0).integers(0, 4, (6, bins))
    bank[1], bank[2, 3:], bank[4, :-1], bank[5, :7] = 0, 0, 0, 0
    return make_log_mel(bank, fraction_bits=6, weight_bits=2)


def test_any_filter_bank_follows_an_fft():
    check(*sound(128, make_fft(64), tangled_bank(33)), handshake=False)


@pytest.mark.parametrize("bank", [tangled_bank(9), make_log_mel([[1]], weight_bits=1)])
@pytest.mark.parametrize("top", [1, 2**40])
def test_log_mel_stands_alone(bank, top):
    rng, shape = np.random.default_rng(0), (2, len(bank.weights))
    codes = rng.integers(0, top + 1, (12, *shape)) >> rng.integers(0, top.bit_length(), (12, 2, 1))
    codes[0], codes[1] = 0, top
    check(chain(shape, 0, top, bank), codes)


def test_a_rate_beyond_a_sample_a_clock_is_refused():
    with pytest.raises(OptionError, match="66"):
        qnn2rtl.compile(Model(sound(64, make_fft(64))[0]), interval=32)
