"""`@jit`: runs a numeric function as native code, compiled for the types of its arguments at their first use."""

import copy
import functools
import json
import re
import struct
from collections.abc import Callable, Sequence
from importlib import resources
from types import FunctionType, MethodType, NoneType
from typing import Any, Generic, ParamSpec, TypeVar, overload

from ._native import Function, Graph, Module, Trap
from .translate import DOMAIN, FAILED_ASSERTION, INTEGERS, RANGE, UNBOUND, ZERO_STEP, Decorated, Program, Source

Params = ParamSpec("Params")
Result = TypeVar("Result")

ENTRY = "tinsmith_entry"
# In the order of their numbers.
KINDS: dict[type, str] = {NoneType: "none", bool: "bool", int: "int", float: "float"}
WORD, FLOAT = struct.Struct("q"), struct.Struct("d")

EXCEPTIONS: dict[str, tuple[type[Exception], str]] = {
    "integer_overflow": (OverflowError, "the integer does not fit 64 bits"),
    "division_by_zero": (ZeroDivisionError, "division by zero"),
    "invalid_conversion": (ValueError, "cannot convert float NaN to integer"),
    "stack_overflow": (RecursionError, "the stack is exhausted"),
    "user(60000)": (TypeError, "an operand has a type that the operation does not take"),
    "user(60001)": (ValueError, "negative shift count"),
    "user(60002)": (OverflowError, "the power is too large for a float"),
    "user(60003)": (ValueError, "the power is a complex number"),
    UNBOUND: (UnboundLocalError, "a local variable is read before it is assigned"),
    ZERO_STEP: (ValueError, "range() arg 3 must not be zero"),
    FAILED_ASSERTION: (AssertionError, "the assertion fails"),
    DOMAIN: (ValueError, "math domain error"),
    RANGE: (OverflowError, "math range error"),
}


def kind_of(argument_type: type) -> str:
    for known, kind in KINDS.items():
        if issubclass(argument_type, known):
            return kind
    raise TypeError(f"a compiled function takes None, bool, int and float, not {argument_type.__name__}")


class Jitted(Decorated, Generic[Params, Result]):
    """A function that `jit` has decorated."""

    def __init__(self, function: Callable[Params, Result], level: int = 2) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"`jit` takes a Python function, not {type(function).__name__}")
        functools.update_wrapper(self, function)
        self.source, self.level = Source(function), level
        params = self.source.signature.parameters.values()
        self._count = -1 if any(param.kind is param.KEYWORD_ONLY for param in params) else len(params)
        self._translation: tuple[Program, dict[tuple[type, ...], Function]] | None = None

    def _translate(self) -> tuple[Program, dict[tuple[type, ...], Function]]:
        """The program and its native code so far. Both are made anew if a global that they use has changed."""
        translation = self._translation
        if translation:
            for read, value in translation[0].assumptions.values():
                if read() is not value:
                    break
            else:
                return translation
        self._translation = translation = Program(self.source), {}
        return translation

    def _kinds(self, types: Sequence[type]) -> Sequence[str | None]:
        count = len(self.source.signature.parameters)
        if types and len(types) != count:
            raise TypeError(f"`{self.source.definition.name}` needs {count} types or none, not {len(types)}")
        return [kind_of(each) for each in types] if types else [None] * count

    def _specialize(self, program: Program, types: Sequence[type]) -> Module:
        module = copy.copy(program.module)
        module.specialize(program.root, self._kinds(types), ENTRY)
        return module

    def __call__(self, *args: Params.args, **keywords: Params.kwargs) -> Result:
        values: Sequence[Any] = args
        if keywords or len(values) != self._count:
            bound = self.source.signature.bind(*args, **keywords)
            bound.apply_defaults()
            values = list(bound.arguments.values())
        (program, compiled), types = self._translate(), tuple(map(type, values))
        if types not in compiled:
            # Typeless operations guard their own divisions, and endless recursion has to exhaust the stack.
            module = self._specialize(program, types)
            compiled[types] = module.jit(level=self.level, trap_divisions=False, sibling_calls=False)[ENTRY]
        for value in values:
            if isinstance(value, int) and not INTEGERS.start <= value < INTEGERS.stop:
                raise OverflowError(f"the argument {value} does not fit 64 bits")
        try:
            bits, kind = compiled[types](*[value for value in values if value is not None])
        except Trap as trap:
            exception, message = EXCEPTIONS[trap.code]
            raise exception(f"{message} ({trap.file}, line {trap.line})" if trap.line else message) from None
        result: Any = bits if kind == 2 else FLOAT.unpack(WORD.pack(bits))[0] if kind == 3 else (None, bool(bits))[kind]
        return result  # type: ignore[no-any-return]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """In a class it is a method like any other, so its first argument is the object."""
        return self if instance is None else MethodType(self, instance)

    def module(self, *types: type) -> Module:
        """Typeless IR that exports `tinsmith_entry`, for arguments of these types or, with none, of any."""
        return self._specialize(self._translate()[0], types)

    def cfg(self, *types: type) -> Graph:
        """The function's control-flow graph: typeless, or given its arguments' types, optimized for those."""
        program = self._translate()[0]
        if not types:
            return program.module.cfg(program.root)
        module = self._specialize(program, types)
        module.optimize(self.level)
        # The function's version for these types stays by itself if it is not inlined.
        version = ".".join([program.root, *map(kind_of, types)])
        return module.cfg(version if version in module.functions else ENTRY)

    def javascript(self, *types: type) -> str:
        """An ES module that exports the function, for arguments of these types or, with none, of any.

        None, bool, int and float are `null`, `boolean`, `bigint` and `number` there.
        """
        code = self.module(*types).compile(target="js", level=self.level, sibling_calls=False)
        # Only the glue exports, since the function may have the name of any other export.
        code = re.sub(r"^export (\{.*\n)?", "", code, flags=re.MULTILINE)
        settings = {
            "kinds": self._kinds(types),
            "errors": {trap: [exception.__name__, message] for trap, (exception, message) in EXCEPTIONS.items()},
        }
        glue = resources.files("tinsmith").joinpath("glue.js").read_text()
        linking = "$link({ env: Math });\n" if "function $link(" in code else ""
        names = ", ".join(f"$call as {json.dumps(name)}" for name in sorted({self.source.definition.name, "default"}))
        return f"{code}\n{linking}const $settings = {json.dumps(settings)};\n\n{glue}\nexport {{ {names} }};\n"


@overload
def jit(function: Callable[Params, Result], /) -> Jitted[Params, Result]: ...
@overload
def jit(*, level: int = 2) -> Callable[[Callable[Params, Result]], Jitted[Params, Result]]: ...
def jit(function: Any = None, /, *, level: int = 2) -> Any:
    """Compiles a numeric function when it is called. What is outside the subset raises `Unsupported`."""
    return functools.partial(Jitted, level=level) if function is None else Jitted(function, level)
