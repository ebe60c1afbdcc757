"""Catching a message of the onnx package where one of ours belongs."""


def refuse_foreign(*values: object) -> None:
    """Raises `TypeError`, with the remedy, if any value is one of onnx's messages. Any other value passes."""
    for value in values:
        cls = type(value)
        if not hasattr(cls, "_LAYOUT") and getattr(getattr(cls, "DESCRIPTOR", None), "full_name", "")[:5] == "onnx.":
            raise TypeError(
                f"this {cls.__name__} is the onnx package's, not fastonnx's: "
                "convert it with fastonnx.from_onnx(message), and back with fastonnx.to_onnx(message)"
            )
