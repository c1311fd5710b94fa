"""Translates numeric Python functions into typeless IR. It states no types: inference finds them."""

import ast
import builtins
import inspect
import math
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ._native import Block, Builder, Module, Value, Variable

VALUE = "i128"
INTEGERS = range(-(2**63), 2**63)

OPERATIONS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "modulo",
    ast.Pow: "power",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
    ast.USub: "negate",
    ast.UAdd: "plus",
    ast.Invert: "invert",
    ast.Not: "not",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Is: "equal",
    ast.IsNot: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_or_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_or_equal",
}
# Each with its operation and the number of its arguments.
BUILTINS: dict[object, tuple[str, int]] = {
    abs: ("absolute", 1),
    int: ("to_int", 1),
    float: ("to_float", 1),
    pow: ("power", 2),
}
# Those that are no opcodes call the C library.
MATHS = (math.sqrt, math.fabs, math.sin, math.cos, math.tan, math.atan, math.exp, math.log)

UNBOUND, ZERO_STEP, FAILED_ASSERTION, DOMAIN, RANGE = (f"user({number})" for number in range(5))


class Unsupported(SyntaxError):
    """A function uses something outside the subset. `filename` and `lineno` say where."""


class Source:
    """A function's syntax tree, whose line numbers are those of its file."""

    def __init__(self, function: FunctionType) -> None:
        self.function, self.file = function, function.__code__.co_filename
        self.lines, self.first_line = inspect.getsourcelines(function.__code__)
        if function.__code__.co_name == "<lambda>":
            raise Unsupported("a lambda is outside the subset", (self.file, self.first_line, 1, self.lines[0]))
        # An indented function needs something to be indented under.
        tree = ast.parse("if 1:\n" * self.lines[0][0].isspace() + "".join(self.lines))
        ast.increment_lineno(tree, self.first_line - 1 - self.lines[0][0].isspace())
        definition = tree.body[0].body[0] if isinstance(tree.body[0], ast.If) else tree.body[0]
        if getattr(definition, "name", None) != function.__code__.co_name:
            raise OSError(f"`{self.file}` has changed since `{function.__name__}` was defined")
        if not isinstance(definition, ast.FunctionDef):
            self.refuse(definition)
        if extra := definition.args.vararg or definition.args.kwarg:
            self.refuse(extra, "a variable number of arguments")
        self.definition = definition
        self.signature = inspect.signature(function, follow_wrapped=False)
        self.check_syntax()

    def check_syntax(self) -> None:
        """Refuses the first statement or expression of a kind that is never translated."""
        waiting: list[ast.AST] = [*reversed(self.definition.body)]
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.stmt | ast.expr) and not hasattr(Translator, f"visit_{type(node).__name__}"):
                self.refuse(node)
            annotation = node.annotation if isinstance(node, ast.AnnAssign) else None
            waiting.extend(reversed([child for child in ast.iter_child_nodes(node) if child is not annotation]))

    def refuse(self, node: ast.stmt | ast.expr | ast.arg, what: str | None = None) -> NoReturn:
        what = what or f"`{ast.unparse(node).splitlines()[0]}`"
        place = (self.file, node.lineno, node.col_offset + 1, self.lines[node.lineno - self.first_line])
        raise Unsupported(f"{what} is outside the subset that `jit` compiles", place)

    def reader_of(self, name: str) -> Callable[[], object]:
        """What reads a name that is not local. It gives `NotImplemented` while the name has no value."""
        names = self.function.__globals__
        if name not in self.function.__code__.co_freevars:
            return lambda: names[name] if name in names else getattr(builtins, name, NotImplemented)
        cell = (self.function.__closure__ or ())[self.function.__code__.co_freevars.index(name)]

        def read() -> object:
            try:
                return cell.cell_contents
            except ValueError:
                return NotImplemented

        return read


class Decorated:
    """What stands for a function and means the same, so that a call of it is one of the function."""

    source: Source


class Program:
    """A module with a function and all that it calls."""

    def __init__(self, source: Source) -> None:
        self.module = Module()
        self.sources = {source.function: source}
        self.symbols: dict[Source, str] = {}
        self.waiting: list[Source] = []
        # What the translation has read of other scopes, and so is right only while that holds.
        self.assumptions: dict[tuple[object, str], tuple[Callable[[], object], object]] = {}
        self.root = self.symbol_of(source)
        while self.waiting:
            source = self.waiting.pop()
            with self.module.function(
                self.symbols[source], [VALUE] * len(source.signature.parameters), [VALUE]
            ) as builder:
                Translator(self, source, builder).function()

    def symbol_of(self, source: Source) -> str:
        if source not in self.symbols:
            name = f"py.{source.definition.name}"
            self.symbols[source] = f"{name}.{len(self.symbols)}" if name in self.symbols.values() else name
            self.module.declare_function(self.symbols[source], [VALUE] * len(source.signature.parameters), [VALUE])
            self.waiting.append(source)
        return self.symbols[source]

    def assume(self, scope: object, name: str, read: Callable[[], object]) -> object:
        return self.assumptions.setdefault((scope, name), (read, read()))[1]


class Translator:
    """Builds one function. The method for a kind of node has its name, and a kind with no method is refused."""

    def __init__(self, program: Program, source: Source, builder: Builder) -> None:
        self.program, self.source, self.builder = program, source, builder
        self.variables = {name: builder.variable(VALUE) for name in source.function.__code__.co_varnames}
        # Whether each local that is no parameter has been assigned.
        self.flags: dict[str, Variable] = {}
        # Where `continue` and `break` lead.
        self.loops: list[tuple[Block, Block]] = []

    def function(self) -> None:
        params = dict(zip(self.source.signature.parameters, self.builder.params, strict=True))
        for name, variable in self.variables.items():
            if name not in params:
                self.flags[name] = self.builder.variable("i32")
            self.builder.set(variable, params.get(name) or self.builder.typeless("unset"))
        self.statements(self.source.definition.body)
        self.builder.return_(self.builder.constant(None))

    def statements(self, statements: list[ast.stmt], then: Block | None = None) -> None:
        for statement in statements:
            self.visit(statement)
        if then:
            self.builder.jump(then)

    def visit(self, node: ast.stmt | ast.expr) -> Any:
        self.builder.at(self.source.file, node.lineno)
        return getattr(self, f"visit_{type(node).__name__}")(node)

    def apply(self, node: ast.stmt | ast.expr, operator: ast.AST, *operands: Value) -> Value:
        self.builder.at(self.source.file, node.lineno)
        return self.builder.typeless(OPERATIONS.get(type(operator)) or self.source.refuse(node), *operands)

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        self.builder.brnz(self.builder.typeless("truth", condition), if_true, if_false)

    def assign(self, target: ast.expr, value: Value) -> None:
        if not isinstance(target, ast.Name) or target.id not in self.variables:
            self.source.refuse(target, f"an assignment to `{ast.unparse(target)}`")
        self.builder.set(self.variables[target.id], value)
        if target.id in self.flags:
            self.builder.set(self.flags[target.id], 1)

    def visit_Assign(self, node: ast.Assign) -> None:
        is_parallel = isinstance(node.value, ast.Tuple)
        values = [self.visit(each) for each in (node.value.elts if isinstance(node.value, ast.Tuple) else [node.value])]
        for target in node.targets:
            names = target.elts if isinstance(target, ast.Tuple) else [target]
            if isinstance(target, ast.Tuple) != is_parallel or len(names) != len(values):
                self.source.refuse(node)
            for name, value in zip(names, values, strict=True):
                self.assign(name, value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.assign(node.target, self.apply(node, node.op, self.visit(node.target), self.visit(node.value)))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.visit(node.value))

    def visit_Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.visit(node.value)

    def visit_Pass(self, node: ast.Pass) -> None:
        pass

    def visit_Assert(self, node: ast.Assert) -> None:
        if node.msg and not isinstance(node.msg, ast.Constant):
            self.source.refuse(node.msg)
        if __debug__:
            fails = self.builder.typeless("not", self.visit(node.test))
            self.builder.trap_if(self.builder.typeless("truth", fails), FAILED_ASSERTION)

    def visit_Return(self, node: ast.Return) -> None:
        self.builder.return_(self.visit(node.value) if node.value else self.builder.constant(None))
        self.builder.switch_to(self.builder.block())

    def visit_Continue(self, node: ast.Continue | ast.Break) -> None:
        self.builder.jump(self.loops[-1][isinstance(node, ast.Break)])
        self.builder.switch_to(self.builder.block())

    visit_Break = visit_Continue

    def visit_If(self, node: ast.If) -> None:
        after = self.builder.block()
        # A chain of `elif` can be longer than Python recurses.
        rest: list[ast.stmt] = [node]
        while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
            taken, other = self.builder.block(), self.builder.block()
            self.branch(self.visit(arm.test), taken, other)
            self.builder.switch_to(taken)
            self.statements(arm.body, after)
            self.builder.switch_to(other)
            rest = arm.orelse
        self.statements(rest, after)
        self.builder.switch_to(after)

    def finish_loop(self, node: ast.While | ast.For, next_turn: Block, exhausted: Block) -> None:
        after = self.builder.block()
        self.loops.append((next_turn, after))
        self.statements(node.body, next_turn)
        self.loops.pop()
        self.builder.switch_to(exhausted)
        self.statements(node.orelse, after)
        self.builder.switch_to(after)

    def visit_While(self, node: ast.While) -> None:
        test, body, exhausted = (self.builder.block() for _ in range(3))
        self.builder.jump(test)
        self.builder.switch_to(test)
        if isinstance(node.test, ast.Constant) and node.test.value:
            # Otherwise the function would seem able to return None.
            self.builder.jump(body)
        else:
            self.branch(self.visit(node.test), body, exhausted)
        self.builder.switch_to(body)
        self.finish_loop(node, test, exhausted)

    def visit_For(self, node: ast.For) -> None:
        builder, call = self.builder, node.iter
        if (
            not isinstance(call, ast.Call)
            or self.resolve(call.func) is not range
            or call.keywords
            or len(call.args) not in (1, 2, 3)
        ):
            self.source.refuse(call, "a loop over anything but `range`")
        bounds = [builder.typeless("as_int", bound) for bound in [self.visit(arg) for arg in call.args]]
        start, stop = bounds[:2] if len(bounds) > 1 else (builder.iconst("i64", 0), bounds[0])
        step = bounds[2] if len(bounds) > 2 else builder.iconst("i64", 1)
        builder.trap_if(builder.icmp("eq", step, 0), ZERO_STEP)
        test, body, next_turn, exhausted = builder.block("i64"), builder.block(), builder.block(), builder.block()
        builder.jump(test, start)
        [counter] = builder.switch_to(test)
        is_rising = builder.icmp("sgt", step, 0)
        builder.brnz(
            builder.select(is_rising, builder.icmp("slt", counter, stop), builder.icmp("sgt", counter, stop)),
            body,
            exhausted,
        )
        builder.switch_to(next_turn)
        if len(bounds) > 2:
            builder.brnz(builder.sadd_overflows(counter, step), exhausted, (test, [builder.iadd(counter, step)]))
        else:
            builder.jump(test, builder.iadd(counter, step, no_wrap=True))
        builder.switch_to(body)
        self.assign(node.target, builder.typeless("from_int", counter))
        self.finish_loop(node, next_turn, exhausted)

    def constant(self, node: ast.expr, value: object) -> Value:
        if not (value is None or isinstance(value, float) or isinstance(value, int) and int(value) in INTEGERS):
            self.source.refuse(node, f"`{ast.unparse(node)}`, which is no float and no integer of 64 bits,")
        return self.builder.constant(value)

    def visit_Constant(self, node: ast.Constant) -> Value:
        return self.constant(node, node.value)

    def visit_Tuple(self, node: ast.Tuple) -> Value:
        self.source.refuse(node, "a tuple that is not unpacked at once")

    def resolve(self, node: ast.expr) -> object:
        """What a global, a name of an enclosing function, or an attribute of a module is now."""
        if isinstance(node, ast.Attribute) and isinstance(owner := self.resolve(node.value), ModuleType):
            value = self.program.assume(owner, node.attr, lambda: getattr(owner, node.attr, NotImplemented))
        elif isinstance(node, ast.Name) and node.id not in self.variables:
            value = self.program.assume(self.source, node.id, self.source.reader_of(node.id))
        else:
            self.source.refuse(node, f"this use of `{ast.unparse(node)}`")
        return self.source.refuse(node, f"the undefined `{ast.unparse(node)}`") if value is NotImplemented else value

    def visit_Attribute(self, node: ast.Attribute | ast.Name) -> Value:
        return self.constant(node, self.resolve(node))

    def visit_Name(self, node: ast.Name) -> Value:
        if node.id not in self.variables:
            return self.visit_Attribute(node)
        if node.id in self.flags:
            self.builder.trap_if(self.builder.icmp("eq", self.builder.get(self.flags[node.id]), 0), UNBOUND)
        return self.builder.get(self.variables[node.id])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant) and type(node.operand.value) is int:
            return self.constant(node, -node.operand.value)
        return self.apply(node, node.op, self.visit(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> Value:
        # A long sum is as deep as it is long.
        chain = [node]
        while isinstance(left := chain[-1].left, ast.BinOp):
            chain.append(left)
        result: Value = self.visit(left)
        for each in reversed(chain):
            result = self.apply(each, each.op, result, self.visit(each.right))
        return result

    def leave_if(self, value: Value, truth: bool, after: Block) -> None:
        """Goes to `after` with a value if it has this truth, and otherwise goes on."""
        rest, holds = self.builder.block(), self.builder.typeless("truth", value)
        self.builder.brnz(holds, (after, [value]) if truth else rest, rest if truth else (after, [value]))
        self.builder.switch_to(rest)

    def join(self, value: Value, after: Block) -> Value:
        self.builder.jump(after, value)
        return self.builder.switch_to(after)[0]

    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        after = self.builder.block(VALUE)
        for operand in node.values[:-1]:
            self.leave_if(self.visit(operand), isinstance(node.op, ast.Or), after)
        return self.join(self.visit(node.values[-1]), after)

    def visit_Compare(self, node: ast.Compare) -> Value:
        after, left = self.builder.block(VALUE), self.visit(node.left)
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            if isinstance(operator, ast.Is | ast.IsNot) and not (
                isinstance(operand, ast.Constant) and operand.value is None
            ):
                self.source.refuse(node, "`is` with anything but `None`")
            holds = self.apply(node, operator, left, left := self.visit(operand))
            if operand is not node.comparators[-1]:
                self.leave_if(holds, False, after)
        return self.join(holds, after) if len(node.ops) > 1 else holds

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        after = self.builder.block(VALUE)
        rest: ast.expr = node
        while isinstance(rest, ast.IfExp):
            taken, other = self.builder.block(), self.builder.block()
            self.branch(self.visit(rest.test), taken, other)
            self.builder.switch_to(taken)
            self.builder.jump(after, self.visit(rest.body))
            self.builder.switch_to(other)
            rest = rest.orelse
        return self.join(self.visit(rest), after)

    def visit_Call(self, node: ast.Call) -> Value:
        callee, args = self.resolve(node.func), [self.visit(arg) for arg in node.args]
        keywords = {each.arg or self.source.refuse(node): self.visit(each.value) for each in node.keywords}
        self.builder.at(self.source.file, node.lineno)
        if isinstance(callee, FunctionType) and callee not in self.program.sources:
            try:
                self.program.sources[callee] = Source(callee)
            except OSError:
                self.source.refuse(node, f"a call of `{ast.unparse(node.func)}`, which has no source,")
        if isinstance(callee, FunctionType | Decorated):
            source = callee.source if isinstance(callee, Decorated) else self.program.sources[callee]
            return self.call_function(node, source, args, keywords)
        return (callable(callee) and not keywords and self.call_builtin(callee, args)) or self.source.refuse(node)

    def call_function(self, node: ast.Call, callee: Source, args: list[Value], keywords: dict[str, Value]) -> Value:
        try:
            bound = callee.signature.bind(*args, **keywords)
        except TypeError as error:
            self.source.refuse(node, f"a call with the wrong arguments ({error})")
        bound.apply_defaults()
        values = [each if isinstance(each, Value) else self.constant(node, each) for each in bound.arguments.values()]
        return self.builder.call(self.program.symbol_of(callee), *values)[0]

    def call_builtin(self, callee: Any, args: list[Value]) -> Value | None:
        builder = self.builder
        if callee in (min, max) and len(args) > 1:
            best = args[0]
            for other in args[1:]:
                is_better = builder.typeless("less" if callee is min else "greater", other, best)
                best = builder.select(builder.typeless("truth", is_better), other, best)
            return best
        for known, (operation, count) in BUILTINS.items():
            if callee is known and len(args) == count:
                return builder.typeless(operation, *args)
        if len(args) != 1:
            return None
        if callee is bool:
            return builder.typeless("from_bool", builder.typeless("truth", args[0]))
        if callee in (math.floor, math.ceil):
            # Whatever is truncated to the wrong side is one off.
            whole = builder.typeless("to_int", args[0])
            is_off = builder.typeless("greater" if callee is math.floor else "less", whole, args[0])
            return builder.typeless("subtract" if callee is math.floor else "add", whole, is_off)
        return self.call_maths(callee.__name__, builder.typeless("as_float", args[0])) if callee in MATHS else None

    def call_maths(self, name: str, operand: Value) -> Value:
        builder = self.builder
        if name == "fabs":
            return builder.typeless("from_float", builder.fabs(operand))
        if name == "sqrt":
            builder.trap_if(builder.fcmp("lt", operand, 0.0), DOMAIN)
            return builder.typeless("from_float", builder.sqrt(operand))
        self.program.module.declare_function(name, ["f64"], ["f64"])
        [result] = builder.call(name, operand)
        builder.trap_if(
            builder.and_(builder.fcmp("ordered", operand, operand), builder.fcmp("ne", result, result)), DOMAIN
        )
        is_finite, is_infinite = (
            builder.fcmp("lt", builder.fabs(operand), math.inf),
            builder.fcmp("eq", builder.fabs(result), math.inf),
        )
        builder.trap_if(builder.and_(is_finite, is_infinite), RANGE if name == "exp" else DOMAIN)
        return builder.typeless("from_float", result)
