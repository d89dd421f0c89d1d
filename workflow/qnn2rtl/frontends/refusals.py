"""Turns the failures of other libraries into short errors, and holds back their chatter."""

import logging
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from qnn2rtl.errors import ModelError, Qnn2RtlError

TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;]*m")


@contextmanager
def refusing(what: str, remedy: str, kind: type[Qnn2RtlError] = ModelError) -> Iterator[None]:
    """Report any failure of the block in one line. Frameworks raise every kind of exception on a bad file."""
    try:
        yield
    except Qnn2RtlError:
        raise
    except Exception as error:
        cause = textwrap.shorten(TERMINAL_STYLE.sub("", str(error)), 240) or type(error).__name__
        raise kind(f"{what} ({cause}): {remedy}") from error


@contextmanager
def quiet(*loggers: str) -> Iterator[None]:
    """Hold back a converter's warnings and logs. What matters in them comes out as a refusal or a failed check."""
    levels = {logger: logger.level for logger in map(logging.getLogger, loggers)}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
