"""Area and clock on an ECP5, beside alkaid: each matrix as one stage of logic between registers.

Usage: python benchmarks/clock_alkaid.py [CASE ...]
"""

import argparse
from pathlib import Path

from area import compiled, installed_peer, peer_files, peer_settings
from area_cases import MAIN

from qnn2rtl.synthesis.placement import place_and_route, place_and_route_files

MATRICES = [name for name in MAIN if name.startswith("m")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of {', '.join(MATRICES)} (default: all)")
    parser.add_argument("--work", type=Path, default=Path("build/area"))
    arguments = parser.parse_args()
    work = arguments.work.absolute()
    for case in arguments.cases or MATRICES:
        (work / case).mkdir(parents=True, exist_ok=True)
        model = MAIN[case](work / case)
        compiled(model, work / case / "ecp5", "ecp5", 0)
        print(f"{case}, qnn2rtl: {place_and_route(work / case / 'ecp5')}", flush=True)
        for settings in peer_settings(model):
            _, files, _ = peer_files(model, installed_peer(work), settings)
            print(f"{case}, alkaid with {settings}: {place_and_route_files(files, 'peer')}", flush=True)


if __name__ == "__main__":
    main()
