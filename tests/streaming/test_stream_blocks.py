"""Each hand-written stream block against a few lines of Python, under random stalls."""

import random
import subprocess
from collections import deque

import cocotb
import pytest
from cocotb.triggers import Timer

from qnn2rtl.rtl.stream.verilog import block_sources
from qnn2rtl.tools import find_tool
from support.blocks import block_settings, run_block

SOURCES = {f"qnn2rtl_{kind}.v": text for kind, text in block_sources().items()}
CLOCKS = 600


async def settle(dut, **values):
    for name, value in values.items():
        getattr(dut, name).value = int(value)
    await Timer(1, "ns")


async def tick(dut):
    await settle(dut, clk=1)
    await settle(dut, clk=0)


async def reset(dut, **idle):
    await settle(dut, clk=0, reset=1, **idle)
    await tick(dut)
    await settle(dut, reset=0)


def often(clock):
    """True at random, with odds that drift so that buffers both fill and drain."""
    return random.random() < (0.2, 0.9, 0.6, 1)[clock // 37 % 4]


async def exchange(dut, beats, count, stalls=True):
    """Send `beats` until `count` have come out. Return those, as bits with the lowest first, and their clocks."""
    await reset(dut, s_valid=0, m_ready=0)
    pending, received, clocks, offering = deque(beats), [], [], False
    for clock in range(20 * (len(beats) + count)):
        offering = bool(pending) and (offering or not stalls or often(clock))
        await settle(
            dut, s_valid=offering, s_data=pending[0] if offering else 0, m_ready=not stalls or often(3 * clock)
        )
        if dut.m_valid.value and dut.m_ready.value:
            received.append(str(dut.m_data.value)[::-1])
            clocks.append(clock)
        if offering and dut.s_ready.value:
            offering = pending.popleft() is None
        await tick(dut)
        if len(received) == count and not pending:
            return received, clocks
    raise AssertionError(f"{len(received)} of {count} beats came, and {len(pending)} were not taken")


def byte(bits, index):
    return int(bits[8 * index : 8 * index + 8][::-1], 2)


@cocotb.test()
async def queue(dut):
    settings = block_settings()
    await reset(dut, need=1, claim=0, push=0, m_ready=0)
    owed, held, taken, most = 0, deque(), 0, 0
    for clock in range(CLOCKS):
        need, push = random.randrange(1, 1 << settings["NEED_BITS"]), owed and random.random() < 0.8
        await settle(dut, need=need, push=push, s_data=clock % 256, m_ready=often(clock))
        pop = bool(dut.m_valid.value and dut.m_ready.value)
        used = owed + len(held) - (pop and settings["BYPASS"])
        assert dut.room.value == (used + need <= settings["DEPTH"])
        assert dut.m_valid.value == (bool(held) and held[0] + settings["REGISTERED"] < clock)
        claim = dut.room.value and random.random() < 0.8
        await settle(dut, claim=claim)
        if pop:
            assert dut.m_data.value == held.popleft() % 256
        held.extend([clock] * push)
        owed, taken, most = owed + need * bool(claim) - push, taken + pop, max(most, len(held))
        await tick(dut)
    assert taken > CLOCKS / 8 and most == settings["DEPTH"]


def words(codes, pieces, group):
    rows = [codes[start : start + group] for start in range(0, len(codes), group)]
    return [row[start : start + pieces] for row in rows for start in range(0, group, pieces)]


@cocotb.test()
async def pack(dut):
    settings = block_settings()
    codes = list(random.randbytes(20 * settings["GROUP"]))
    wanted = words(codes, settings["PIECES"], settings["GROUP"])
    for stalls in (True, False):
        received, clocks = await exchange(dut, codes, len(wanted), stalls)
        assert [
            [byte(bits, i) for i in range(len(word))] for bits, word in zip(received, wanted, strict=True)
        ] == wanted
    assert clocks[-1] == len(codes)


@cocotb.test()
async def unpack(dut):
    settings = block_settings()
    codes = list(random.randbytes(20 * settings["GROUP"]))
    beats = [int.from_bytes(word, "little") for word in words(codes, settings["PIECES"], settings["GROUP"])]
    for stalls in (True, False):
        received, clocks = await exchange(dut, beats, len(codes), stalls)
        assert [byte(bits, 0) for bits in received] == codes
    assert clocks[-1] == len(codes) - 1


@cocotb.test()
async def slide(dut):
    size, inner, span, head, outputs, stride, period = block_settings().values()
    images = [[list(random.randbytes(inner)) for _ in range(size)] for _ in range(4)]
    places = [(image, head + row * stride, x) for image in images for row in range(outputs) for x in range(inner)]
    for stalls in (True, False):
        beats = [code for image in images for row in image for code in row]
        received, clocks = await exchange(dut, beats, len(places), stalls)
        for bits, (image, newest, x) in zip(received, places, strict=True):
            for tap, row in enumerate(range(newest - span + 1, newest + 1)):
                assert not 0 <= row < size or byte(bits, tap) == image[row][x]
    assert clocks[-1] - clocks[-1 - outputs * inner] == period


@cocotb.test()
async def ring(dut):
    """Reads windows of 3 that start 2 apart."""
    depth = block_settings()["DEPTH"]
    await reset(dut, s_valid=0, step=0)
    written = steps = 0
    for clock in range(CLOCKS):
        window, tap = divmod(steps, 3)
        position, move, retired = 2 * window + tap, int(tap < 2), 2 * (tap == 2)
        assert dut.present.value == (position < written)
        assert dut.s_ready.value == (written - 2 * window < depth)
        step, offered = position < written and often(clock), often(3 * clock)
        await settle(dut, step=step, back=-move % 32, hop=move, oldest_back=-retired % 32)
        await settle(dut, s_valid=offered, s_data=written % 251)
        written += offered and bool(dut.s_ready.value)
        await tick(dut)
        assert not step or dut.data.value == position % 251
        steps += step
    assert steps > CLOCKS / 4


async def results_of(dut, codes):
    await reset(dut, x_valid=0)
    results = []
    for code in codes:
        for valid in [False] * random.randrange(2) + [True]:
            await settle(dut, x_valid=valid, x0=code % 16 if valid else random.randrange(16))
            await tick(dut)
            results += [dut.y.value] if dut.y_valid.value else []
    return results


@cocotb.test()
async def reduce(dut):
    settings = block_settings()
    taps, slots, combine = settings["TAPS"], settings["SLOTS"], max if settings["MAXIMUM"] else sum
    groups = [[random.randrange(-8, 8) for _ in range(taps * slots)] for _ in range(20)]
    results = await results_of(dut, [code for group in groups for code in group])
    assert [y.to_signed() for y in results] == [
        combine(group[slot::slots]) for group in groups for slot in range(slots)
    ]


@cocotb.test()
async def argmax(dut):
    last_wins = block_settings()["LAST_WINS"]
    rows = [[random.randrange(-2, 2) for _ in range(5)] for _ in range(40)]
    wanted = [4 - row[::-1].index(max(row)) if last_wins else row.index(max(row)) for row in rows]
    assert [int(y) for y in await results_of(dut, [code for row in rows for code in row])] == wanted


@cocotb.test()
async def trigger(dut):
    steps, first, every, count = block_settings().values()
    await reset(dut, step=0)
    done = 0
    for clock in range(CLOCKS // 4):
        marked = range(first, first + count * every, every)
        assert dut.due.value == (done % steps in marked)
        assert not dut.due.value or dut.closing.value == (done % steps == marked[-1])
        await settle(dut, step=(step := often(clock)))
        await tick(dut)
        done += step


CASES = {
    "queue": (
        "DEPTH NEED_BITS BYPASS REGISTERED",
        [(1, 1, 1, 0), (1, 1, 0, 0), (4, 1, 0, 0), (5, 2, 0, 0), (6, 1, 0, 1)],
    ),
    "pack": ("PIECES GROUP", [(2, 2), (3, 7)]),
    "unpack": ("PIECES GROUP", [(4, 4), (3, 7)]),
    "ring": ("DEPTH BITS", [(4, 5), (5, 5)]),
    "reduce": ("SIGNED MAXIMUM TAPS SLOTS", [(1, 0, 4, 1), (1, 1, 3, 3)]),
    "argmax": ("SIGNED COUNT LAST_WINS", [(1, 5, 0), (1, 5, 1)]),
    "trigger": ("STEPS FIRST EVERY COUNT", [(5, 4, 5, 1), (12, 9, 1, 3), (11, 0, 4, 3)]),
}


@pytest.mark.parametrize(
    ("kind", "values"), [(kind, values) for kind, (_, rows) in CASES.items() for values in rows], ids=str
)
def test_block(kind, values):
    run_block(SOURCES, f"qnn2rtl_{kind}", __file__, dict(zip(CASES[kind][0].split(), values, strict=True)), kind)


@pytest.mark.parametrize(
    ("values", "period"),
    [
        pytest.param((5, 3, 3, 1, 5, 1), 15, id="3 taps, padded: no clock beyond the input's"),
        pytest.param((6, 2, 7, 3, 6, 1), 12, id="7 taps, padded: no clock beyond the input's"),
        pytest.param((7, 1, 5, 2, 7, 1), 7, id="in registers"),
        pytest.param((8, 4, 2, 1, 3, 3), 32, id="stride wider than the window"),
        pytest.param((4, 2, 3, 0, 6, 1), 12, id="more outputs than inputs"),
        pytest.param((2, 70, 5, 2, 2, 1), 210, id="shorter than the window"),
    ],
)
def test_slide(values, period):
    parameters = dict(zip(("SIZE", "INNER", "SPAN", "HEAD", "OUTPUTS", "STRIDE"), values, strict=True))
    run_block(SOURCES, "qnn2rtl_slide", __file__, parameters, "slide", settings={"period": period})


def test_the_blocks_pass_lint(tmp_path):
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    command = [find_tool("verilator"), "--lint-only", "-Wall", "-Wno-MULTITOP", *SOURCES]
    lint = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert lint.returncode == 0, lint.stderr
