"""Tinsmith, an optimizing compiler backend: build or read IR, and compile it to files or into this process."""

from ._native import (
    Block,
    Builder,
    Error,
    Function,
    Graph,
    Jit,
    Module,
    Slot,
    Trap,
    Value,
    Variable,
    opcodes,
    parse,
    read,
)
from .decorator import Jitted, jit
from .translate import Unsupported

__all__ = [
    "Block",
    "Builder",
    "Error",
    "Function",
    "Graph",
    "Jit",
    "Jitted",
    "Module",
    "Slot",
    "Trap",
    "Unsupported",
    "Value",
    "Variable",
    "jit",
    "opcodes",
    "parse",
    "read",
]
