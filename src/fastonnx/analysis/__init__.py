"""What a model costs, what will fuse, what to quantise, and what its weights hold. See docs/analysis.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from fastonnx.analysis._blocks import Block
from fastonnx.analysis._cuts import Cut, cuts
from fastonnx.analysis._exactness import Exactness as Exactness
from fastonnx.analysis._exactness import is_thin as is_thin
from fastonnx.analysis._exclusion import EXCLUDED as EXCLUDED
from fastonnx.analysis._exclusion import Exclusion as Exclusion
from fastonnx.analysis._exclusion import label as label
from fastonnx.analysis._executions import Buffer as Buffer
from fastonnx.analysis._executions import Execution as Execution
from fastonnx.analysis._figures import Amount as Amount
from fastonnx.analysis._figures import Figure
from fastonnx.analysis._figures import Uncountable as Uncountable
from fastonnx.analysis._figures import as_tree as as_tree
from fastonnx.analysis._figures import count_of as count_of
from fastonnx.analysis._figures import symbols_of as symbols_of
from fastonnx.analysis._figures import value_at as value_at
from fastonnx.analysis._fusion import Region, fusion_regions
from fastonnx.analysis._fusion import regions_of as regions_of
from fastonnx.analysis._models import model_weights as model_weights
from fastonnx.analysis._node_costs import NodeCost
from fastonnx.analysis._outline import outline
from fastonnx.analysis._outline import outline_of as outline_of
from fastonnx.analysis._profile import Profile, Totals, profile
from fastonnx.analysis._profile import UnknownDimensionError as UnknownDimensionError
from fastonnx.analysis._profile import check_names as check_names
from fastonnx.analysis._profile import checked_sizes as checked_sizes
from fastonnx.analysis._profile import faults_at as faults_at
from fastonnx.analysis._quantization import Decision, PlannedWeight, QuantizationPlan, WeightUse, quantization_plan
from fastonnx.analysis._statistics import TensorStats, WeightStats, weight_stats
from fastonnx.analysis._summary import Summary, ValueSummary, WeightTotal, summarize
from fastonnx.analysis._tracing import Trace as Trace
from fastonnx.analysis._wiring import Wiring as Wiring
from fastonnx.graph import Weight

if TYPE_CHECKING:
    from fastonnx.viewer import html_report

__all__ = [
    "Block",
    "Cut",
    "Decision",
    "Figure",
    "NodeCost",
    "PlannedWeight",
    "Profile",
    "QuantizationPlan",
    "Region",
    "Summary",
    "TensorStats",
    "Totals",
    "ValueSummary",
    "Weight",
    "WeightStats",
    "WeightTotal",
    "WeightUse",
    "cuts",
    "fusion_regions",
    "html_report",
    "outline",
    "profile",
    "quantization_plan",
    "summarize",
    "weight_stats",
]


def __getattr__(name: str) -> object:
    if name != "html_report":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("fastonnx.viewer").html_report  # The viewer is built on this package.
