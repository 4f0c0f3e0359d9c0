"""How to call each tensor function. A bare name stands for that name in every namespace of dense tensors."""

import collections
import dataclasses
from collections.abc import Callable

import numpy as np
from drawing import ANY, FLOAT, INDEX, INEXACT, INTEGER, NUMBER, REAL, Call

DENSE_NAMESPACES = ["", "math", "nn", "linalg", "bitwise", "random", "debugging", "dtypes"]
NAMESPACES = [*DENSE_NAMESPACES, "ragged", "sparse"]

# Functions that compute no tensor from tensors, or that take Python functions. The conformance cases have them.
EXEMPT = """
    as_dtype case cond control_dependencies device executing_eagerly function get_static_value is_tensor map_fn
    name_scope numpy_function print py_function random.set_seed switch_case while_loop vectorized_map foldl foldr scan
    init_scope no_op group type_spec_from_value get_logger broadcast_static_shape assert_same_float_dtype
    is_numeric_tensor get_global_generator set_global_generator map_flat_values map_values
""".split()  # noqa: SIM905


@dataclasses.dataclass
class Entry:
    arguments: Callable
    dtypes: list
    ranks: tuple = (0, 3)
    edges: bool = False  # Whether floats include infinities, NaN, zeros and halves.
    values: bool = True  # False compares only dtypes and shapes.


ENTRIES = collections.defaultdict(list)


def entry(names, dtypes, arguments, **settings):
    for name in names.split():
        ENTRIES[name].append(Entry(arguments, dtypes, **settings))


def unary(d):
    return Call(d.x)


def binary(d):
    return Call(*d.pick((d.x, d.other()), (d.other(), d.x), (d.x, 2)))


def reduction(d):
    return Call(d.x, axis=d.pick(None, d.axis if d.rank else None, d.axes()), keepdims=d.flag())


def along_axis(d):
    return Call(d.x, axis=d.axis)


def scattered(d):
    """Indices into `x`, and updates for them."""
    points = d.points(d.n, d.int(1, d.rank))
    return points, d.tensor([len(points), *d.shape[points.shape[1] :]])


def product(d):
    (rows, inner, columns), batch, turn_a, turn_b = d.dims(3), d.shape[:2], d.flag(), d.flag()
    a = d.tensor(batch + ([inner, rows] if turn_a else [rows, inner]))
    b = d.tensor(d.pick([], batch) + ([columns, inner] if turn_b else [inner, columns]))
    return Call(a, b, transpose_a=turn_a, transpose_b=turn_b)


def contraction(d):
    equation = d.pick(*"ij,jk->ik ij,kj bij,bjk->bik i,j->ij ij->ji ij->i ii->i ...j,jk->...k i,ij,j->".split())  # noqa: SIM905
    sizes = dict(zip("bijk", d.dims(4), strict=True))
    terms = equation.split("->")[0].replace("...", "bi").split(",")
    return Call(equation, *(d.tensor([sizes[letter] for letter in term]) for term in terms))


def gathering(d):
    batch = d.pick(0, d.int(0, d.axis % d.rank))
    indices = d.ids(d.shape[:batch] + d.dims(), d.length + d.pick(0, 0, 1))
    return Call(d.x, indices, axis=d.axis, batch_dims=batch)


def subscript(d):
    def bound():
        return d.pick(None, d.int(-5, 5), np.int32(d.int(-5, 5)))

    def part():
        return d.pick(
            None, d.int(-2, 2), np.int32(d.int(-2, 2)), *[slice(bound(), bound(), d.pick(None, 2, -1, -2))] * 3
        )

    parts = [part() for _ in range(d.int(1, d.rank))]
    if d.flag():
        parts.insert(d.int(0, len(parts)), ...)
    return Call(d.x, tuple(parts))


def seed(d):
    return d.ids([2], 1000)


VECTOR, MATRIX, SOME, MATRICES = (1, 1), (2, 2), (1, 3), (2, 4)

# Element by element.
entry("abs negative sign square", NUMBER, unary, edges=True)
entry("floor ceil round rint", REAL, unary, edges=True)
entry("sqrt rsqrt exp expm1 log log1p reciprocal reciprocal_no_nan tanh sigmoid", INEXACT, unary, edges=True)
entry("sin cos tan asin acos atan sinh cosh asinh acosh atanh", INEXACT, unary, edges=True)
entry("erf erfc erfinv erfcinv lgamma digamma ndtri softplus softsign log_sigmoid", FLOAT, unary, edges=True)
entry("is_nan is_inf is_finite", FLOAT, unary, edges=True)
entry("real imag conj angle", INEXACT, unary)
entry("complex", ["float32"], lambda d: Call(d.x, d.other()))
entry("add subtract multiply divide truediv", NUMBER, binary, edges=True)
entry("floordiv floormod mod truncatediv truncatemod maximum minimum squared_difference", REAL, binary, edges=True)
entry("realdiv divide_no_nan multiply_no_nan atan2 xlogy xlog1py xdivy", FLOAT, binary, edges=True)
entry("pow", NUMBER, lambda d: Call(d.x, d.other(low=d.pick(0, -1), high=3)))
entry("scalar_mul", NUMBER, lambda d: Call(d.tensor([]), d.x))
entry("add_n accumulate_n", NUMBER, lambda d: Call([d.like() for _ in range(d.int(1, 4))]))
entry("equal not_equal", ANY, lambda d: Call(d.x, d.pick(d.other(), d.like())), edges=True)
entry("less less_equal greater greater_equal", REAL, binary, edges=True)
entry("logical_and logical_or logical_xor", ["bool"], lambda d: Call(d.x, d.other()))
entry("logical_not", ["bool"], unary)
entry("bitwise_and bitwise_or bitwise_xor left_shift right_shift", INTEGER, binary)
entry("invert", INTEGER, unary)
entry("clip_by_value", REAL, lambda d: Call(d.x, d.other(low=-3, high=1), d.other(low=1, high=4)))
entry("clip_by_norm", FLOAT, lambda d: Call(d.x, 2.0, axes=d.pick(None, d.axes())))
entry("clip_by_global_norm", FLOAT, lambda d: Call([d.x, d.other()], 2.0))
entry("polyval", FLOAT, lambda d: Call([d.tensor([]) for _ in range(d.int(1, 3))], d.x))
entry("cast", [*NUMBER, "bool"], lambda d: Call(d.like(low=0, high=100), d.pick(*NUMBER, "bool")))
entry("saturate_cast", REAL, lambda d: Call(d.like(low=-100, high=100), d.pick(*REAL)))
entry("bitcast", INTEGER, lambda d: Call(d.tensor([*d.shape, d.pick(2, 4)]), d.pick(*INTEGER, "float32")))

# Operators.
entry("Tensor.__getitem__", ANY, subscript, ranks=(1, 4))
entry("Tensor.__neg__ Tensor.__abs__", NUMBER, unary)
entry("Tensor.__invert__", [*INTEGER, "bool"], unary)
for kind in ["add", "sub", "mul", "truediv", "floordiv", "mod"]:
    entry(f"Tensor.__{kind}__ Tensor.__r{kind}__", REAL, lambda d: Call(d.x, d.pick(d.other(), 3, 2.0, [1, 2])))
for kind in ["lt", "le", "gt", "ge"]:
    entry(f"Tensor.__{kind}__", REAL, lambda d: Call(d.x, d.pick(d.other(), 3, 2.0)), edges=True)
entry("Tensor.__and__ Tensor.__or__ Tensor.__xor__", [*INTEGER, "bool"], lambda d: Call(d.x, d.other()))

# Reductions and scans.
entry("reduce_sum reduce_mean", NUMBER, reduction)
entry("reduce_prod", NUMBER, reduction, ranks=(0, 2))
entry("reduce_max reduce_min", REAL, reduction, edges=True)
entry("reduce_std reduce_variance reduce_logsumexp reduce_euclidean_norm", FLOAT, reduction)
entry("reduce_all reduce_any", ["bool"], reduction)
entry("count_nonzero", ANY, reduction)
entry("argmax argmin", [*REAL, "bool"], lambda d: Call(d.x, d.pick(None, d.axis), d.pick(*INDEX)), ranks=SOME)
entry("cumsum cumprod", NUMBER, lambda d: Call(d.x, d.axis, d.flag(), d.flag()), ranks=SOME)
entry("cumulative_logsumexp", FLOAT, lambda d: Call(d.x, d.axis, d.flag(), d.flag()), ranks=SOME)
entry("norm", FLOAT, lambda d: Call(d.x, d.pick("euclidean", 1, 2, 3, np.inf), d.pick(None, d.axis)), ranks=SOME)
entry("normalize l2_normalize", FLOAT, along_axis, ranks=SOME)
entry("global_norm", FLOAT, lambda d: Call([d.x, d.other()]))
entry("moments", FLOAT, lambda d: Call(d.x, d.axes(), keepdims=d.flag()))
entry("lbeta", FLOAT, lambda d: Call(d.like(low=0.5)), ranks=SOME)
entry("l2_loss zero_fraction", FLOAT, unary)
entry("is_non_decreasing is_strictly_increasing", REAL, unary, ranks=(0, 2))
for kind in ["sum", "mean", "max", "min", "prod"]:
    entry(f"segment_{kind}", REAL, lambda d: Call(d.x, np.sort(d.ids(d.shape[:1], 4))), ranks=SOME)
for kind, dtypes in {"sum": REAL, "max": REAL, "min": REAL, "prod": REAL, "mean": FLOAT, "sqrt_n": FLOAT}.items():
    entry(f"unsorted_segment_{kind}", dtypes, lambda d: Call(d.x, d.ids(d.shape[:1], 4) - 1, 4), ranks=SOME)
entry("bincount", REAL, lambda d: Call(d.ids(d.shape, 6, "int32"), d.pick(None, d.x), d.pick(None, 8), d.pick(None, 3)))
entry("confusion_matrix", INDEX, lambda d: Call(d.ids([d.n], 4), d.ids([d.n], 4), d.pick(None, 5)))
for name, dtypes in {"histogram_fixed_width": [*FLOAT, *INDEX], "histogram_fixed_width_bins": ["float32"]}.items():
    entry(name, dtypes, lambda d: Call(d.x, np.array([-4, 4], d.dtype), d.int(1, 6)))

# Products and matrices.
entry("matmul", NUMBER, product)
entry("einsum", [*FLOAT, *INDEX], contraction)
entry("matvec", [*FLOAT, *INDEX], lambda d: Call(d.x, d.tensor(d.shape[-1:])), ranks=MATRICES)
entry("tensordot", FLOAT, lambda d: Call(d.x, d.tensor([d.length, d.n]), d.pick(0, [[d.axis], [0]])), ranks=SOME)
entry("cross", REAL, lambda d: Call(d.tensor([*d.shape, 3]), d.tensor([*d.shape, 3])), ranks=(0, 2))
entry("matrix_transpose diag_part trace", NUMBER, unary, ranks=MATRICES)
entry("set_diag", NUMBER, lambda d: Call(d.x, d.tensor([*d.shape[:-2], min(d.shape[-2:])])), ranks=MATRICES)
entry("diag", NUMBER, unary, ranks=SOME)
entry("band_part", NUMBER, lambda d: Call(d.x, d.int(-1, 1), d.int(-1, 1)), ranks=MATRICES)
entry("eye", NUMBER, lambda d: Call(d.n, d.pick(None, d.size()), d.pick(None, [2]), d.dtype))

# Networks.
entry("relu relu6", REAL, unary, edges=True)
entry("elu selu silu swish", FLOAT, unary, edges=True)
entry("leaky_relu", FLOAT, lambda d: Call(d.x, d.pick(0.2, 0.01, 2.0)), edges=True)
entry("gelu", FLOAT, lambda d: Call(d.x, d.flag()))
entry("softmax log_softmax crelu", FLOAT, along_axis, ranks=SOME)
entry("bias_add", NUMBER, lambda d: Call(d.x, d.tensor(d.shape[-1:])), ranks=MATRICES)
entry("sigmoid_cross_entropy_with_logits", FLOAT, lambda d: Call(d.like(low=0, high=1), d.x))
entry("weighted_cross_entropy_with_logits", FLOAT, lambda d: Call(d.like(low=0, high=1), d.x, 2.0))
entry("softmax_cross_entropy_with_logits", FLOAT, lambda d: Call(d.like(low=0, high=1), d.x, d.axis), ranks=SOME)
entry(
    "sparse_softmax_cross_entropy_with_logits", FLOAT, lambda d: Call(d.ids(d.shape[:-1], d.shape[-1]), d.x), ranks=SOME
)
entry("log_poisson_loss", FLOAT, lambda d: Call(d.like(low=0), d.x, d.flag()))
entry("batch_normalization", FLOAT, lambda d: Call(d.x, d.other(), d.other(low=1), d.other(), d.other(), 0.001))
entry("embedding_lookup", NUMBER, lambda d: Call(d.x, d.ids(d.dims(), d.shape[0])), ranks=SOME)
entry("in_top_k", ["float32"], lambda d: Call(d.ids(d.shape[:1], d.shape[1]), d.x, 2), ranks=MATRIX)
entry("nn.dropout", FLOAT, lambda d: Call(d.x, 0.5), values=False)

# Making tensors.
entry("identity stop_gradient convert_to_tensor zeros_like shape size rank", ANY, unary)
entry("identity_n shape_n", ANY, lambda d: Call([d.x, d.other()]))
entry("ones_like", NUMBER, lambda d: Call(d.x, d.pick(None, *NUMBER)))
entry("constant", ANY, lambda d: Call(d.x.tolist(), d.pick(None, d.dtype)))
entry("zeros ones", [*NUMBER, "bool"], lambda d: Call(d.pick(d.shape, np.array(d.shape, "int32")), d.dtype))
entry("fill", ANY, lambda d: Call(d.pick(d.shape, np.array(d.shape, "int32")), d.tensor([])))
entry("range", ["float32", "float64", *INDEX], lambda d: Call(d.x, d.like(), d.pick(1, 2, -1)), ranks=(0, 0))
entry("linspace", FLOAT, lambda d: Call(d.x, d.like(), d.int(1, 6), axis=d.pick(0, -1)), ranks=(0, 2))
entry("one_hot", REAL, lambda d: Call(d.ids(d.shape, 6) - 1, d.n, axis=d.int(-1, d.rank), dtype=d.dtype))
entry("sequence_mask", INDEX, lambda d: Call(d.like(low=0), d.pick(None, d.n), d.pick("bool", "float32")))
entry("meshgrid", REAL, lambda d: Call(*(d.tensor([n]) for n in d.shape), indexing=d.pick("xy", "ij")), ranks=SOME)

# Shapes.
entry("reshape", ANY, lambda d: Call(d.x, d.pick([-1], d.shape[::-1], [2, -1], np.array([*d.shape, 1], "int64"))))
entry("expand_dims", ANY, lambda d: Call(d.x, d.int(-d.rank - 1, d.rank + 1)))
entry("squeeze", ANY, lambda d: Call(d.x, d.pick(None, d.axes())))
entry("transpose", ANY, lambda d: Call(d.x, d.pick(None, d.order(d.rank))), ranks=(0, 4))
entry("reverse", ANY, lambda d: Call(d.x, d.axes()))
entry("reverse_sequence", REAL, lambda d: Call(d.x, d.ids(d.shape[:1], d.shape[1] + 1), 1, 0), ranks=MATRICES)
entry("roll", ANY, lambda d: Call(d.x, d.int(-7, 7), d.axis), ranks=SOME)
entry("broadcast_to", ANY, lambda d: Call(d.other(), d.pick(d.shape, np.array(d.shape, "int32"))))
entry("broadcast_dynamic_shape", INDEX, lambda d: Call(np.array(d.shape, d.dtype), np.array(d.narrowed(), d.dtype)))
entry("ensure_shape", ANY, lambda d: Call(d.x, [d.pick(None, size, size, 2) for size in d.shape]))
entry("concat", ANY, lambda d: Call([d.x, d.tensor(d.resized(d.n)), d.like()], d.axis), ranks=SOME)
entry("stack", ANY, lambda d: Call([d.like() for _ in range(d.int(1, 3))], d.int(-d.rank - 1, d.rank)))
entry("unstack", ANY, lambda d: Call(d.x, d.length, d.axis), ranks=SOME)
entry("split", ANY, lambda d: Call(d.x, d.pick(1, 2, 3, [1, -1], [0, d.length]), d.axis), ranks=SOME)
entry("tile", ANY, lambda d: Call(d.x, d.pick([2] * d.rank, d.ids([d.rank], 3))))
entry("repeat", ANY, lambda d: Call(d.x, *d.pick((d.n,), (2, d.axis), (d.ids([d.length], 3), d.axis))), ranks=SOME)
entry("pad", REAL, lambda d: Call(d.x, d.ids([d.rank, 2], 3), d.pick("CONSTANT", "REFLECT", "SYMMETRIC")), ranks=SOME)

# Picking and placing.
entry("slice", ANY, lambda d: Call(d.x, [d.int(0, n) for n in d.shape], d.ids([d.rank], 3, "int32") - 1), ranks=SOME)
entry("strided_slice", ANY, lambda d: Call(d.x, [d.int(-4, 4)], [d.int(-4, 4)], [d.pick(1, 2, -1)]), ranks=SOME)
entry("gather", ANY, gathering, ranks=SOME)
entry("gather_nd", ANY, lambda d: Call(d.x, scattered(d)[0]), ranks=SOME)
entry("boolean_mask", ANY, lambda d: Call(d.x, d.tensor(d.shape[: d.int(1, d.rank)], "bool")), ranks=SOME)
entry("where", ANY, lambda d: d.pick(Call(d.like("bool")), Call(d.other("bool"), d.x, d.other())))
entry("scatter_nd", NUMBER, lambda d: Call(*scattered(d), d.shape), ranks=SOME)
entry("tensor_scatter_nd_update", ANY, lambda d: Call(d.x, *scattered(d)), ranks=SOME)
for kind in ["add", "sub", "max", "min"]:
    entry(f"tensor_scatter_nd_{kind}", REAL, lambda d: Call(d.x, *scattered(d)), ranks=SOME)
entry("dynamic_partition", ANY, lambda d: Call(d.x, d.ids(d.shape[:1], 3, "int32"), 3), ranks=SOME)
entry("dynamic_stitch", REAL, lambda d: Call([np.array(d.order(len(d.x)), "int32")], [d.x]), ranks=SOME)
entry("unravel_index", INDEX, lambda d: Call(d.ids([d.n], 24, d.dtype), np.array([2, 3, 4], d.dtype)))
entry("invert_permutation", INDEX, lambda d: Call(np.array(d.order(d.n), d.dtype)))
entry("sort", REAL, lambda d: Call(d.x, d.axis, d.pick("ASCENDING", "DESCENDING")), ranks=SOME)
entry("argsort", REAL, lambda d: Call(d.x, d.axis, d.pick("ASCENDING", "DESCENDING"), stable=True), ranks=SOME)
entry("top_k", REAL, lambda d: Call(d.x, d.int(0, 3)), ranks=SOME)
entry("unique unique_with_counts", ANY, lambda d: Call(d.x, d.pick(*INDEX)), ranks=VECTOR)
entry(
    "searchsorted",
    ["float32", "float64", *INDEX],
    lambda d: Call(np.sort(d.x), d.tensor([*d.shape[:-1], d.n]), d.pick("left", "right"), d.pick(*INDEX)),
    ranks=SOME,
)

# Ragged tensors.
ROWS, USUAL = (2, 3), ["float32", "int32", "int64"]
entry("abs square zeros_like identity size rank", USUAL, lambda d: Call(d.ragged()), ranks=ROWS)
entry("add multiply maximum less", USUAL, lambda d: Call(d.ragged(), d.pick(2, d.tensor([d.n, 1]))), ranks=MATRIX)
entry(
    "reduce_sum reduce_mean reduce_max reduce_min", USUAL, lambda d: Call(d.ragged(), d.pick(None, d.axis)), ranks=ROWS
)
entry("concat ragged.stack", [*USUAL, "string"], lambda d: Call([d.ragged(), d.ragged()], d.int(0, 1)), ranks=ROWS)
entry("gather", [*USUAL, "string"], lambda d: Call(d.ragged(), d.ids(d.dims(1), d.n)), ranks=ROWS)
entry("ragged.boolean_mask", USUAL, lambda d: Call(d.x, d.tensor(d.shape[: d.int(1, 2)], "bool")), ranks=ROWS)
entry("ragged.constant", USUAL, lambda d: Call([d.tensor([n]).tolist() for n in d.shape], d.dtype), ranks=SOME)
entry("ragged.range", USUAL, lambda d: Call(d.x, d.like(), d.pick(1, 2, -1)), ranks=VECTOR)
entry("ragged.row_splits_to_segment_ids", INDEX, lambda d: Call(d.ragged().row_splits))
entry("ragged.segment_ids_to_row_splits", INDEX, lambda d: Call(np.sort(d.ids([d.n], 4)), d.pick(None, 5)))

# Sparse tensors.
entry("sparse.to_dense sparse.reorder", ANY, lambda d: Call(d.sparse()), ranks=SOME)
entry("sparse.from_dense", ANY, unary, ranks=SOME)
entry("sparse.retain", USUAL, lambda d: Call(x := d.sparse(), d.tensor(x.values.shape, "bool")), ranks=SOME)
entry("sparse.reshape", USUAL, lambda d: Call(d.sparse(), d.pick([-1], d.shape[::-1], [2, -1])), ranks=SOME)
entry("sparse.expand_dims", USUAL, lambda d: Call(d.sparse(), d.pick(None, d.axis)), ranks=SOME)
entry("sparse.transpose", USUAL, lambda d: Call(d.sparse(), d.pick(None, d.order(d.rank))), ranks=SOME)
entry("sparse.slice", USUAL, lambda d: Call(d.sparse(), [d.int(0, n) for n in d.shape], d.dims(d.rank)), ranks=SOME)
entry("sparse.concat", USUAL, lambda d: Call(d.axis, [d.sparse(), d.sparse(d.resized(d.n))]), ranks=SOME)
entry("sparse.reduce_sum", USUAL, lambda d: Call(d.sparse(), d.pick(None, d.axis), d.flag()), ranks=SOME)

# Random numbers, which are not TensorFlow's.
entry("random.uniform", [*FLOAT, *INDEX], lambda d: Call(d.shape, 1, 5, d.dtype), values=False)
entry("random.normal random.truncated_normal", FLOAT, lambda d: Call(d.shape, dtype=d.dtype), values=False)
entry("random.gamma random.poisson", ["float32"], lambda d: Call(d.dims(1), d.like(low=1)), values=False)
entry("random.shuffle", ANY, unary, values=False)
entry("random.categorical", FLOAT, lambda d: Call(d.x, d.n), ranks=MATRIX, values=False)
entry("stateless_uniform", [*FLOAT, *INDEX], lambda d: Call(d.shape, seed(d), 1, 5, d.dtype), values=False)
entry(
    "stateless_normal stateless_truncated_normal", FLOAT, lambda d: Call(d.shape, seed(d), dtype=d.dtype), values=False
)
entry("stateless_categorical", FLOAT, lambda d: Call(d.x, d.n, seed(d)), ranks=MATRIX, values=False)
entry("stateless_binomial", ["float32"], lambda d: Call(d.shape, seed(d), d.like(low=1), 0.3), values=False)
entry("stateless_gamma stateless_poisson", ["float32"], lambda d: Call(d.shape, seed(d), d.like(low=1)), values=False)
entry("random.split random.fold_in", INDEX, lambda d: Call(seed(d), d.int(1, 4)), values=False)

# Checks, which give nothing or raise.
for kind in ["equal", "none_equal", "less", "less_equal", "greater", "greater_equal"]:
    entry(f"assert_{kind}", REAL, lambda d: Call(d.x, d.pick(d.x, d.other())), ranks=(0, 2))
for kind in ["positive", "negative", "non_positive", "non_negative", "integer", "scalar"]:
    entry(f"assert_{kind}", REAL, unary, ranks=(0, 1))
entry("assert_near", FLOAT, lambda d: Call(d.x, d.pick(d.x, d.other())))
entry("assert_rank assert_rank_at_least", ANY, lambda d: Call(d.x, d.int(0, 3)))
entry("assert_rank_in", ANY, lambda d: Call(d.x, [1, d.int(0, 3)]))
entry("assert_type", ["float32", *INDEX], lambda d: Call(d.x, d.pick(*INDEX)))
entry("assert_shapes", REAL, lambda d: Call([(d.x, ("N", "M")), (d.other(), ("M",))]), ranks=MATRIX)
entry("check_numerics assert_all_finite", FLOAT, lambda d: Call(d.x, "checked"), ranks=(0, 1), edges=True)
entry("Assert", ["bool"], lambda d: Call(d.x, ["checked"]), ranks=(0, 0))
