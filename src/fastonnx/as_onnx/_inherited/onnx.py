"""What `import onnx` finds in a worker process whose parent runs under the switch."""

import sys

from fastonnx.as_onnx import install_as_onnx

if __name__ == "onnx":
    del sys.modules["onnx"]
    install_as_onnx()
