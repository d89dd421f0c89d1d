# The default sweep. docs/workflow.md lists every key.
description: Small networks on scikit-learn's 8×8 digits, compiled for Xilinx 7-series.

data: digits
hardware:
  target: xilinx

models:
  brevitas_mlp:
    recipe: brevitas_mlp
    network: {hidden: [32]}
    sweep:
      network.bits: [2, 3, 4]

  brevitas_cnn:
    recipe: brevitas_cnn
    network: {bits: 3, channels: [8]}

  qkeras_mlp:
    recipe: qkeras_mlp
    network: {bits: 4, hidden: [32]}

  residual_cnn:
    recipe: brevitas_residual_cnn
    network: {bits: 3, channels: 4}
    hardware: {interval: 64}  # A pixel a clock, through line buffers.
