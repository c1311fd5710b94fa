//! What inference removes, and how typeless values meet typed code.

use crate::define;
use std::fmt::Write;
use tinsmith::interpreter::Interpreter;
use tinsmith::{Emit, Level, Module, Options, compile, text};
use tinsmith_typeless::{Dynamic, Kind, Op, TypelessBuilder, add_to, specialize};

/// A module in which every operation is declared.
fn parse(source: &str) -> Module {
    let mut declarations = Module::new();
    Op::ALL.iter().for_each(|op| _ = declarations.declare_operation(op.descriptor()).unwrap());
    let mut module = text::parse((text::print_module(&declarations) + source).as_bytes()).unwrap();
    add_to(&mut module).unwrap();
    module
}

/// The functions that are left for an entry with these kinds.
fn lowered(source: &str, kinds: &[Option<Kind>], level: Level) -> String {
    let mut module = parse(source);
    specialize(&mut module, "f", kinds, "entry").unwrap();
    let output = compile(module, &Options { emit: Emit::Ir, level, verify: true, ..Options::default() }).unwrap();
    String::from_utf8(output.bytes)
        .unwrap()
        .lines()
        .filter(|line| !line.starts_with("declare"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn interpret(mut module: Module, function: &str, args: &[u64]) -> Vec<u64> {
    module.lower_dialects().unwrap();
    Interpreter::new(&module, Default::default(), &mut Vec::new()).unwrap().call(function, args).unwrap()
}

const LOOP: &str = "
    function f(step:i128, limit:i128) -> i128 {
    entry:
        sum = dialect typeless.from_int(0)
        jump turn
    turn:
        sum = dialect typeless.add(sum, step)
        is_less = dialect typeless.less(sum, limit)
        goes_on = dialect typeless.truth(is_less)
        brnz goes_on, turn, done
    done:
        return sum
    }";

#[test]
fn a_loop_on_integers_keeps_only_its_test_for_overflow() {
    let text = lowered(LOOP, &[Some(Kind::Int); 2], Level::O1);
    assert_eq!([text.matches("trap").count(), text.matches("brnz").count()], [1, 1], "{text}");
    assert!(!text.contains("f64") && !text.contains("i128") && !text.contains("select"), "{text}");
}

#[test]
fn a_sum_of_floats_that_starts_as_an_integer_needs_no_tag() {
    let text = lowered(LOOP, &[Some(Kind::Float); 2], Level::O1);
    assert_eq!(
        [text.matches("trap").count(), text.matches("icmp").count(), text.matches("brnz").count()],
        [0, 0, 1],
        "{text}"
    );
    assert!(!text.contains("sint_to_float"), "{text}");
}

#[test]
fn recursion_is_inferred_for_each_kind_of_argument() {
    let source = "
        function f(n:i128) -> i128 {
        entry:
            one = dialect typeless.from_int(1)
            is_last = dialect typeless.less_or_equal(n, one)
            is_done = dialect typeless.truth(is_last)
            brnz is_done, done, more
        done:
            return n
        more:
            less = dialect typeless.subtract(n, one)
            rest = call @f(less)
            product = dialect typeless.multiply(n, rest)
            return product
        }";
    assert!(lowered(source, &[Some(Kind::Int)], Level::O0).contains("function f.int(v0:i64) -> i64 {"));
    assert!(lowered(source, &[Some(Kind::Float)], Level::O0).contains("function f.float(v0:f64) -> f64 {"));
    assert!(lowered(source, &[None], Level::O0).contains("function f.any(v0:i32, v1:i64, v2:f64) -> i32, i64, f64 {"));
}

#[test]
fn values_pass_through_memory_pointers_and_tail_calls_and_other_integers_stay_whole() {
    let module = parse(
        "function double(x:i128) -> i128 {
            sum = dialect typeless.add(x, x)
            return sum
        }
        function forward(x:i128) -> i128 {
            tail_call @double(x)
        }
        function both(wide:i128, x:i128) -> i128, i32, i128 {
            negated = dialect typeless.negate(x)
            return negated, 7, wide
        }
        export function f(number:f64, word:i64) -> i64, i64, i64, i32 {
            slot cell = 16
            x = dialect typeless.from_float(number)
            store &cell, x
            x:i128 = load &cell
            x = call_indirect @double(x): (i128) -> i128
            x = call @forward(x)
            wide:i128 = zext word
            wide = imul wide, wide
            x, seven, wide = call @both(wide, x)
            wide = ushr wide, 64
            high:i64 = trunc wide
            low = dialect typeless.bits(x)
            kind = dialect typeless.kind(x)
            return low, kind, high, seven
        }",
    );
    let [bits, kind] = Dynamic::Float(-6.0).to_words();
    assert_eq!(interpret(module.clone(), "f", &[1.5f64.to_bits(), 1 << 40]), [bits, kind, 1 << 16, 7]);
    for level in crate::LEVELS {
        compile(module.clone(), &Options { level, verify: true, ..Options::default() }).unwrap();
    }
}

#[test]
fn the_versions_of_a_function_are_bounded() {
    const PARAMS: usize = 12;
    let names: Vec<_> = (0..PARAMS).map(|number| format!("x{number}")).collect();
    let (params, rest) = (names.join(":i128, "), names[1..].join(", "));
    let mut source = format!("function f({params}:i128) -> i128 {{\n");
    for op in ["to_int", "to_float", "not"] {
        writeln!(source, "last = dialect typeless.{op}(x0)\nlast = call @f({rest}, last)").unwrap();
    }
    let text = lowered(&(source + "return x1\n}"), &[Some(Kind::Int); PARAMS], Level::O0);
    assert!((2..40).contains(&text.matches("function f").count()), "{text}");
}

#[test]
fn a_long_chain_of_calls_is_inferred() {
    const LENGTH: i64 = 5000;
    let mut module = Module::new();
    define(&mut module, "f0", 1, |_, params| params[0]);
    for number in 1..=LENGTH {
        define(&mut module, &format!("f{number}"), 1, |builder, params| {
            let (callee, one) = (
                builder.module().declarations.symbol(&format!("f{}", number - 1)),
                builder.typeless_constant(Dynamic::Int(1)),
            );
            let result = builder.call(callee, params)[0];
            builder.typeless(Op::Add, &[result, one])
        });
    }
    specialize(&mut module, &format!("f{LENGTH}"), &[Some(Kind::Int)], "entry").unwrap();
    assert_eq!(interpret(module, "entry", &[2]), Dynamic::Int(LENGTH + 2).to_words());
}

#[test]
fn misuse_is_an_error() {
    let mut module = parse(LOOP);
    assert!(specialize(&mut module, "g", &[], "entry").unwrap_err().message.contains("no function `g`"));
    assert!(specialize(&mut module, "f", &[None], "entry").unwrap_err().message.contains("needs 2 kinds"));
    for (declaration, expected) in [("add", "`typeless.add(i128, i128) -> i128`"), ("join", "no such operation")] {
        let source = format!(
            "declare operation typeless.{declaration}()\nfunction f() {{\ndialect typeless.{declaration}()\nreturn\n}}"
        );
        assert!(add_to(&mut text::parse(source.as_bytes()).unwrap()).unwrap_err().message.contains(expected));
    }
}
