"""The rules, by family, in the order in which a round takes them."""

from fastonnx.optimizer._rules import (
    activations,
    arithmetic,
    attention,
    cleaning,
    control_flow,
    folding,
    normalization,
    products,
    reshaping,
    sizes,
    slicing,
    transposing,
    weights,
)
from fastonnx.optimizer._steps import Pass
from fastonnx.rewrite import Rule

ONCE: list[Pass] = [cleaning.dead_nodes, folding.store_constants]

BEFORE: list[Pass] = [
    control_flow.single_calls,
    control_flow.decided_branches,
    sizes.known_sizes,
    weights.equal_weights,
    cleaning.common_subexpressions,
    folding.fold_constants,
    sizes.equal_sizes,
]

EXACT: list[Rule] = [
    arithmetic.identity,
    arithmetic.same_type_again,
    arithmetic.cast_chain,
    arithmetic.neutral_operand,
    arithmetic.decided_choice,
    arithmetic.negated_condition,
    arithmetic.repeated_function,
    arithmetic.add_negated,
    reshaping.same_shape_again,
    reshaping.transpose_of_matrices,
    reshaping.reshape_chain,
    reshaping.constant_target,
    reshaping.constant_expansion,
    reshaping.implied_expansion,
    reshaping.gather_keeping_axis,
    slicing.single_part,
    slicing.whole_slice,
    slicing.slice_chain,
    slicing.slices_to_split,
    slicing.split_and_concat,
    slicing.shorter_concat,
    slicing.no_padding,
    slicing.sequence_of_known_members,
    transposing.transpose_chain,
]
"""They keep every bit of every value."""

ROUNDING: list[Rule] = [
    arithmetic.times_reciprocal,
    *activations.RULES,
    *normalization.RULES,
    attention.rotary_embedding,
    attention.attention,
    products.batch_normalization,
    products.scale_or_shift,
    products.padding_into_window,
    products.gemm,
    products.transpose_into_gemm,
    products.flattened_gemm,
]
"""They compute the same, but may round otherwise."""

AFTER: list[Pass] = [
    transposing.cancel_transposes,
    cleaning.dead_outputs,
    cleaning.dead_nodes,
    weights.transposed_weights,
]
