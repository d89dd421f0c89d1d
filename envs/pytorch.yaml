# Brevitas training and PyTorch import.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu=2.13
  - pip:
      - brevitas==0.13.4
      - gmpy2==2.3.2
      - ml-dtypes==0.6.0
      - numba==0.68.1
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxoptimizer==0.4.2
      - onnxruntime==1.32.0
      - onnxscript==0.7.2
      - qonnx==1.0.0
      - tflite==2.18.0
      - tqdm==4.70.2
