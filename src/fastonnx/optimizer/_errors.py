"""What can go wrong in an optimisation."""


class VerificationError(RuntimeError):
    """The optimised model does not compute what the original does."""

    def __init__(self, message: str, rule: str | None = None) -> None:
        super().__init__(message)
        self.rule = rule
        """The name of the rule with which it goes wrong."""
