"""Model folders, their ONNX runtime, and their training and evaluation."""
