"""`--layer NAME:key=value,...`: an expert's limits on the forms of one layer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from qnn2rtl.errors import OptionError

_SETTING = re.compile(
    r"\s*(?:(form)\s*=\s*(unrolled|folded)|(lanes|interval)\s*=\s*(0*[1-9]\d*)|(dsps)\s*=\s*(\d+))\s*"
)


@dataclass(frozen=True)
class Override:
    """`lanes` is the exact number of codes in an input beat; `interval` and `dsps` are upper limits."""

    form: str | None = None
    lanes: int | None = None
    interval: int | None = None
    dsps: int | None = None

    def allows(self, kind: str, lanes: int, dsps: float) -> bool:
        return self.form in (None, kind) and self.lanes in (None, lanes) and (self.dsps is None or dsps <= self.dsps)

    def __str__(self) -> str:
        return ",".join(f"{key}={value}" for key, value in vars(self).items() if value is not None)


def parse_overrides(texts: Iterable[object]) -> dict[str, Override]:
    """The override for each name. A name may itself hold colons."""
    settings: dict[str, dict[str, str | int]] = {}
    for text in texts:
        name, _, rest = str(text).rpartition(":")
        matches = [_SETTING.fullmatch(setting) for setting in rest.split(",")]
        if not name or not all(matches):
            raise OptionError(
                f"--layer is {text!r}; it must be NAME: and then any of form=unrolled, form=folded, lanes=N, "
                "interval=N and dsps=N, with commas between"
            )
        for match in filter(None, matches):
            key, value = filter(None, match.groups())
            settings.setdefault(name, {})[key] = value if key == "form" else int(value)
    return {name: Override(**values) for name, values in settings.items()}  # type: ignore[arg-type]
