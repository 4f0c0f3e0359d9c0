"""Functions for neural networks."""

from ._activations import elu, gelu, leaky_relu, relu, relu6, selu, silu
from ._elementwise import sigmoid, softplus, softsign, tanh

swish = silu

__all__ = [
    "elu",
    "gelu",
    "leaky_relu",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "softplus",
    "softsign",
    "swish",
    "tanh",
]
