description: >
  Three int8 TFLite models of MLPerf Tiny (mlcommons/tiny, Apache-2.0), folded to fit an xc7z020. They are verified on
  seeded inputs.

hardware:
  target: xilinx

models:
  anomaly_detection:
    url: https://raw.githubusercontent.com/mlcommons/tiny/1afd2c9820f795965a6134facd0b4dfae41ef23f/benchmark/training/anomaly_detection/trained_models/ad01_int8.tflite
    sha256: 87cf24194ef93d1d9b11a591d805526b98008e351655d29883c825c9c106ba24
    hardware: {interval: 1000}
  keyword_spotting:
    url: https://raw.githubusercontent.com/mlcommons/tiny/1afd2c9820f795965a6134facd0b4dfae41ef23f/benchmark/training/keyword_spotting/trained_models/kws_ref_model.tflite
    sha256: aeea436800704fce17b17292e4412630ad856e9d777c044c64ef748a880bd0ae
    hardware: {interval: 10000}
  image_classification:
    url: https://raw.githubusercontent.com/mlcommons/tiny/1afd2c9820f795965a6134facd0b4dfae41ef23f/benchmark/training/image_classification/trained_models/pretrainedResnet_quant.tflite
    sha256: 3c002613d1b2475eb51dd78dfb85a546c8ae658dee71cf6ade43b022fe205415
    hardware: {interval: 40000}
