# Cleanup, quantization, lowering and RTL generation; ONNX and TFLite import.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - ai-edge-litert==2.4.1
      - gmpy2==2.3.2
      - ml-dtypes==0.6.0
      - numba==0.68.1
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - qonnx==1.0.0
      - tflite==2.18.0
      - tqdm==4.70.2
