"""The weights in a `.tflite` file, operator by operator."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Operator(NamedTuple):
    name: str
    constants: list[Tensor]  # its 32-bit inputs that the file holds


def read_operators(content: bytes) -> list[Operator]:
    """Those that have weights, in the order in which they run. A damaged file raises a ValueError."""
    try:
        return list(_operators(content))
    except (struct.error, TypeError, LookupError, AttributeError, RuntimeError) as error:
        raise ValueError(error) from None


def _operators(content: bytes) -> Iterator[Operator]:
    from ai_edge_litert import schema_py_generated as schema

    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}
    if not schema.Model.ModelBufferHasIdentifier(content, 0):
        raise ValueError("not a .tflite file")
    model = schema.Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        constants = []
        for tensor in (graph.Tensors(index) for index in operator.InputsAsNumpy().tolist() if index >= 0):
            buffer = model.Buffers(tensor.Buffer())
            if tensor.Type() == schema.TensorType.FLOAT32 and buffer.DataLength():
                shape = [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]
                constants.append(torch.tensor(buffer.DataAsNumpy().view(np.float32)).reshape(shape))
        if constants:
            code = model.OperatorCodes(operator.OpcodeIndex())
            yield Operator(names[max(code.BuiltinCode(), code.DeprecatedBuiltinCode())], constants)
