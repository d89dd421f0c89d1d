description: >
  Four published QONNX models from fastmachinelearning/QONNX_model_zoo, fully unrolled. They are verified
  on seeded inputs.

hardware: {target: xilinx, interval: 1}

models:
  jet_tagging:
    url: https://raw.githubusercontent.com/fastmachinelearning/QONNX_model_zoo/2e3c7e5031fc3be89ecf47ec4dae03630716314a/models/JetTagging/QKeras_hls4ml_3layer/qkeras_jettagging.onnx
    sha256: 1d9aa7e299790c8fdfad84a8c9de174f68cd3c1d2257f740e3951fa166f2f199
    lowering: {input_type: "fixed<8,4>"}
  unsw_nb15:
    url: https://raw.githubusercontent.com/fastmachinelearning/QONNX_model_zoo/2e3c7e5031fc3be89ecf47ec4dae03630716314a/models/UNSW_NB15/unsw_nb15_mlp_w2a2/unsw_nb15-mlp-w2a2.onnx
    sha256: 5dceb12119df6b44a65d8ea1be04dc8d58607c9ad79b69c8f5f69148e76e349a
  tfc_1w1a:
    url: https://raw.githubusercontent.com/fastmachinelearning/QONNX_model_zoo/2e3c7e5031fc3be89ecf47ec4dae03630716314a/models/MNIST/Brevitas_FINN_TFC/TFC/TFC_1W1A.onnx
    sha256: e875070d9b8af1ff55923ab03c7ed9dd8787d387cb3274872fe5fc6a2905b2db
  tfc_2w2a:
    url: https://raw.githubusercontent.com/fastmachinelearning/QONNX_model_zoo/2e3c7e5031fc3be89ecf47ec4dae03630716314a/models/MNIST/Brevitas_FINN_TFC/TFC/TFC_2W2A.onnx
    sha256: db8de1cba8f808b23a4993ceb770910d99cc217186c663a36771b55cfcf69a8c
