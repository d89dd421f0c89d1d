"""Install conda and a Python for Snakemake into a folder. Any Python 3 that has py-rattler can run this."""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve

PACKAGES = ["python=3.12", "pip", "conda=26.7"]


async def bootstrap(prefix: Path) -> None:
    records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
    (prefix / ".condarc").write_text(
        "channels: [conda-forge]\nchannel_priority: strict\nnotify_outdated_conda: false\n"
    )


if __name__ == "__main__":
    asyncio.run(bootstrap(Path(sys.argv[1])))
