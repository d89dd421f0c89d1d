"""The FFT and the log-mel filter bank."""

import numpy as np

from qnn2rtl.custom_ops import DOMAIN
from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.audio import Fft, LogMel
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.exact import is_whole
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.layout import channels_last
from qnn2rtl.lowering.mixing import weighted_sum
from qnn2rtl.lowering.registry import choice, handles
from qnn2rtl.lowering.settling import settle
from qnn2rtl.lowering.site import Site
from qnn2rtl.lowering.value import Value


def _along_time(site: Site, op: Fft | LogMel, x: Value) -> Value:
    if len(x.shape) != 3:
        raise ModelError(f"its input has the shape {list(x.shape)}; it must be (batch, channels, time)")
    form = settle(site.emit, x.arranged(site, channels_last(3)).form)
    site.inputs.require_codes(form.terms)
    if not all(map(is_whole, (form.offset, *form.terms.values()))):
        raise ModelError("its input must be whole numbers; quantize it with a scale of 1")
    result = site.emit(op, weighted_sum(site.emit, form.terms, form.offset))
    return Value.stored(Sum.of(result), (1, *result.shape[::-1]), channels_last(3))


@handles("Fft", domains=(DOMAIN,))
def fft(site: Site, x: Value, window: Constant, *, frame: int, hop: int, bits: int, spectrum: str) -> Value:
    """The windowed spectrum of frames of 64 to 1,024 samples."""
    choice("frame", frame, window.array.size)
    return _along_time(site, Fft(window.array.astype(np.int64), hop, bits, spectrum), x)


@handles("LogMel", domains=(DOMAIN,))
def log_mel(site: Site, x: Value, weights: Constant, *, fraction_bits: int) -> Value:
    """The integer log2 of a filter bank's energies."""
    return _along_time(site, LogMel(np.ascontiguousarray(weights.array.T, np.int64), fraction_bits), x)
