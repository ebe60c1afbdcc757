"""What is known about a value. Types are immutable, and equal types are the same object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import index
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

from fastonnx._element_types import ELEMENT_TYPES, type_name
from fastonnx._errors import Contradiction
from fastonnx._limits import MAX_RANK, MAX_VALUE_ELEMENTS
from fastonnx._symbolic.algebra import UNKNOWN, Dim, Formula, product, unmarked
from fastonnx._symbolic.algebra.interning import Interner
from fastonnx._wire import primitives

Shape: TypeAlias = tuple[Dim, ...]
_S = TypeVar("_S", bound="Shaped")

_SIZE_LIMIT = 1 << 63

_types = Interner()
# Most types are tensors with no value, and for those the shape is key enough.
_by_shape = {number: Interner() for number in ELEMENT_TYPES}


class UnknownRank(Exception):
    """Raised by `Tensor.shape` and `Tensor.rank`. It ends the rule, and the outputs get their element types only."""


class Ratio(NamedTuple):
    """An element of a float tensor that is a quotient of sizes, such as `height / 2`."""

    numerator: Dim
    denominator: Dim

    def __str__(self) -> str:
        return f"({self.numerator})/({self.denominator})"


Element: TypeAlias = int | float | Formula | Ratio


class Type:
    """The base of the types. Its only direct instance is `UNTYPED`, of which nothing is known."""

    __slots__ = ("has_unnamed",)
    has_unnamed: bool  # Whether it has sizes to which the engine has yet to give symbols.
    _fields: ClassVar[tuple[str, ...]] = ()
    kind: ClassVar[str] = "unknown"

    def __str__(self) -> str:
        return "?"

    def __repr__(self) -> str:
        return f"<{self}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        return "UNTYPED" if self is UNTYPED else (type(self), tuple(getattr(self, name) for name in self._fields))

    def all_dims(self) -> Iterator[Dim]:
        """Every dimension in it, at any depth."""
        return iter(())

    def map_dims(self, change: Callable[[Dim], Dim]) -> Self:
        """The same type with `change` applied to every dimension and symbolic element."""
        return self


UNTYPED = Type()
UNTYPED.has_unnamed = False


def checked_size(dim: Dim) -> Dim:
    size = unmarked(dim) if isinstance(dim, Formula) else index(dim)
    if isinstance(size, int) and not 0 <= size < _SIZE_LIMIT:
        raise Contradiction("size-range", f"an axis would have the size {size if size < 1 << 99 else 'over 2**99'}")
    return size


class Shaped(Type):
    __slots__ = ("dims", "elem_type", "value")
    _fields = ("elem_type", "dims", "value")

    elem_type: int
    """A `TensorProto.DataType`; 0 if unknown."""
    dims: Shape | None
    """The shape, or None if even the rank is unknown."""
    value: tuple[Element, ...] | None
    """The elements in row-major order, if it is small and any is known. Booleans are 0 and 1."""

    def __new__(
        cls, elem_type: int = 0, dims: Iterable[Dim] | None = None, value: Iterable[Element] | None = None
    ) -> Self:
        """Raises Contradiction if a size is negative. A value is dropped if it is too large, or wholly unknown."""
        return shaped(cls, elem_type, None if dims is None else tuple(dims), None if value is None else tuple(value))

    @property
    def shape(self) -> Shape:
        """The dimensions. Raises UnknownRank, which a rule need not catch, if there are none to give."""
        dims = self.dims
        if dims is None:
            raise UnknownRank
        return dims

    @property
    def rank(self) -> int:
        """The number of dimensions. Raises UnknownRank as `shape` does."""
        dims = self.dims
        if dims is None:
            raise UnknownRank
        return len(dims)

    @property
    def size(self) -> Dim:
        """The number of elements."""
        return UNKNOWN if self.dims is None else product(self.dims)

    def __str__(self) -> str:
        element = type_name(self.elem_type) if self.elem_type else "?"
        return element + ("[...]" if self.dims is None else shape_text(self.dims))

    def all_dims(self) -> Iterator[Dim]:
        return iter(self.dims or ())

    def map_dims(self, change: Callable[[Dim], Dim]) -> Self:
        if self.dims is None:
            return self
        value = None if self.value is None else [_map_element(element, change) for element in self.value]
        return type(self)(self.elem_type, map(change, self.dims), value)


def shaped(cls: type[_S], elem_type: int, dims: Shape | None, value: tuple[Element, ...] | None) -> _S:
    """`cls(elem_type, dims, value)`, which compiled modules call directly."""
    table: Interner | None = _by_shape.get(elem_type) if cls is Tensor and value is None else None
    known: _S | None = _types.get((cls, elem_type, dims, value)) if table is None else table.get(dims)
    return _new_shaped(cls, elem_type, dims, value) if known is None else known


def _new_shaped(cls: type[_S], elem_type: int, dims: Shape | None, value: tuple[Element, ...] | None) -> _S:
    if type(elem_type) is not int:
        elem_type = index(elem_type)
    unnamed = False
    if dims is None or len(dims) > MAX_RANK:
        dims = value = None
    else:
        fixed = True
        for dim in dims:
            if type(dim) is Formula or dim is UNKNOWN:
                if dim._marked:
                    return shaped(cls, elem_type, tuple(map(checked_size, dims)), value)
                fixed, unnamed = False, unnamed or dim.has_unnamed
            elif type(dim) is not int or not 0 <= dim < _SIZE_LIMIT:
                return shaped(cls, elem_type, tuple(map(checked_size, dims)), value)
        value = _kept_value(dims, value) if fixed else None
    new: _S = primitives.blank(cls)
    new.elem_type, new.dims, new.value, new.has_unnamed = elem_type, dims, value, unnamed
    primitives.untrack(dims)
    primitives.untrack(value)
    table: Interner | None = _by_shape.get(elem_type) if cls is Tensor and value is None else None
    key = (cls, elem_type, dims, value) if table is None else dims
    primitives.untrack(key)
    first: _S = _types.setdefault(key, new) if table is None else table.setdefault(key, new)
    return first


def _kept_value(dims: Shape, value: tuple[Element, ...] | None) -> tuple[Element, ...] | None:
    """Every size is a number."""
    count: Any = 1
    for dim in dims:
        count *= dim
    if value is None or count > MAX_VALUE_ELEMENTS:
        return () if count == 0 else None
    if len(value) != count:
        raise ValueError(f"{len(value)} elements do not fill the shape {shape_text(dims)}")
    return None if count and value[0] is UNKNOWN and value.count(UNKNOWN) == count else value


def _map_element(element: Element, change: Callable[[Dim], Dim]) -> Element:
    if isinstance(element, Ratio):
        numerator, denominator = map(change, element)
        if isinstance(numerator, int) and isinstance(denominator, int):
            return numerator / denominator if denominator else UNKNOWN
        return UNKNOWN if numerator is UNKNOWN or denominator is UNKNOWN else Ratio(numerator, denominator)
    return change(element) if isinstance(element, Formula) and element is not UNKNOWN else element


def shape_text(dims: Iterable[Element]) -> str:
    return f"[{', '.join(map(str, dims))}]"


class Tensor(Shaped):
    """`Tensor(elem_type, dims, value)`: a dense tensor. Each part may be left unknown."""

    __slots__ = ()
    kind = "tensor"

    def with_shape(self, *dims: Dim) -> Tensor:
        """A tensor of the same element type and these dimensions."""
        return shaped(Tensor, self.elem_type, dims, None)

    def with_elem_type(self, elem_type: int) -> Tensor:
        """A tensor of the same shape and this element type."""
        unchanged = elem_type == self.elem_type and self.value is None
        return self if unchanged else shaped(Tensor, elem_type, self.dims, None)

    def with_value(self, value: Iterable[Element] | None) -> Tensor:
        """The same tensor with these elements, in row-major order."""
        return shaped(Tensor, self.elem_type, self.dims, None if value is None else tuple(value))

    def without_value(self) -> Tensor:
        """The same element type and shape: what a rule returns for an output that is like its input."""
        return self if self.value is None else shaped(Tensor, self.elem_type, self.dims, None)

    def without_shape(self) -> Tensor:
        """The same element type, of unknown rank."""
        return Tensor(self.elem_type)

    @property
    def sizes(self) -> Shape | None:
        """The elements of an integer tensor, with `UNKNOWN` for each that is not known. None if their count is not."""
        if self.value is not None:
            return tuple([e if isinstance(e, (int, Formula)) else UNKNOWN for e in self.value])
        count = self.size
        return (UNKNOWN,) * count if isinstance(count, int) and count <= MAX_VALUE_ELEMENTS else None

    @property
    def scalar(self) -> Dim:
        """The only element of an integer tensor, or `UNKNOWN`."""
        value = self.value
        return value[0] if value and len(value) == 1 and isinstance(value[0], (int, Formula)) else UNKNOWN

    @property
    def ints(self) -> tuple[int, ...] | None:
        """The elements, if every one is a known integer."""
        numbers = tuple([e for e in self.value or () if isinstance(e, int)])
        return numbers if self.value is not None and len(numbers) == len(self.value) else None

    @property
    def floats(self) -> tuple[float, ...] | None:
        """The elements, if every one is a known number."""
        numbers = tuple([float(e) for e in self.value or () if isinstance(e, (int, float))])
        return numbers if self.value is not None and len(numbers) == len(self.value) else None


class SparseTensor(Shaped):
    """`SparseTensor(elem_type, dims)`."""

    __slots__ = ()
    kind = "sparse tensor"

    def __str__(self) -> str:
        return f"sparse({super().__str__()})"
