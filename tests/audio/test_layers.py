import numpy as np
import pytest
import torch
from brevitas import nn as qnn
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.util.cleanup import cleanup_model
from torch import nn

import qnn2rtl
from audio.signals import signals
from qnn2rtl import frontends
from qnn2rtl.audio.filters import mel_bank
from qnn2rtl.audio.layers import Fft, LogMel
from qnn2rtl.errors import DataError

SOUND = (signals(200)[:, None] / 2048 * 1.01).astype(np.float32)
BANK = mel_bank(8000, 64, 6)


def features():
    return [Fft(64, 40, window="hann"), LogMel(BANK, fraction_bits=2)]


def classifier():
    torch.manual_seed(0)
    codes = qnn.QuantIdentity(bit_width=6, scaling_impl_type="const", scaling_init=64.0)
    return [
        *features(),
        codes,
        qnn.QuantConv1d(6, 3, 2, bias=False, weight_scaling_impl_type="const", weight_scaling_init=127 / 128),
    ]


@pytest.mark.parametrize("layers", [lambda: [Fft(64, spectrum="real", bits=16)], features, classifier])
def test_pytorch_qonnx_and_the_interpreter_agree_to_the_bit(layers):
    network = nn.Sequential(*layers())
    expected = network(torch.from_numpy(SOUND)).tolist()
    exported = frontends.load(network, samples=SOUND)
    assert qnn2rtl.load(exported).predict(SOUND).tolist() == expected
    model = cleanup_model(ModelWrapper(exported))
    assert [execute_onnx(model, {"global_in": x[None]})["global_out"][0].tolist() for x in SOUND[:3]] == expected[:3]


def test_a_float_network_behind_the_features_is_calibrated():
    torch.manual_seed(0)
    network = nn.Sequential(*features(), nn.Conv1d(6, 4, 2), nn.ReLU(), nn.Flatten(), nn.Linear(12, 3))
    expected = network(torch.from_numpy(SOUND)).detach().numpy()
    error = qnn2rtl.load(network, SOUND, calibration=SOUND).predict(SOUND) - expected
    assert error.std() < expected.std() / 30


def test_log_mel_stands_alone():
    spectrum, layer = np.random.default_rng(0).integers(0, 2**20, (4, 33, 3)).astype(np.float32), LogMel(BANK)
    expected = np.floor(np.log2(np.rint(BANK / BANK.max() * 1023) @ spectrum))
    assert layer(torch.from_numpy(spectrum)).tolist() == expected.tolist()
    assert qnn2rtl.load(layer, spectrum, input_type="uint20").predict(spectrum).tolist() == expected.tolist()


def test_the_unit_gives_the_power_of_torch_stft():
    layer, sound = Fft(128, 50), torch.from_numpy(SOUND[:2].clip(-1, 1))
    power = torch.stft(sound[:, 0], 128, 50, window=torch.hamming_window(128), center=False, return_complex=True)
    assert ((layer(sound) * layer.unit).sqrt() - power.abs()).abs().max() < 0.01


def test_a_missing_channel_axis_is_named():
    with pytest.raises(DataError, match=r"\(batch, 1, samples\)"):
        Fft(64)(torch.zeros(2, 64))
