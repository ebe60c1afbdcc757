VERSION = "0.2.1"

# The release of the onnx package whose Python API this one matches.
ONNX_API_VERSION = "1.24.0"
