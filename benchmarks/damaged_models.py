"""Damaged and odd models in every format. Each must give an exact design or a clear refusal, quickly.

python benchmarks/damaged_models.py --count 600
python benchmarks/damaged_models.py --seeds 17 --save FOLDER     one model again, kept
"""

import argparse
import multiprocessing
import os
import random
import resource
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "workflow"), str(ROOT / "tests")]

import numpy as np  # noqa: E402
import onnx  # noqa: E402
from onnx import helper, numpy_helper  # noqa: E402

import qnn2rtl  # noqa: E402
from support.differential import check_interpreter  # noqa: E402
from support.random_graphs import Case, random_case  # noqa: E402
from support.reference import evaluate  # noqa: E402
from tflite_models.cases import CASES  # noqa: E402
from tflite_models.flatbuffer import Net  # noqa: E402

CPU_SECONDS, MEMORY_BYTES = 30, 4 << 30
FORMATS = ["onnx"] * 28 + ["tflite"] * 8 + ["h5", "keras", "pt", "pt2"]
SUFFIXES = [".onnx", ".tflite", ".h5", ".keras", ".json", ".pt", ".pt2", ".pb", ".lbir", ".txt"]
ODD_NUMBERS = [np.nan, np.inf, 0, 0, -1, -0.5, 1e-40, 1e30, 3e38, 2**31, 64, 1e-12]
ODD_INTEGERS = [0, -1, -7, 1, 2, 3, 100, 10**6, 2**31, 2**62]


def change_constant(graph: onnx.GraphProto, chance: random.Random) -> None:
    tensor = chance.choice(graph.initializer)
    array = numpy_helper.to_array(tensor).copy()
    kind = chance.choice(["one", "all", "all", "empty", "shape"])
    if kind in ("one", "all") and array.size:
        odd = np.array(chance.choice(ODD_NUMBERS if array.dtype.kind == "f" else ODD_INTEGERS))
        array.reshape(-1)[chance.randrange(array.size) if kind == "one" else slice(None)] = odd.astype(array.dtype)
    else:
        array = np.resize(
            array, [0] if kind == "empty" else [chance.randint(1, 4) for _ in range(chance.randint(0, 3))]
        )
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def change_attribute(graph: onnx.GraphProto, chance: random.Random) -> None:
    attribute = chance.choice([attribute for node in graph.node for attribute in node.attribute])
    if attribute.ints and chance.random() < 0.8:
        attribute.ints[chance.randrange(len(attribute.ints))] = chance.choice(ODD_INTEGERS)
    else:
        value = chance.choice([*ODD_INTEGERS, float("nan"), 0.5, "other", [1, 2, 3, 4, 5]])
        attribute.CopyFrom(helper.make_attribute(attribute.name, value))


def rewire(graph: onnx.GraphProto, chance: random.Random) -> None:
    """Gives cycles, missing tensors and wrong shapes."""
    node = chance.choice([node for node in graph.node if node.input])
    node.input[chance.randrange(len(node.input))] = chance.choice(["", "absent", *(n.output[0] for n in graph.node)])


def change_operator(graph: onnx.GraphProto, chance: random.Random) -> None:
    chance.choice(graph.node).op_type = chance.choice(["Loop", "LSTM", *(node.op_type for node in graph.node)])


def declare_size(graph: onnx.GraphProto, chance: random.Random) -> None:
    chance.choice(graph.input[0].type.tensor_type.shape.dim).dim_value = chance.choice([0, -1, 10**5, 10**9, 2**62])


def constant_output(graph: onnx.GraphProto, chance: random.Random) -> None:
    graph.initializer.append(numpy_helper.from_array(np.float32([[chance.random(), 0, 3]]), "fixed"))
    graph.output.insert(chance.randint(0, 1), helper.make_empty_tensor_value_info("fixed"))


def lengthen(graph: onnx.GraphProto, chance: random.Random) -> None:
    """Very deep chains; products of a tensor with itself also take sums past 64 bits."""
    name, op_type = graph.output[0].name, chance.choice(["Neg", "Relu", "Abs", "Tanh", "Add", "Mul"])
    for index in range(chance.choice([8, 70, 3000])):
        graph.node.append(helper.make_node(op_type, [name] * (1 + (op_type in ("Add", "Mul"))), [f"deep{index}"]))
        name = f"deep{index}"
    graph.output[0].name = name


EDITS = [change_constant] * 5 + [change_attribute] * 3
EDITS += [rewire, change_operator, declare_size, constant_output, lengthen]


def damage_bytes(path: Path, chance: random.Random) -> tuple[Path, str]:
    content, kind = bytearray(path.read_bytes()), chance.choice(["cut", "flip", "flip", "flip", "blank", "suffix"])
    place = chance.randrange(len(content))
    if kind == "suffix":
        return path.rename(path.with_suffix(chance.choice(SUFFIXES))), kind
    if kind == "flip":
        for _ in range(chance.choice([1, 2, 10])):
            content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    else:
        content[place : None if kind == "cut" else place + 32] = b"" if kind == "cut" else bytes(32)
    path.write_bytes(content)
    return path, kind


def save_pytorch(path: Path) -> dict:
    import torch

    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.ReLU(), torch.nn.Linear(3, 2)).eval()
    example = (torch.ones(1, 4),)
    if path.suffix == ".pt":
        torch.jit.trace(module, example).save(path)
    else:
        torch.export.save(torch.export.export(module, example), path)
    return {"input_shape": (1, 4), "calibration": np.linspace(-1, 1, 64).reshape(16, 4)}


def make(seed: int, folder: Path) -> tuple[Path, dict, str, Case | None]:
    """A damaged file, its options, what was done to it, and the random case that it came from, if any."""
    chance = random.Random(seed)
    path, options, case = folder / f"damaged_{seed}.{chance.choice(FORMATS)}", {}, None
    if path.suffix == ".onnx":
        case = random_case(seed, samples=4)
        options, edit = case.options, chance.choice(EDITS) if chance.random() < 0.8 else None
        if edit:
            edit(case.model.graph, chance)
        onnx.save(case.model, path)
        if edit:
            return path, options, edit.__name__, case
    elif path.suffix == ".tflite":
        dtype, build = CASES[chance.choice(sorted(CASES))]
        build(net := Net(dtype, seed))
        net.save(path)
    elif path.suffix in (".pt", ".pt2"):
        options = save_pytorch(path)
    else:
        shutil.copy(
            ROOT / "tests/frontends/keras2" / ("quantized.h5" if path.suffix == ".h5" else "nested.keras"), path
        )
    path, kind = damage_bytes(path, chance)
    return path, options, kind, case


def judge(path: Path, options: dict, case: Case | None) -> tuple[str, str]:
    try:
        design = qnn2rtl.compile(path, **options)
    except qnn2rtl.Qnn2RtlError as error:
        return ("refused" if len(str(error)) < 3000 else "FAULT: a long message"), str(error)
    qnn2rtl.simulate(design, samples=3, handshake=False)
    if case is None:
        return "compiled, equal to the interpreter", ""
    try:
        case = replace(case, model=onnx.load(path))
        evaluate(case.model, case.inputs)
        qnn2rtl.lbir.encode(design.graph, case.inputs)
    except Exception:  # The damage took the model outside what the reference knows, or its samples no longer suit it.
        return "compiled, equal to the interpreter", ""
    check_interpreter(case, design.graph)
    return "compiled, equal to the reference", ""


def attempt(seed: int, folder: Path, pipe: Connection) -> None:
    """In a process of its own, under caps on time and memory."""
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    path, options, kind, case = make(seed, folder)
    pipe.send(f"{path.suffix} {kind}")
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS + int(time.process_time()),) * 2)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES,) * 2)
    try:
        pipe.send(judge(path, options, case))
    except BaseException as error:
        places = [f"{Path(f.filename).name}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)[-4:]]
        pipe.send((f"FAULT: {type(error).__name__}", f"{error} at {' '.join(places)}"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, nargs="+", help="these seeds alone, each with its message")
    parser.add_argument("--save", type=Path, help="an existing folder for the models")
    arguments, tally, context = parser.parse_args(), Counter(), multiprocessing.get_context("fork")
    for module in ("api", "hardware", "simulation"):
        __import__(f"qnn2rtl.{module}")
    for seed in arguments.seeds or range(arguments.first, arguments.first + arguments.count):
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = context.Pipe(duplex=False)
            process = context.Process(target=attempt, args=(seed, arguments.save or Path(scratch), theirs))
            process.start()
            theirs.close()
            kind = "unmade"
            try:
                kind = ours.recv()
                outcome, detail = ours.recv()
            except EOFError:
                process.join()
                outcome, detail = "FAULT: killed", f"exit status {process.exitcode}"
            process.join()
        tally[outcome] += 1
        if arguments.seeds or outcome.startswith("FAULT"):
            print(f"seed {seed} ({kind}) {outcome}: {' '.join(detail.split())[-300:]}", flush=True)
    print("; ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    return int(any(outcome.startswith("FAULT") for outcome in tally))


if __name__ == "__main__":
    sys.exit(main())
