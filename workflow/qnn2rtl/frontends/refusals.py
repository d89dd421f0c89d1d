"""Turns the failures of other libraries into short errors."""

import re
import textwrap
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
