"""Whether a tensor's data agrees with its type and shape. Only sizes are looked at, so no weights are read."""

from __future__ import annotations

from collections.abc import Iterator

from fastonnx._element_types import ELEMENT_TYPES, STRING, ElementType
from fastonnx._proto import TensorProto, field_blob, field_length
from fastonnx.checker._problems import MessagePath, Problem, counted, error
from fastonnx.checker._run import Run
from fastonnx.checker._scan import DATA_FIELDS
from fastonnx.checker._sizes import describe_contents, describe_shape, element_count
from fastonnx.checker._types import element_type_problems


def check_tensor_at(run: Run, place: MessagePath) -> bool:
    """Whether the tensor is sound, and so is any other with its shape, type and amount of data."""
    mark = run.mark()
    run.report_all(place, tensor_problems(run, place.message))
    return run.mark() == mark


def tensor_problems(run: Run, tensor: TensorProto) -> Iterator[Problem]:
    number, dims = tensor.data_type, list(tensor.dims)
    if not tensor.HasField("data_type"):
        yield error("required-field-missing", "the tensor has no data_type")
    elif number == TensorProto.UNDEFINED:
        yield error("data-type-invalid", "the tensor's data_type is UNDEFINED")
    yield from element_type_problems(run, number)

    if min(dims, default=0) < 0:
        yield error("tensor-shape-invalid", f"the shape {describe_shape(dims)} has a negative size")
    elif (count := element_count(dims)) is None:
        yield error("tensor-shape-invalid", f"the shape {describe_shape(dims)} has more than 2**63 - 1 elements")
    elif tensor.HasField("segment") and not 0 <= tensor.segment.begin <= tensor.segment.end <= count:
        span = f"{tensor.segment.begin:,} to {tensor.segment.end:,}"
        yield error("tensor-shape-invalid", f"the segment from {span} is not within {counted(count, 'element')}")
    elif number and number in ELEMENT_TYPES:
        if tensor.HasField("segment"):
            count = tensor.segment.end - tensor.segment.begin
        yield from _data_problems(run, tensor, ELEMENT_TYPES[number], count)


def _data_problems(run: Run, tensor: TensorProto, element: ElementType, count: int) -> Iterator[Problem]:
    filled = [field for field in DATA_FIELDS if field_length(tensor, field)]
    if tensor.data_location == TensorProto.EXTERNAL:
        from fastonnx.checker._external import external_data_problems

        run.unmemoisable += 1
        yield from external_data_problems(run, tensor, element, count, filled)
        return

    allowed = [element.field] if element is STRING else ["raw_data", element.field]
    field = "raw_data" if element is not STRING and tensor.HasField("raw_data") else element.field
    if wrong := [name for name in filled if name not in allowed]:
        yield error("tensor-data-field", f"{element.text_name} data belongs in {' or '.join(allowed)}, not {wrong[0]}")
    elif field == "raw_data" and element.field in filled:
        yield error("tensor-data-field", f"the tensor has both raw_data and {element.field}", "Clear one of them")
    else:
        found = field_length(tensor, field)
        needed, unit = (
            (element.byte_size(count), "byte") if field == "raw_data" else (element.field_size(count), "value")
        )
        if found != needed:
            yield error(
                "tensor-data-size",
                f"{field} has {counted(found, unit)}, but {describe_contents(tensor, element, count)} {needed:,}",
            )
        elif element.bits == 6 and count:
            run.unmemoisable += 1
            if _has_stray_bits(tensor, field, count):
                yield error("tensor-data-padding", f"{field} has bits set outside its 6-bit elements")


def _has_stray_bits(tensor: TensorProto, field: str, count: int) -> bool:
    data = field_blob(tensor, field)
    if field != "raw_data":
        return max(data.view().cast("I")) >= 1 << 6
    used = count * 6 % 8
    return used > 0 and data.slice(len(data) - 1, len(data)).read()[0] >> used > 0
