description: >
  chisel4ml's jet tagger at 2 to 8 bits, on OpenML's hls4ml_lhc_jets_hlf, 75% pruned and fully unrolled. Here the
  learning rate falls along a cosine, and pruning ranks the weights of all layers together.

data: {source: jets, standardize: true, scale: 64, test_samples: 20000}
training: {epochs: 30, batch_size: 1024, learning_rate: 0.0001, pruning: 0.75}
hardware: {target: xilinx, interval: 1}

models:
  jets:
    recipe: qkeras_jet_tagger
    sweep: {network.bits: [2, 3, 4, 5, 6, 7, 8]}

published:
  - label: chisel4ml
    source: >
      The raw results in jurevreca12/qat_lhc_jets_hlf at 6c718b6. Vivado 2019.2, xcvu9p. From 6 bits on, it also takes
      210 to 281 DSPs. Its circuits score below its models.
    model: jets
    axis: network.bits
    values: [2, 3, 4, 5, 6, 7, 8]
    luts: [3062, 6005, 10164, 14522, 13674, 18648, 23881]
  - label: hls4ml
    source: The same results. hls4ml was given a differently quantized model.
    model: jets
    axis: network.bits
    values: [2, 3, 4, 5, 6, 7, 8]
    luts: [2132, 4934, 7392, 8848, 9840, 11783, 13915]
