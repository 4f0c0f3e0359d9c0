"""Functions for neural networks."""

from ._activations import elu, gelu, leaky_relu, log_softmax, relu, relu6, selu, silu, softmax
from ._elementwise import sigmoid, softplus, softsign, tanh

swish = silu

__all__ = [
    "elu",
    "gelu",
    "leaky_relu",
    "log_softmax",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "softsign",
    "swish",
    "tanh",
]
