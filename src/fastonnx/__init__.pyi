from fastonnx import _mapping as _mapping
from fastonnx import analysis as analysis
from fastonnx import backend as backend
from fastonnx import builder as builder
from fastonnx import checker as checker
from fastonnx import compose as compose
from fastonnx import defs as defs
from fastonnx import editing as editing
from fastonnx import external_data_helper as external_data_helper
from fastonnx import graph as graph
from fastonnx import helper as helper
from fastonnx import inliner as inliner
from fastonnx import model_container as model_container
from fastonnx import numpy_helper as numpy_helper
from fastonnx import onnx_cpp2py_export as onnx_cpp2py_export
from fastonnx import onnx_data_pb as onnx_data_pb
from fastonnx import onnx_data_pb2 as onnx_data_pb2
from fastonnx import onnx_ml_pb2 as onnx_ml_pb2
from fastonnx import onnx_operators_ml_pb2 as onnx_operators_ml_pb2
from fastonnx import onnx_operators_pb as onnx_operators_pb
from fastonnx import onnx_pb as onnx_pb
from fastonnx import op_types as op_types
from fastonnx import parser as parser
from fastonnx import printer as printer
from fastonnx import reference as reference
from fastonnx import rewrite as rewrite
from fastonnx import serialization as serialization
from fastonnx import shape_inference as shape_inference
from fastonnx import tools as tools
from fastonnx import utils as utils
from fastonnx import version_converter as version_converter
from fastonnx._crossing import from_onnx as from_onnx
from fastonnx._crossing import to_onnx as to_onnx
from fastonnx._errors import DecodeError as DecodeError
from fastonnx._errors import EncodeError as EncodeError
from fastonnx._io import load as load
from fastonnx._io import load_from_string as load_from_string
from fastonnx._io import load_model as load_model
from fastonnx._io import load_model_from_string as load_model_from_string
from fastonnx._io import load_tensor as load_tensor
from fastonnx._io import load_tensor_from_string as load_tensor_from_string
from fastonnx._io import save as save
from fastonnx._io import save_model as save_model
from fastonnx._io import save_tensor as save_tensor
from fastonnx._proto import Message as Message
from fastonnx._proto import UnknownField as UnknownField
from fastonnx._proto._classes import *  # noqa: F403
from fastonnx.as_onnx import install_as_onnx as install_as_onnx
from fastonnx.compare import compare as compare
from fastonnx.compress import compress as compress
from fastonnx.diff import diff as diff
from fastonnx.external_data_helper import convert_model_to_external_data as convert_model_to_external_data
from fastonnx.external_data_helper import load_external_data_for_model as load_external_data_for_model
from fastonnx.external_data_helper import write_external_data_tensors as write_external_data_tensors

__version__: str
ONNX_ML: bool
_ONNX_NAMES: list[str]
