"""What exists only because onnx's API has it."""
