description: >
  The 67 single layers of Vreča and Biasizzo (Electronics 14(5):849, 2025), as jurevreca12/c4ml_test_runs defines them,
  fully unrolled. Unless swept, inputs, weights and outputs are signed 4-bit random codes. The bias has 8 bits, and in the
  two 2-bit convolutions it saturates the output, which leaves a constant. The published results of these points could
  not be found, so none are drawn.

hardware: {target: xilinx, interval: 1}

models:
  dense_inputs:
    recipe: onnx_dense
    sweep: {network.inputs: [16, 32, 64, 128, 256, 512]}
  dense_outputs:
    recipe: onnx_dense
    network: {inputs: 16}
    sweep: {network.outputs: [16, 32, 64, 128, 256, 512]}
  dense_input_bits:
    recipe: onnx_dense
    sweep: {network.input_bits: [2, 3, 4, 5, 6, 7]}
  dense_weight_bits:
    recipe: onnx_dense
    sweep: {network.weight_bits: [2, 3, 4, 5, 6, 7]}

  conv_input_channels:
    recipe: onnx_conv
    network: {size: 8}
    sweep: {network.input_channels: [1, 2, 4, 8, 16]}
  conv_output_channels:
    recipe: onnx_conv
    sweep: {network.output_channels: [1, 2, 4, 8, 16]}
  conv_input_bits:
    recipe: onnx_conv
    sweep: {network.input_bits: [2, 3, 4, 5, 6, 7]}
  conv_weight_bits:
    recipe: onnx_conv
    sweep: {network.weight_bits: [2, 3, 4, 5, 6, 7]}

  pool_size:
    recipe: onnx_max_pool
    sweep: {network.size: [4, 8, 12, 16]}
  pool_channels:
    recipe: onnx_max_pool
    sweep: {network.channels: [1, 2, 4, 8, 16]}
  pool_kernel:
    recipe: onnx_max_pool
    sweep: {network.kernel: [2, 3, 4, 5, 6, 7]}
  pool_input_bits:
    recipe: onnx_max_pool
    network: {kernel: 2}
    sweep: {network.input_bits: [2, 3, 4, 5, 6, 7]}
