"""The algebra of symbolic dimensions."""

from fastonnx.shape_inference._algebra.dims import (
    UNKNOWN,
    Dim,
    Formula,
    as_size,
    at_least,
    ceil_divide,
    differ,
    fresh,
    is_placeholder,
    maximum,
    minimum,
    product,
    substitute,
    symbol,
    symbol_name,
    truncate_divide,
    unmarked,
)
from fastonnx.shape_inference._algebra.parsing import is_identifier, parse_dim

__all__ = [
    "UNKNOWN",
    "Dim",
    "Formula",
    "as_size",
    "at_least",
    "ceil_divide",
    "differ",
    "fresh",
    "is_identifier",
    "is_placeholder",
    "maximum",
    "minimum",
    "parse_dim",
    "product",
    "substitute",
    "symbol",
    "symbol_name",
    "truncate_divide",
    "unmarked",
]
