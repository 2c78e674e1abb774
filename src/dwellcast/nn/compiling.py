"""How the networks' functions are compiled."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import equinox as eqx
import jax

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def compiled(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """At full precision. A GPU would otherwise multiply in TF32, and give other results than a CPU does."""

    @wraps(function)
    def precise(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return eqx.filter_jit(precise)
