# QKeras training, and Keras and TensorFlow import.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - gmpy2==2.3.2
      - keras==3.16.0
      - ml-dtypes==0.6.0
      - numba==0.68.1
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - qkeras-v3==1.3.0
      - qonnx==1.0.0
      - tensorflow==2.22.1
      - tf2onnx==1.17.0
      - tflite==2.18.0
      - tqdm==4.70.2
