"""From a photo to its number, on ONNX Runtime. Nothing here imports the training stack."""
