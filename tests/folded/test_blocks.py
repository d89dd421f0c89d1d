"""Each hand-written block against a model of it in Python."""

import random
import subprocess
from importlib.resources import files

import pytest

from folded.replay import replay

BLOCKS = sorted(str(path) for path in (files("qnn2rtl.rtl.folded") / "blocks").iterdir())
CLOCKS = 150


def check(kind, clocks, memories=None, **parameters):
    clocks = [(inputs, {port: (value, -1) for port, value in outputs.items()}) for inputs, outputs in clocks]
    replay(BLOCKS, f"folded_{kind}", clocks, parameters, memories)


def pipelined(draw, latency):
    """`draw` gives one clock's inputs, and the outputs that they lead to."""
    inputs, outputs = zip(*(draw(random.Random(time)) for time in range(CLOCKS)), strict=True)
    return zip(inputs, [{}] * latency + list(outputs), strict=False)


def controls():
    """Resets and steps, the first clock being a reset."""
    rng = random.Random(0)
    return [(int(time == 0 or rng.random() < 0.04), int(rng.random() < 0.7), rng) for time in range(CLOCKS)]


def pack(values, bits):
    return sum(value % (1 << bits) << (index * bits) for index, value in enumerate(values))


@pytest.mark.parametrize("path", BLOCKS)
def test_lint(path):
    lint = subprocess.run(
        ["verilator", "--lint-only", "-Wall", "-y", path.rpartition("/")[0], path], capture_output=True
    )
    assert lint.returncode == 0, lint.stderr.decode()


@pytest.mark.parametrize("period", [1, 4, 6])
def test_counter(period):
    clocks, count = [], None
    for reset, step, _ in controls():
        clocks.append(({"reset": reset, "step": step}, {"count": count, "last": count == period - 1} if clocks else {}))
        count = 0 if reset else (count + step) % period
    check("counter", clocks, PERIOD=period)


@pytest.mark.parametrize("distributed", [0, 1])
def test_rom(distributed):
    words, clocks, word = [3, 200, 0, 77, 255], [], None
    for reset, read, rng in controls():
        address = rng.randrange(len(words))
        clocks.append(({"reset": reset, "read": read, "address": address}, {"word": word} if clocks else {}))
        word = 9 if reset else words[address] if read else word
    memories = {"words.hex": "".join(f"{word:02x}\n" for word in words)}
    check("rom", clocks, memories, DEPTH=5, FILE='"words.hex"', DISTRIBUTED=distributed, FIRST=9)


@pytest.mark.parametrize("depth", [1, 3])
def test_accumulator(depth):
    clocks, terms, outputs = [], [], {}
    for reset, step, rng in controls():
        term, (index, turn) = rng.randrange(256), divmod(len(terms), depth)
        inputs = {"reset": reset, "step": step, "first": index == 0, "last": index == 3, "turn": turn, "term": term}
        clocks.append((inputs, outputs))
        terms += [term] * step
        if step and index == 3:
            outputs = {"total": (11 + sum(terms[turn::depth])) % 256}
        if reset or len(terms) == 4 * depth:
            terms = []
    check("accumulator", clocks, DEPTH=depth, START=11)


@pytest.mark.parametrize("beats", [6, 7])
def test_serializer(beats):
    rng, inputs, due, sent = random.Random(0), [{"reset": 1, "start": 0, "parts": 0}], {}, 0
    for burst in range(20):
        parts, count = [rng.randrange(256) for _ in range(3)], min(3, beats - sent)
        inputs[-1] = inputs[-1] | {"start": int(not inputs[-1]["reset"])}
        if not inputs[-1]["start"]:
            inputs.append({"reset": 0, "start": 1})
        due |= {len(inputs) + 1 + index: parts[index] for index in range(count)}
        inputs += [{"reset": 0, "start": 0, "parts": pack(parts, 8)}] * rng.choice([3, 3, 5])
        sent = (sent + count) % beats
        if burst == 9:
            inputs.append({"reset": 1, "start": 0})
            sent = 0
    outputs = [{"valid": 1, "part": due[time]} if time in due else {"valid": 0} for time in range(1, len(inputs))]
    check("serializer", zip(inputs, [{}, *outputs], strict=True), PARTS=3, BEATS=beats)


def test_table_products():
    table = random.Random(1).getrandbits(128)

    def draw(rng):
        digits, weights = [rng.randrange(8) for _ in range(4)], [rng.randrange(8) for _ in range(2)]
        bits = [table >> (64 * bit + 8 * weights[i // 2] + digit) for i, digit in enumerate(digits) for bit in (0, 1)]
        return {"digits": pack(digits, 3), "weights": pack(weights, 3)}, {"terms": pack(bits, 1)}

    check("table_products", pipelined(draw, 1), DIGIT_BITS=3, WEIGHT_BITS=3, TERM_BITS=2, TABLE=f"128'h{table:x}")


def test_booth_products():
    def draw(rng):
        digits, weights = [rng.randrange(4) for _ in range(4)], [rng.randrange(-8, 8) for _ in range(2)]
        carries = [int(digit == 0) for digit in digits]
        rows = [weights[i // 2] * (digit - 1) + 16 - carries[i] for i, digit in enumerate(digits)]
        inputs = {"digits": pack(digits, 2), "weights": pack(weights, 4)}
        return inputs, {"rows": pack(rows, 5), "carries": pack(carries, 1)}

    check("booth_products", pipelined(draw, 1))


def test_gated_products():
    def draw(rng):
        digits, weights = [rng.randrange(2) for _ in range(2)], [rng.randrange(-8, 8) for _ in range(2)]
        rows = [weight * digit + 8 for weight, digit in zip(weights, digits, strict=True)]
        return {"digits": pack(digits, 1), "weights": pack(weights, 4)}, {"rows": pack(rows, 4)}

    check("gated_products", pipelined(draw, 1))


@pytest.mark.parametrize("length", [1, 4])
def test_dsp_chain(length):
    def draw(rng):
        a, b = ([rng.choice([-128, 127, rng.randrange(-128, 128)]) for _ in range(length)] for _ in range(2))
        total = 5 + sum(left * right for left, right in zip(a, b, strict=True))
        return {"a": pack(a, 8), "b": pack(b, 8)}, {"sum": total % (1 << 18)}

    check("dsp_chain", pipelined(draw, length + 2), LENGTH=length, START=5)
