"""Beats are laid out as the manifest says."""

import numpy as np
import pytest

from qnn2rtl.simulation.streams import Stream


@pytest.mark.parametrize(
    ("lanes", "lane_bits", "bits", "signed"), [(3, 5, 4, True), (7, 1, 1, False), (2, 70, 63, True)]
)
def test_packing_matches_plain_integers(lanes, lane_bits, bits, signed):
    stream = Stream("x", 7, lanes, lane_bits, bits, signed, lanes * lane_bits)
    low = -(1 << bits - 1) * signed
    codes = np.random.default_rng(0).integers(low, low + (1 << bits), (3, 7))
    beats = [sample[start : start + lanes] for sample in codes.tolist() for start in range(0, 7, lanes)]
    words = [sum(code % (1 << lane_bits) << lane * lane_bits for lane, code in enumerate(beat)) for beat in beats]
    packed = stream.pack(codes)
    assert [int.from_bytes(row.tobytes()) for row in packed] == words
    assert np.array_equal(stream.unpack(packed)[:, :7], codes)
