"""Keras and QKeras models to QONNX, by the project's own exporter."""
