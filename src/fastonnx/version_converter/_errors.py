"""How a conversion fails."""


class ConvertError(RuntimeError):
    """The model cannot be expressed in the target opset. The message names the node and the reason."""


class Refusal(Exception):
    """Why one node cannot be converted. `{0}`, `{1}`... in the text stand for the names of its inputs."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)
