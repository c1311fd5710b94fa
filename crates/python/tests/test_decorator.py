"""`@jit` does what CPython does, natively and in Node, and refuses the rest with its line."""

import ast
import functools
import math
import os
import random
import runpy
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tinsmith import Jitted, Unsupported, jit

EDGES = [None, True, False, 0, 1, -1, 2, -7, 63, 2**53 + 1, 2**63 - 1, -(2**63)]
EDGES_AND_FLOATS = [*EDGES, 0.0, -0.0, 0.1, -2.5, 2.0**53, 2.0**63, 5e-324, 1e308, math.inf, -math.inf, math.nan]
OPERATORS = ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "and", "or"]
UNARY = ["-", "+", "~", "not ", "abs", "int", "float", "bool", "math.floor", "math.ceil", "math.sqrt", "math.fabs"]

PROGRAMS = """
def reassign(a, b):
    if a > b:
        if a > 5:
            a = a - b
        else:
            b = b * 0.5
            if b < 0: a = -a
    elif a == b:
        a, b = None, a
    else:
        if b % 2: b = a
        else: a += 1
    return b if a is None else a * 100 + b

def gcd(a, b):
    while b:
        a, b = b, a % b
    return a

def search(a, b):
    for i in range(a, 20, b):
        if i == 7: continue
        if i * i > 90: break
        last = i
    else:
        return -1
    return last

def is_even(n, scale=2, *, offset=0):
    return n * scale + offset if n <= 0 else is_odd(n - 1)

def is_odd(n):
    "A docstring."
    assert n != 9, "nine"
    return is_even(offset=0.5, n=n - 1)

def mutual(a, b):
    return min(is_even(a), b, 1 < a <= b != 4) + max(a, b)

def to_the_end(a, b):
    count: int = 0
    for _ in range(9223372036854775790, 9223372036854775807, abs(int(a)) + 1):
        count += 1
    while True:
        if count > b: return count
        count = count * 2 + 1
"""

Case = tuple[Jitted[..., Any], tuple[Any, ...], str]


def fit(value: Any) -> Any:
    """Raises where compiled code has to."""
    if isinstance(value, complex):
        raise ValueError
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise OverflowError
    return value


def capped(count: Any) -> Any:
    """A count of shifts or factors that overflows just as well, without filling memory."""
    return min(count, 100 + count % 2) if isinstance(count, int) else count


class Fitted(ast.NodeTransformer):
    """Makes CPython's integers overflow at 64 bits."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.LShift):
            node.right = ast.Call(ast.Name("capped", ast.Load()), [node.right], [])
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("fit", ast.Load()), [node], [])
        return node


def outcome(function: Callable[..., Any], args: tuple[Any, ...]) -> str:
    try:
        return repr(function(*args))
    except (ArithmeticError, AssertionError, NameError, TypeError, ValueError) as error:
        return type(error).__name__


def load(folder: Path, source: str) -> dict[str, Any]:
    path = folder / f"program{len(list(folder.iterdir()))}.py"
    path.write_text(source)
    names: dict[str, Any] = {"math": math}
    exec(compile(source, path, "exec"), names)
    return names


def cases_of(folder: Path, source: str, calls: dict[str, list[tuple[Any, ...]]], level: int = 2) -> list[Case]:
    names, reference = load(folder, source), {"math": math, "fit": fit, "capped": capped}
    exec(compile(ast.fix_missing_locations(Fitted().visit(ast.parse(source))), "reference", "exec"), reference)
    cases = []
    for name, inputs in calls.items():
        function, expected = jit(level=level)(names[name]), reference[name]
        assert callable(expected)
        cases += [(function, args, outcome(expected, args)) for args in inputs]
    return cases


def check_natively(cases: list[Case]) -> None:
    for function, args, expected in cases:
        assert outcome(function, args) == expected, ("".join(function.source.lines), args)


def in_javascript(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    return {None: "null", True: "true", False: "false"}[value] if type(value) is not int else f"{value}n"


def check_in_node(folder: Path, cases: list[Case]) -> None:
    if not shutil.which("node") and os.environ.get("CI") != "true":
        pytest.skip("node is not installed")
    script = """const lines = [];
        function call(f, ...args) {
          try {
            const value = f(...args), float = Object.is(value, -0) ? "-0" : `${value}`.replace("inity", "");
            const names = { null: "None", true: "True", false: "False" };
            lines.push(typeof value === "number" ? `float ${float}` : names[value] ?? `${value}`);
          } catch (error) { lines.push(error.name); }
        }
    """
    names: dict[object, str] = {}
    for position, (function, args, _) in enumerate(cases):
        # Most calls share the module that takes any types.
        types = tuple(map(type, args)) if position % 50 == 0 else ()
        if (function, types) not in names:
            names[function, types] = name = f"f{len(names)}"
            (folder / f"{name}.mjs").write_text(function.javascript(*types))
            script += f'import {{ {function.source.definition.name} as {name} }} from "./{name}.mjs";\n'
        script += f"call({names[function, types]}, {', '.join(map(in_javascript, args))});\n"
    (folder / "main.mjs").write_text(script + 'console.log(lines.join("\\n"));')
    lines = subprocess.check_output(["node", folder / "main.mjs"], text=True).splitlines()
    for (function, args, expected), line in zip(cases, lines, strict=True):
        actual = repr(float(line.removeprefix("float "))) if line.startswith("float ") else line
        assert actual == expected, ("".join(function.source.lines), args)


def test_operators_on_edge_values(tmp_path: Path) -> None:
    generator = random.Random(1)
    pairs = [(a, b) for a in EDGES_AND_FLOATS for b in EDGES_AND_FLOATS]
    pairs += [(generator.getrandbits(63), -generator.getrandbits(generator.randint(1, 63))) for _ in range(50)]
    pairs += [(generator.uniform(-1e9, 1e9), generator.uniform(-9, 9)) for _ in range(50)]
    cases = []
    for operator in OPERATORS:
        cases += cases_of(tmp_path, f"def f(a, b): return a {operator} b", {"f": [*pairs]})
    for name in UNARY:
        cases += cases_of(tmp_path, f"def f(a): return {name}(a)", {"f": [(a,) for a in EDGES_AND_FLOATS]})
    check_natively(cases)
    check_in_node(tmp_path, cases)


def test_powers_and_the_maths_library(tmp_path: Path) -> None:
    exponents = [b for b in EDGES_AND_FLOATS if not isinstance(b, int) or b < 100]
    pairs = [(a, b) for a in EDGES_AND_FLOATS for b in exponents]
    cases = cases_of(tmp_path, "def f(a, b): return a ** b", {"f": [*pairs]})
    for name in ["sin", "cos", "tan", "atan", "exp", "log"]:
        cases += cases_of(tmp_path, f"def f(a): return math.{name}(a)", {"f": [(a,) for a in EDGES_AND_FLOATS]})
    check_natively(cases)
    # The last bit of a float is up to Node's library.
    check_in_node(
        tmp_path,
        [
            case
            for case in cases
            if "." not in case[2] and "e-" not in case[2] and "e+" not in case[2] or case[2].endswith("1.0")
        ],
    )


def test_control_flow_and_calls(tmp_path: Path) -> None:
    generator = random.Random(2)
    inputs = [
        tuple(generator.choice([generator.randint(-9, 12)] * 3 + [generator.randint(-20, 40) / 4]) for _ in "ab")
        for _ in range(150)
    ]
    cases = cases_of(tmp_path, PROGRAMS, dict.fromkeys(["reassign", "gcd", "search", "mutual", "to_the_end"], inputs))
    assert {"UnboundLocalError", "AssertionError", "TypeError"} <= {case[2] for case in cases}
    check_natively(cases)
    check_in_node(tmp_path, cases)


def expression(generator: random.Random, depth: int) -> str:
    if depth == 0 or generator.random() < 0.2:
        return generator.choice(["a", "b", "c", "a", "b", "3", "-2", "0.5", "True", "1"])
    first, second, third = (expression(generator, depth - 1) for _ in range(3))
    operation = f"({first} {generator.choice(OPERATORS + OPERATORS[:3] * 6)} {second})"
    others = [f"({generator.choice(UNARY)}({first}))", f"({first} if {second} else {third})", f"min({first}, {second})"]
    return generator.choice([operation] * 6 + others)


def statements(generator: random.Random, depth: int, is_in_loop: bool) -> list[str]:
    lines: list[str] = []
    for _ in range(generator.randint(1, 3)):
        choice = generator.randrange(10 if depth else 5)
        if choice >= 5:
            is_loop = choice >= 8
            lines.append(
                f"for c in range({generator.choice(['3', '1, 4', '5, 0, -2'])}):"
                if is_loop
                else f"if {expression(generator, 1)}:"
            )
            lines += ["  " + line for line in statements(generator, depth - 1, is_in_loop or is_loop)]
            if generator.random() < 0.6:
                lines += ["else:", *("  " + line for line in statements(generator, depth - 1, is_in_loop))]
        elif choice == 0 and depth < 2:
            lines.append(generator.choice([f"return {expression(generator, 1)}"] + ["break", "continue"] * is_in_loop))
        else:
            lines.append(f"{generator.choice('abc')} = {expression(generator, 2)}")
    return lines


def test_seeded_programs(tmp_path: Path) -> None:
    cases = []
    for seed in range(int(os.environ.get("DECORATOR_SEEDS", 60))):
        generator = random.Random(seed)
        body = ["c = 2"] * (seed % 8 > 0) + statements(generator, 3, False) + ["return a * 3 + b - c", "c = 0"]
        inputs = [
            tuple(generator.choice([generator.randint(-9, 9)] * 2 + [generator.uniform(-9, 9)]) for _ in "ab")
            for _ in range(8)
        ]
        cases += cases_of(tmp_path, "\n  ".join(["def f(a, b):", *body]), {"f": inputs}, level=seed % 4)
    assert sum("Error" not in case[2] for case in cases) > len(cases) / 3
    check_natively(cases)
    check_in_node(tmp_path, cases)


@pytest.mark.parametrize(
    "line",
    [
        "x = [1]",
        "x = 'text'",
        "x = 99999999999999999999",
        "print(x)",
        "x = x.real",
        "x = missing",
        "x = x @ x",
        "x = x in (1, 2)",
        "x = x is True",
        "x, y = 1, 2, 3",
        "return x, x",
        "for y in x: pass",
        "x = f(1, 2)",
        "x(1)",
        "yield x",
        "global y",
        "import os",
        "def inner(): pass",
    ],
)
def test_what_is_outside_the_subset_is_refused_with_its_line(tmp_path: Path, line: str) -> None:
    source = f"class Outer:\n    pass\nif True:\n    def f(x):\n        x += 1\n        {line}\n        return x\n"
    with pytest.raises(Unsupported, match="outside the subset") as error:
        jit(load(tmp_path, source)["f"])(1)
    assert (error.value.lineno, (error.value.text or "").strip()) == (6, line)


def test_errors_name_their_line_and_leave_the_function_usable() -> None:
    @jit
    def depth(n: Any, step: int = 1) -> Any:
        return 0 if n == 0 else 1 // step + depth(n - step) % 1000

    with pytest.raises(ZeroDivisionError, match=f"line {depth.source.first_line + 2}"):
        depth(5, step=0)
    with pytest.raises(RecursionError):
        depth(-1)
    with pytest.raises(OverflowError):
        depth(2**63)
    with pytest.raises(TypeError, match="not str"):
        depth("1")
    assert depth(5) == 5


def test_a_changed_global_is_seen() -> None:
    scale: float = 2

    @jit
    def scaled(x: float) -> float:
        return x * scale + math.pi * 0

    assert scaled(3) == 6
    scale = 0.5
    assert scaled(3) == 1.5


def test_long_chains_are_translated(tmp_path: Path) -> None:
    arms = "".join(f"  elif x == {number}: return {number * 2}\n" for number in range(1, 600))
    function = jit(load(tmp_path, f"def f(x):\n  if x == 0: return {' + '.join(['1'] * 600)}\n{arms}")["f"])
    assert [function(0), function(599), function(600)] == [600, 1198, None]
    choices = "".join(f"{number * 2} if x == {number} else " for number in range(600))
    assert jit(load(tmp_path, f"def f(x): return {choices}None")["f"])(599) == 1198


def test_what_only_wraps_a_compiled_function_is_not_taken_for_it() -> None:
    @jit
    def same(x: int) -> int:
        return x

    class Doubling:
        def __call__(self, x: int) -> int:
            return 2 * same(x)

    doubled = functools.update_wrapper(Doubling(), same)

    @jit
    def caller(x: int) -> int:
        return doubled(x)

    with pytest.raises(Unsupported, match="doubled"):
        caller(1)


def test_a_method_gets_its_object() -> None:
    class Shape:
        @jit
        def area(self, side: int = 1) -> int:
            return side * side

    with pytest.raises(TypeError, match="not Shape"):
        Shape().area(3)
    assert Shape.area(None, 3) == 9


def test_another_function_in_a_changed_file_is_not_compiled(tmp_path: Path) -> None:
    function = load(tmp_path, "def f(x): return x")["f"]
    Path(function.__code__.co_filename).write_text("def other(x): return -x")
    with pytest.raises(OSError, match="has changed"):
        jit(function)


def test_javascript_takes_any_name_and_endless_recursion(tmp_path: Path) -> None:
    cases = []
    for name in ["tinsmith_entry", "__link", "default", "Math"]:
        cases += cases_of(tmp_path, f"def {name}(a): return a ** 2", {name: [(1.5,)]})
    endless = jit(load(tmp_path, "def f(n): return f(n + 1) % 7")["f"])
    check_in_node(tmp_path, [*cases, (endless, (0,), "RecursionError")])


def test_endless_recursion_in_a_last_call_raises(tmp_path: Path) -> None:
    endless = jit(load(tmp_path, "def f(n): return f(n)")["f"])
    with pytest.raises(RecursionError):
        endless(0)
    check_in_node(tmp_path, [(endless, (0,), "RecursionError")])


def test_the_graph_is_typeless_or_specialized(tmp_path: Path) -> None:
    gcd = jit(load(tmp_path, PROGRAMS)["gcd"])
    assert "typeless.modulo" in gcd.cfg().svg
    assert "srem" in gcd.cfg(int, int).dot and "typeless" not in gcd.cfg(int, int).dot


def test_the_benchmark_s_twins_agree() -> None:
    benchmark = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/measure.py"))
    for name, (typeless, typed, _) in benchmark["twins"]().items():
        assert typeless(20) == typed(20) == typeless.source.function(20), name
