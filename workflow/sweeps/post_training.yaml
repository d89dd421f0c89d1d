description: A float network on the digits, quantized after training at several widths.

data: digits
hardware: {target: xilinx}

models:
  float_mlp:
    recipe: brevitas_mlp
    network: {bits: null, hidden: [16]}
    sweep:
      quantization.bits: [3, 4, 6, 8]
