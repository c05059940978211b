"""Inference on ONNX Runtime. No module here imports torch."""
