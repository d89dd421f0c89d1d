"""The audio front end's noise, speed and area at each frame length: python benchmarks/audio.py [FRAME ...]"""

import sys

import numpy as np

import qnn2rtl
from qnn2rtl.audio.filters import make_fft, make_log_mel, mel_bank
from qnn2rtl.audio.graphs import front_end
from qnn2rtl.lbir.audio import FRAMES, UNIT_BITS, Fft

FRAME_COUNT, BANDS = 32, 20


def signal_to_noise(fft: Fft) -> float:
    """In decibels, against NumPy's FFT of full-scale noise."""
    noise = np.random.default_rng(0).integers(-2048, 2048, (64, fft.frame))
    exact, (real, imaginary) = np.fft.rfft(noise * fft.window / 2**UNIT_BITS), fft.parts(noise)[:, :, 0] * fft.step
    return 10 * np.log10(np.sum(np.abs(exact) ** 2) / np.sum(np.abs(real + 1j * imaginary - exact) ** 2))


def main(frames: list[int]) -> None:
    print("| Frame | SNR, dB | Cycles a frame | Area, LUTs | DSPs | BRAMs |\n|---|---|---|---|---|---|")
    for frame in frames:
        fft, samples = make_fft(frame), frame * FRAME_COUNT
        bank = make_log_mel(mel_bank(samples, frame, BANDS, normalized=False))
        design = qnn2rtl.compile(front_end(samples, fft, bank), interval=(frame + 2) * FRAME_COUNT)
        used, cycles = qnn2rtl.synthesize(design), design.manifest["interval_cycles"] // FRAME_COUNT
        print(f"| {frame:,} | {signal_to_noise(fft):.1f} | {cycles:,} | {used.area:,} | {used.dsps} | {used.brams:g} |")


if __name__ == "__main__":
    main([int(frame) for frame in sys.argv[1:]] or list(FRAMES))
