"""The builder, the text forms, every kind of output, and the JIT."""

import array
import ctypes
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tinsmith

HELLO = """
data $text = { b "hello", b 0 }
export function w $main() {
@start
    call $puts(l $text)
    ret 0
}
"""


def summing() -> tinsmith.Module:
    module = tinsmith.Module()
    with module.function("total", ["ptr", "i64"], ["f64"], export=True) as builder:
        values, count = builder.params
        total, turn, body, done = builder.variable("f64"), builder.block("i64"), builder.block(), builder.block()
        builder.jump(turn, 0)
        [index] = builder.switch_to(turn)
        builder.brnz(builder.icmp("slt", index, count), body, done, weights=[9, 1])
        builder.switch_to(body)
        value = builder.load("f64", builder.ptr_add(values, builder.shl(index, 3)), region=1)
        builder.set(total, builder.fadd(builder.get(total), value))
        builder.jump(turn, builder.iadd(index, 1, no_wrap=True))
        builder.switch_to(done)
        builder.return_(builder.get(total))
    return module


def test_a_built_module_prints_parses_optimizes_and_runs() -> None:
    module = summing()
    module.verify()
    again = tinsmith.parse(str(module))
    assert str(again) == str(module) and again.functions == ["total"]
    again.optimize(3)
    assert str(again) != str(module)
    for each in (module, again):
        assert each.jit(verify=True)["total"](array.array("d", [1.5, 2, 4]), 3) == 7.5


def test_every_kind_of_immediate() -> None:
    module = tinsmith.Module()
    module.data("table", b"\x01\0\0\0", 4, "table")
    module.data("counter", 8, thread_local=True)
    with module.function("f", ["i32"], ["i32", "i64", "f32", "i32"], export=True) as builder:
        [x], slot = builder.params, builder.slot(16)
        builder.copy(slot, builder.symbol_addr("table"), 8)
        builder.store(builder.thread_addr("counter"), x, volatile=True)
        builder.atomic_rmw("add", "seq_cst", slot, x)
        builder.fence("acquire")
        builder.store(builder.alloca(8, align=32), builder.fconst("f32", 0.5), traps="out_of_bounds")
        builder.trap_if(builder.fcmp("lt", builder.sint_to_float("f64", x), 0), "user(7)")
        lanes = builder.insert_lane(builder.splat("i32x4", x), 9, 2)
        chosen, other = builder.block(), builder.block(cold=True)
        builder.switch(x, other, {5: chosen, -1: chosen})
        builder.switch_to(other)
        builder.trap()
        builder.switch_to(chosen)
        module.declare_function("strlen", ["ptr"], ["i64"])
        [length] = builder.call_indirect(builder.symbol_addr("strlen"), builder.string("four"), results=["i64"])
        builder.return_(
            builder.atomic_load("i32", "relaxed", slot),
            length,
            0.25,
            builder.and_(builder.extract_lane(lanes, 2), 0xFF),
        )
    function = module.jit()["f"]
    assert function(5) == (6, 4, 0.25, 9)
    for argument, code in [(-1, "user(7)"), (3, "unreachable")]:
        with pytest.raises(tinsmith.Trap) as trap:
            function(argument)
        assert trap.value.code == code


def test_the_opcodes_come_from_the_table() -> None:
    assert tinsmith.opcodes()["fma"] == 3
    with pytest.raises(tinsmith.Error, match="terminator"), tinsmith.Module().function("f") as builder:
        assert all(callable(getattr(builder, name)) for name in tinsmith.opcodes())
        assert not hasattr(builder, "no_such_opcode")
        assert {"iadd", "or_"} <= set(dir(builder))


def test_misuse_raises_where_it_happens_and_leaves_the_module_usable() -> None:
    module = summing()
    with pytest.raises(tinsmith.Error, match="needs `i32`"), module.function("f", ["i32", "f64"]) as builder:
        with pytest.raises(OverflowError):
            builder.iadd(builder.params[0], 2**32)
        with pytest.raises(TypeError):
            builder.iadd(builder.params[0])
        with pytest.raises(tinsmith.Error, match="still being built"):
            module.verify()
        builder.iadd(*builder.params)
    with pytest.raises(tinsmith.Error, match="finished"):
        builder.return_()
    with pytest.raises(tinsmith.Error, match="another function"), module.function("g", ["i32"]) as other:
        other.ineg(builder.params[0])
    with pytest.raises(tinsmith.Error, match="needs a condition: .*slt"), module.function("h", ["i32"]) as other:
        other.icmp("less", other.params[0], 0)
    module.function("dropped")
    assert module.functions == ["total"]
    with pytest.raises(ValueError, match="no target `vax`"):
        module.compile(target="vax")
    with pytest.raises(TypeError, match="no option `levle`"):
        module.jit(levle=1)  # type: ignore[call-arg]


def test_divisions_and_conversions_can_trap() -> None:
    module = tinsmith.Module()
    with module.function("f", ["f64", "i32"], ["i32"], export=True) as builder:
        x, y = builder.params
        builder.return_(builder.sdiv(builder.float_to_sint("i32", x, traps=True), y, traps=True))
    function = module.jit()["f"]
    assert function(7.5, 2) == 3
    for args, code in [((1, 0), "division_by_zero"), ((1e10, 1), "integer_overflow")]:
        with pytest.raises(tinsmith.Trap) as trap:
            function(*args)
        assert trap.value.code == code


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("operation", ["sdiv", "srem", "udiv", "urem"])
def test_a_plain_division_raises(operation: str, checked: bool) -> None:
    module = tinsmith.Module()
    with module.function("f", ["i32", "i32"], ["i32"], export=True) as builder:
        builder.return_(getattr(builder, operation)(*builder.params))
    function = module.jit(checked=checked)["f"]
    overflows = [((-(2**31), -1), "integer_overflow")] if operation.startswith("s") else []
    for args, code in [((1, 0), "division_by_zero"), *overflows]:
        with pytest.raises(tinsmith.Trap) as trap:
            function(*args)
        assert trap.value.code == code
    assert function(7, 2) == (3 if operation.endswith("div") else 1)


def test_checked_arithmetic_raises() -> None:
    module = tinsmith.Module()
    with module.function("f", ["i32", "i32"], ["i32"], export=True) as builder:
        builder.return_(builder.iadd(builder.sdiv(*builder.params), 1, no_wrap=True))
    function = module.jit(checked=True)["f"]
    for args, code in [((1, 0), "division_by_zero"), ((2**31 - 1, 1), "integer_overflow")]:
        with pytest.raises(tinsmith.Trap) as trap:
            function(*args)
        assert trap.value.code == code
    assert function(6, 2) == 4


def test_the_options_are_those_of_the_command(tmp_path: Path) -> None:
    module = tinsmith.parse("""
        declare function g(i32) -> i32
        export function f(a:i32, b:i32) -> i32 {
            c = sdiv a, b
            d = call @g(c)
            return d
        }""")
    assert "complain" in module.compile(checked=True, checked_handler="complain", stack_size=None, threads=1)
    assert "call" in module.compile(sibling_calls=False) and "call" not in module.compile()
    module.save(tmp_path / "g.so", "shared", libraries=["m"], library_folders=[tmp_path])
    with pytest.raises(TypeError):
        module.compile("shared", libraries="m")
    with pytest.raises(ValueError, match="level"):
        module.compile(level=9)


def test_a_mistake_in_text_has_its_place(tmp_path: Path) -> None:
    (tmp_path / "bad.ssa").write_text(HELLO.replace("ret 0", "ret %missing"))
    with pytest.raises(tinsmith.Error, match="%missing") as error:
        tinsmith.read(tmp_path / "bad.ssa")
    assert (error.value.file, error.value.line) == (str(tmp_path / "bad.ssa"), 6)
    with pytest.raises(FileNotFoundError, match="absent"):
        tinsmith.read(tmp_path / "absent.tin")


def test_every_kind_of_output(tmp_path: Path) -> None:
    module = tinsmith.parse(HELLO, "qbe")
    assert "bl puts" in " ".join(module.compile(target="arm64").split())
    assert module.compile("obj", target="rv64", level=0).startswith(b"\x7fELF")
    assert module.compile("static").startswith(b"!<arch>")
    assert module.compile(target="wasm32").startswith(b"\0asm")  # type: ignore[arg-type]
    assert "export function main" in module.compile(target="js")
    assert "symbol_addr @puts" in module.compile("ir")
    assert module.compile("dot").startswith("digraph")
    assert "<html" in module.compile("html")
    module.save(tmp_path / "hello", "exe")
    assert subprocess.check_output([tmp_path / "hello"]) == b"hello\n"
    summing().save(tmp_path / "total.so", "shared")
    assert ctypes.CDLL(str(tmp_path / "total.so")).total


def test_compiled_functions_take_every_scalar_and_call_back() -> None:
    jit = tinsmith.parse("""
        declare function host(i64) -> i64
        export function mix(a:i8, b:f32, c:i128, d:i64) -> i8, i8 unsigned, f32, i128, i64 {
            c = imul c, c
            d = call @host(d)
            return a, a, b, c, d
        }""").jit({"host": ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(lambda x: x + 1)})
    mix = jit["mix"]
    assert mix.address == jit.address("mix")
    with pytest.raises(KeyError):
        jit["host"]
    del jit
    assert mix(255, 1.5, 2**50, -3) == (-1, 255, 1.5, 2**100, -2)
    with pytest.raises(OverflowError):
        mix(256, 0, 0, 0)
    with pytest.raises(TypeError):
        mix(1.5, 0, 0, 0)


def test_a_graph_is_a_picture_in_which_names_stay_text() -> None:
    name = "<script>&\x01"
    module = tinsmith.parse(str(summing()).replace("total", '"<script>&\\x01"'))
    picture = ElementTree.fromstring(module.cfg(name)._repr_svg_())
    assert len(picture.findall(".//{*}rect")) == 4
    assert "<script>" in "".join(picture.itertext()) and "fadd" in module.cfg(name).dot


def test_the_examples_of_the_manual_run(tmp_path: Path) -> None:
    manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "example.py").write_text(example)
        subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)
