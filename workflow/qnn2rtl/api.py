"""The short way through all the stages, which the command line shares."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qnn2rtl import frontends, lbir
from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.frontends.calibration import is_float, quantize
from qnn2rtl.frontends.cleanup import clean
from qnn2rtl.lowering import lower
from qnn2rtl.model import Model
from qnn2rtl.options.calibration import CalibrationOptions
from qnn2rtl.options.groups import ALL_GROUPS, MODEL_GROUPS, check_names, names_of, pick
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.options.importing import CleanupOptions, ImportOptions
from qnn2rtl.options.lowering import LoweringOptions
from qnn2rtl.rtl.design import Design


def load(source: Any, samples: Any = None, **options: Any) -> Model:
    """Read a file, a Brevitas module or a QKeras model, and lower it.

    `samples` give a module its input shape, and its export is checked on them. The keywords are the command line's
    options, as in `input_type="int8"`.
    """
    check_names(options, *MODEL_GROUPS.values())
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if isinstance(source, Model) or (path and path.suffix.lower() == ".lbir"):
        if options:
            raise OptionError(f"{next(iter(options))!r} cannot change a lowered model; give it with the original one")
        return source if isinstance(source, Model) else Model(lbir.load(source))
    importing, cleanup = pick(ImportOptions, options), pick(CleanupOptions, options)
    calibration, lowering = pick(CalibrationOptions, options), pick(LoweringOptions, options)
    with _naming(path):
        qonnx = clean(frontends.load(source, importing, samples), cleanup)
        if options.keys() & names_of(CalibrationOptions) or is_float(qonnx):
            qonnx = quantize(qonnx, None, calibration)
        return Model(lower(qonnx, lowering, path.stem if path else "model"))


def compile(model: Any, samples: Any = None, **options: Any) -> Design:
    """Make hardware of a Model, or of anything that `load` takes. The keywords are the command line's options."""
    from qnn2rtl.hardware import generate

    check_names(options, *ALL_GROUPS.values())
    hardware = pick(HardwareOptions, options)
    others = {name: value for name, value in options.items() if name not in names_of(HardwareOptions)}
    return generate(load(model, samples, **others).graph, hardware)


@contextmanager
def _naming(path: Path | None) -> Iterator[None]:
    """Put the file's name ahead of a refusal that lacks it."""
    try:
        yield
    except (ModelError, OptionError) as error:
        if path is None or str(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from error
