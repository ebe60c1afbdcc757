"""The com.microsoft domain: what ONNX Runtime's optimisers and quantisers, and skl2onnx, write."""

from fastonnx.reference._kernels.microsoft import attention as attention
from fastonnx.reference._kernels.microsoft import fused as fused
from fastonnx.reference._kernels.microsoft import group_query as group_query
from fastonnx.reference._kernels.microsoft import low_bit as low_bit
from fastonnx.reference._kernels.microsoft import older as older
from fastonnx.reference._kernels.microsoft import quantized as quantized
from fastonnx.reference._kernels.microsoft import text as text
