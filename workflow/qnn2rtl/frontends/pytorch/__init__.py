"""PyTorch and Brevitas modules, TorchScript files and .pt2 programs, through their own ONNX exporters."""
