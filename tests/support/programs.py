"""Random models of the operators that the optimiser's rules touch."""

import random
from contextlib import suppress

import numpy as np

from fastonnx.builder import GraphBuilder
from fastonnx.checker import ValidationError
from fastonnx.shape_inference import InferenceError

END = 2**63 - 1
NUMBERS = [0.0, -0.0, 1.0, 1.0, -1.0, 0.5, 2.0]
INPUTS = {"x": ["N", 4, "L"], "y": ["N", "L", 4], "z": ["M", 4]}


def feeds(rng, sizes):
    """Few binary digits, so that sums are exact in any order."""
    numbers = [*NUMBERS, -2.0, 3.0, 0.25] * 4 + [np.nan]
    made = {name: rng.choice(numbers, [sizes.get(d, d) for d in dims]).astype("f") for name, dims in INPUTS.items()}
    return made | {"flag": np.array(rng.random() < 0.5)}


class Program:
    def __init__(self, g, rng, opset, values, flag):
        self.g, self.rng, self.opset, self.values, self.flag = g, rng, opset, list(values), flag

    def grow(self, steps):
        for _ in range(steps):
            with suppress(InferenceError, ValidationError, ValueError, AttributeError, IndexError):
                value = getattr(self, self.rng.choice(STEPS))(self.pick())
                if value.shape is not None and len(value.shape) <= 5 and value.dtype == np.float32:
                    self.values.append(value)
        return self.values[-1]

    def pick(self):
        return self.values[-1] if self.rng.random() < 0.6 else self.rng.choice(self.values)

    def axis(self, x):
        return self.rng.randrange(-len(x.shape), len(x.shape))

    def array(self, *dims):
        count = int(np.prod(dims))
        numbers = [self.rng.choice(NUMBERS)] * count if self.rng.random() < 0.4 else self.rng.choices(NUMBERS, k=count)
        return np.float32(numbers).reshape(dims)

    def operand(self, x):
        dims = [d if isinstance(d, int) and self.rng.random() < 0.5 else 1 for d in (1, *x.shape)]
        return self.array(*dims[self.rng.randrange(len(dims) + 1) :])

    def size(self, x=None, axis=None):
        """One size, as a vector, in one of the ways that exporters write."""
        g, x = self.g, x or self.pick()
        axis = self.rng.randrange(len(x.shape)) if axis is None else axis
        size = (
            g.Unsqueeze(g.Gather(g.Shape(x), axis), axes=[0])
            if self.rng.random() < 0.5
            else g.Gather(g.Shape(x), [axis])
        )
        return g.Add(size, self.rng.choice([0, 0, -1, 1])) if self.rng.random() < 0.15 else size

    def step_unary(self, x):
        return getattr(self.g, self.rng.choice(["Neg", "Neg", "Relu", "Abs", "Identity", "Dropout", "Reciprocal"]))(x)

    def step_binary(self, x):
        operands = [x, self.operand(x) if self.rng.random() < 0.6 else self.pick()]
        self.rng.shuffle(operands)
        return getattr(self.g, self.rng.choice(["Add", "Add", "Sub", "Mul", "Mul", "Div"]))(*operands)

    def step_cast(self, x):
        finite = self.g.Clip(self.g.Where(self.g.IsNaN(x), 1, x), min=-9, max=9)
        for dtype in self.rng.choices([np.float16, np.float64, np.int32, np.int64, np.int8, bool], k=2):
            finite = self.g.Cast(finite, to=dtype)
        return self.g.Cast(finite, to=np.float32)

    def step_where(self, x):
        condition = self.rng.choice([self.g.Less(x, 0), self.g.Not(self.g.Less(x, 1)), self.operand(x) > 0])
        return self.g.Where(condition, x, self.rng.choice([self.operand(x), self.pick()]))

    def step_transpose(self, x):
        return self.g.Transpose(x, perm=self.rng.sample(range(len(x.shape)), len(x.shape)))

    def step_turn_and_back(self, x):
        order = self.rng.sample(range(len(x.shape)), len(x.shape))
        inner = self.g.Transpose(x, perm=order)
        for _ in range(self.rng.randint(1, 3)):
            self.values.append(inner)
            inner = getattr(self, self.rng.choice(KEEPING_RANK))(inner)
        return self.g.Transpose(inner, perm=np.argsort(order))

    def step_reshape(self, x):
        axes = list(range(len(x.shape)))
        self.rng.shuffle(axes) if self.rng.random() < 0.5 else None
        pieces = [self.size(x, axis) for axis in axes]
        place = self.rng.randrange(len(pieces))
        match self.rng.randrange(6):
            case 0:
                pieces[place] = [-1]
            case 1:
                pieces[place : place + 2] = [[-1]]
            case 2:
                pieces.insert(place, [1])
            case 3 if axes[place] == place:
                pieces[place] = [0]
            case 4 if x.shape[axes[place]] == 4:
                pieces[place] = [2, self.rng.choice([2, -1])]
        allowzero = self.rng.choice([None, 1]) if self.opset >= 14 and [0] not in pieces else None
        return self.g.Reshape(x, self.g.Concat(*pieces, axis=0), allowzero=allowzero)

    def step_ones(self, x):
        if self.rng.random() < 0.2:
            return self.g.Flatten(x, axis=self.axis(x))
        ones = [axis - self.rng.choice([0, len(x.shape)]) for axis, dim in enumerate(x.shape) if dim == 1]
        return self.g.Squeeze(x, axes=[self.rng.choice(ones)]) if ones else self.g.Unsqueeze(x, axes=[self.axis(x)])

    def step_expand(self, x):
        other = self.pick()
        if self.rng.random() < 0.4:
            return self.g.Mul(other, self.g.ConstantOfShape(self.g.Shape(x), value=self.array(1)))
        expanded = self.g.Expand(self.rng.choice([x, self.operand(other)]), self.g.Shape(other))
        return self.g.Add(expanded, self.rng.choice([x, other])) if self.rng.random() < 0.6 else expanded

    def step_slice(self, x):
        start, end = self.rng.choice(
            [(0, END), (0, 2), (2, END), (1, END), (0, -1), (0, 0), (1, 3), (0, 4), (-1, -END)]
        )
        ends = self.size() if self.rng.random() < 0.2 else [end]
        return self.g.Slice(x, [start], ends, [self.axis(x)], [-1 if end == -END else self.rng.choice([1, 1, 1, 2])])

    def step_swap_halves(self, x):
        axis = self.axis(x)
        halves = [self.g.Slice(x, [start], [end], [axis]) for start, end in ((0, 2), (2, END))]
        self.rng.shuffle(halves)
        return self.g.Concat(*halves, axis=axis)

    def step_concat(self, x):
        alike = [value for value in self.values if len(value.shape) == len(x.shape)]
        return self.g.Concat(x, *self.rng.choices(alike, k=self.rng.randrange(3)), axis=self.axis(x))

    def step_pad(self, x):
        return self.g.Pad(x, self.rng.choices([0, 0, 0, 1], k=2 * len(x.shape)))

    def step_sum(self, x):
        return self.g.ReduceSum(x, axes=[self.axis(x)])

    def step_product(self, x):
        if len(x.shape) == 2 and self.rng.random() < 0.3:
            return self.g.MatMul(self.g.Transpose(x), x)
        product = self.g.MatMul(x, self.array(4, 4)) if x.shape[-1] == 4 else self.g.Gemm(x, self.array(4, 4), transA=1)
        return self.step_binary(product)

    def step_convolution(self, x):
        if self.rng.random() < 0.5:
            x = self.g.Pad(x, [0, 0, self.rng.randrange(2), 0, 0, self.rng.randrange(3)])
        if x.shape[1] != 4:
            raise ValueError
        group, bias = self.rng.choice([1, 2]), self.rng.choice([None, self.array(4)])
        layer = self.rng.choice([self.g.Conv, self.g.ConvTranspose])(x, self.array(4, 4 // group, 2), bias, group=group)
        if self.rng.random() < 0.5:
            return self.step_binary(layer)
        return self.g.BatchNormalization(layer, *(self.array(4) for _ in range(3)), np.float32([3] * 4), epsilon=1.0)

    def step_use_size(self, x):
        return self.g.Add(x, self.g.Cast(self.size(), to=np.float32))

    def step_branch(self, x):
        branches = {}
        for name in ("then_branch", "else_branch"):
            inner = branches[name] = self.g.subgraph(name)
            result = Program(inner, self.rng, self.opset, [*self.values, x], self.flag).grow(2)
            inner.output(result if len(result.shape) == len(x.shape) else x)
            inner.output(inner.Neg(x))
        condition = self.flag if self.rng.random() < 0.4 else self.g.Equal(self.size(), self.rng.choice([0, 1, 4]))
        return self.rng.choice(self.g.If(condition, **branches))

    def step_loop(self, x):
        body = self.g.subgraph()
        body.input("trip", np.int64, [])
        body.output(body.input("going", bool, []))
        first, second = (body.input(name, np.float32, [None] * len(x.shape)) for name in ("first", "second"))
        body.output(body.Add(first, self.rng.choice([x, second, 0.0])))
        body.output(body.Mul(body.Identity(second), self.rng.choice(NUMBERS)))
        return self.rng.choice(self.g.Loop(self.rng.randrange(3), True, x, x, body=body))


STEPS = [name for name in dir(Program) if name.startswith("step_")] + ["step_binary", "step_reshape", "step_transpose"]
KEEPING_RANK = ["step_unary", "step_binary", "step_slice", "step_pad", "step_sum", "step_concat", "step_swap_halves"]


def random_model(seed):
    rng = random.Random(seed)
    opset = rng.choice([11, 13, 15, 18, 21])
    g = GraphBuilder(opset)
    values = [g.input(name, np.float32, dims) for name, dims in INPUTS.items()]
    rng.shuffle(values)
    program = Program(g, rng, opset, values, g.input("flag", bool, []))
    program.grow(rng.randint(2, 9))
    for value in [program.values[-1], *rng.choices(program.values, k=rng.randrange(2))]:
        g.output(value)
    model = g.model()
    for output in model.graph.output:  # The usual formulas do not hold for empty axes.
        for dim in output.type.tensor_type.shape.dim:
            dim.Clear()
    return model
