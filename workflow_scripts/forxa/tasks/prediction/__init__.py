"""Each task's pre-processing and decoding in NumPy, which the torch and ONNX Runtime models inherit."""
