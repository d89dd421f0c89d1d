"""The long run of the random-graph test: exact reference against interpreter, and some graphs through Verilog.

python benchmarks/random_graphs.py --graphs 2000 --verilog 300
python benchmarks/random_graphs.py --seeds 17 --verilog 1 --save FOLDER     one graph again, kept as an .onnx file
"""

import argparse
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in ("workflow", "tests")]

import onnx  # noqa: E402

from qnn2rtl.errors import Qnn2RtlError, VerificationError  # noqa: E402
from qnn2rtl.progress import progress  # noqa: E402
from support.differential import check_interpreter, check_verilog, draw_design, lowered  # noqa: E402
from support.random_graphs import Case, random_case  # noqa: E402


def verdict(case: Case, through_verilog: bool, arguments: argparse.Namespace) -> tuple[str, str]:
    """How far a case got, and what stopped it."""
    stage = "lowering"
    try:
        graph = lowered(case)
        stage = "interpreter"
        check_interpreter(case, graph)
        if through_verilog:
            stage = "hardware"
            design = draw_design(case.seed, graph, arguments.streamed)
            if design.manifest["estimate"]["luts"] <= arguments.max_luts:
                stage = f"Verilog of {design}"
                check_verilog(case, design)
                return f"exact in {'unrolled' if design.manifest['interval_cycles'] == 1 else 'streamed'} Verilog", ""
    except VerificationError as error:
        return "differs", f"{stage}: {error}"
    except Qnn2RtlError as error:
        return "refused", f"{stage}: {error}"
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        outcome = "differs" if isinstance(error, AssertionError) and "qnn2rtl/" not in place.filename else "crashed"
        return outcome, f"{stage}: {error!r} at {Path(place.filename).name}:{place.lineno}"
    return "exact in the interpreter", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--graphs", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, nargs="+", help="these seeds alone")
    parser.add_argument("--verilog", type=int, default=300, help="how many of the graphs go through Verilog too")
    parser.add_argument("--streamed", type=float, default=0.6, help="the share of those with an interval over 1")
    parser.add_argument("--max-luts", type=int, default=1500, help="larger designs are generated but not simulated")
    parser.add_argument("--save", type=Path, help="a folder for the models")
    arguments = parser.parse_args()
    tally, simulated, start = Counter[str](), 0, time.perf_counter()
    for seed in progress(arguments.seeds or range(arguments.first, arguments.first + arguments.graphs), "graphs"):
        case = random_case(seed)
        if arguments.save:
            arguments.save.mkdir(parents=True, exist_ok=True)
            onnx.save(case.model, arguments.save / f"random_{seed}.onnx")
        outcome, reason = verdict(case, simulated < arguments.verilog, arguments)
        simulated += outcome.endswith("Verilog") or reason.startswith("Verilog")
        tally[outcome] += 1
        if reason:
            print(f"seed {seed} {outcome} in {' '.join(reason.split())}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()), end="")
    print(f"; {time.perf_counter() - start:.0f} s")
    return int(tally["differs"] + tally["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
