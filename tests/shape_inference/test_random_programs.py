"""Random graphs that compute sizes from shapes and shapes from sizes, with every value compared with ONNX Runtime."""

import random

import numpy as np
import pytest

from fastonnx import shape_inference
from support.inference import model_of
from support.oracle import run
from support.rules import disagreement

INT_MAX = 2**63 - 1


class Program:
    """Keeps pools of matrices, and of integers, floats and booleans of shape [1]."""

    def __init__(self, rng):
        self.rng, self.lines, self.names = rng, [], []
        self.matrices, self.ints, self.floats, self.bools = ["x", "y"], [], [], []
        for matrix, axis in (("x", 0), ("x", 1), ("y", 0)):
            self.ints.append(self.node(f"Shape<start = {axis}, end = {axis + 1}>", matrix))
        self.floats.append(self.node("Cast<to = 1>", self.ints[0]))
        self.bools.append(self.node("Less", *self.ints[:2]))

    def node(self, operator, *inputs):
        self.names.append(f"v{len(self.names)}")
        self.lines.append(f"{self.names[-1]} = {operator}({', '.join(inputs)})")
        return self.names[-1]

    def constant(self, *numbers):
        return self.node(f"Constant<value_ints = {list(numbers)}>")

    def integer(self, *usual):
        if self.rng.random() < 0.4:
            return self.constant(self.rng.choice(usual or (-3, -1, 0, 1, 2, 3, 5)))
        return self.rng.choice(self.ints)

    def real(self):
        if self.rng.random() < 0.5:
            return self.node(f"Constant<value_floats = [{self.rng.choice((0.5, 1.5, 2.0, 3.0, -0.25, 0.7))}]>")
        return self.rng.choice(self.floats)

    def count(self, least=0):
        return self.node("Clip", self.integer(), *[self.node(f"Constant<value_int = {n}>") for n in (least, 6)])

    def add_number(self):
        pick, node = self.rng.choice, self.node
        options = [
            (self.ints, lambda: node(pick(["Add", "Sub", "Sub", "Mul", "Min", "Max"]), self.integer(), self.integer())),
            (self.ints, lambda: node(pick(["Div", "Mod", "Mod<fmod = 1>"]), self.integer(), self.divisor())),
            (self.ints, lambda: node(pick(["Neg", "Abs", "Sign"]), self.integer())),
            (self.ints, lambda: node("Where", pick(self.bools), self.integer(), self.integer())),
            (self.ints, lambda: node("Cast<to = 7>", pick(self.floats + self.bools))),
            (self.ints, lambda: node("Gather", node("Shape", pick(self.matrices)), self.constant(pick([0, -1])))),
            (
                self.ints,
                lambda: node(pick(["ReduceProd", "ReduceSum", "ReduceMax"]), node("Shape", pick(self.matrices))),
            ),
            (self.floats, lambda: node("Cast<to = 1>", self.integer())),
            (self.floats, lambda: node(pick(["Add", "Sub", "Mul", "Min", "Max"]), self.real(), self.real())),
            (self.floats, lambda: node("Div", self.real(), node("Cast<to = 1>", self.divisor()))),
            (self.floats, lambda: node(pick(["Floor", "Ceil", "Round", "Neg", "Abs", "Relu"]), self.real())),
            (self.bools, lambda: node(pick(["Equal", "Less", "GreaterOrEqual"]), self.integer(), self.integer())),
            (self.bools, lambda: node(pick(["Equal", "Greater", "LessOrEqual"]), self.real(), self.real())),
            (self.bools, lambda: node(pick(["And", "Or", "Xor"]), pick(self.bools), node("Not", pick(self.bools)))),
        ]
        pool, make = pick(options)
        pool.append(make())

    def divisor(self):
        return self.constant(self.rng.choice((-3, 2, 3, 4))) if self.rng.random() < 0.7 else self.count(least=1)

    def add_matrix(self):
        pick, node, matrix = self.rng.choice, self.node, self.rng.choice(self.matrices)
        bounds = (-INT_MAX, -9, -2, -1, 0, 1, 3, 9)

        def sliced():
            step = pick([1, 1, 2, -1, -2])
            start, end = self.integer(*bounds, INT_MAX), self.integer(*bounds, *[INT_MAX] * (step > 0))
            return node("Slice", matrix, start, end, self.constant(pick([0, 1])), self.constant(step))

        def pair():
            return node("Concat<axis = 0>", self.count(), self.count())

        def counted():
            bounds = [node("Squeeze", each) for each in (self.count(-3), self.count(-3), self.divisor())]
            return node("Unsqueeze", node("Cast<to = 1>", node("Range", *bounds)), self.constant(0))

        def branched():
            arms = [
                f"g () => (r) {{ r = {call} }}" for call in (f"Transpose({matrix})", f"Identity({pick(self.matrices)})")
            ]
            return node(f"If<then_branch = {arms[0]}, else_branch = {arms[1]}>", pick(self.bools))

        def looped():
            body = (
                f"g (int64 i, bool c, float[?, ?] s) => (d, t) {{ d = Identity(c)  t = Concat<axis = 0>(s, {matrix}) }}"
            )
            return node(f"Loop<body = {body}>", node("Squeeze", self.count(-1)), '""', matrix)

        options = [
            sliced,
            sliced,
            counted,
            branched,
            looped,
            lambda: node("ConstantOfShape", pair()),
            lambda: node("Tile", matrix, node("Concat<axis = 0>", self.constant(1), self.count())),
            lambda: node(f"Concat<axis = {pick([0, 1])}>", matrix, matrix),
            lambda: node("Reshape", matrix, self.constant(*pick([(-1, 1), (1, -1)]))),
        ]
        self.matrices.append(pick(options)())

    def model(self):
        return model_of(f"g (float[a, b] x, float[c, 3] y) => ({', '.join(self.names)}) {{ {'  '.join(self.lines)} }}")


def compare(seed):
    """Returns how many of the program's values were shown to have a right formula for their shape."""
    rng = random.Random(seed)
    program = Program(rng)
    for _ in range(14):
        program.add_number() if rng.random() < 0.65 else program.add_matrix()
    model = program.model()
    shapes = shape_inference.infer(model, check_type=True)
    assert not shapes.faults, (seed, str(shapes.faults[0]))
    exact = 0
    for top in (2, 5, 12):
        sizes = {name: rng.randrange(top) for name in "abc"}
        feeds = {"x": np.zeros((sizes["a"], sizes["b"]), np.float32), "y": np.zeros((sizes["c"], 3), np.float32)}
        bound = dict(sizes)
        for name, value in zip(program.names, run(model, feeds), strict=True):
            assert disagreement(shapes[name], value, bound) is None, (seed, name)
            for said, real in zip(shapes.contents(name, sizes) or (), value.astype(float).ravel(), strict=False):
                assert not isinstance(said, int | float) or said == pytest.approx(real, rel=1e-6), (seed, name, sizes)
            exact += shapes.shape(name, sizes) == value.shape
    return exact / (3 * len(program.names))


def test_shapes_and_contents_agree_with_real_runs_and_are_nearly_all_exact():
    assert np.mean([compare(seed) for seed in range(120)]) > 0.97
