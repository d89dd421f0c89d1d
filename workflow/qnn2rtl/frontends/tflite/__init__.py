"""TFLite files to QONNX, with neither TensorFlow nor LiteRT."""

from qnn2rtl.frontends.tflite.converter import convert, input_shapes

__all__ = ["convert", "input_shapes"]
