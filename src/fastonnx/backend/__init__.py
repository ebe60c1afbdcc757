"""The interface that ONNX's test suite expects of a runtime."""

__all__: list[str] = []
