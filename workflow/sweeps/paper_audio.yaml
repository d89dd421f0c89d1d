description: >
  The audio front end of Vreča, Pilipović and Biasizzo (Electronics 13(5):875, 2024): 12-bit samples, a Hamming window,
  the square of the FFT's real part, unnormalized mel filters and an integer log2. Three models vary one of frame length,
  frame count and bands about 512, 32 and 20, and the fourth has the rest of the 64 points. The intervals in the table
  are for all the frames of a sample.

hardware: {target: xilinx}
simulation: {samples: 2}

models:
  frame:
    recipe: onnx_audio_features
    network: {spectrum: real}
    sweep: {network.frame: [128, 256, 512, 1024]}
  frames:
    recipe: onnx_audio_features
    network: {spectrum: real}
    sweep: {network.frames: [8, 16, 64]}
  bands:
    recipe: onnx_audio_features
    network: {spectrum: real}
    sweep: {network.bands: [10, 13, 15]}
  grid:
    recipe: onnx_audio_features
    network: {spectrum: real}
    sweep:
      network.frame: [128, 256, 512, 1024]
      network.frames: [8, 16, 32, 64]
      network.bands: [10, 13, 15, 20]
    exclude:
      - {network.frames: 32, network.bands: 20}
      - {network.frame: 512, network.bands: 20}
      - {network.frame: 512, network.frames: 32}

published:
  - label: chisel4ml
    source: >
      The raw results in jurevreca12/c4ml_audio_test at 0f09d70. Vivado 2022.2, xc7z010. It also takes 40 to 58 DSPs and
      225 to 1,581 cycles a frame, and was checked within 5%, not exactly.
    model: frame
    axis: network.frame
    values: [128, 256, 512, 1024]
    luts: [4361, 5112, 6226, 7810]
