//! Every operation on 128-bit vectors, on every pair of edge values, against the interpreter at each level of processor
//! and in Node.

use std::fmt::Write;
use tinsmith::{
    Effects, Emit, FloatCondition, Immediate, IntCondition, Level, Opcode, Options, Target, Type, eval, text,
};
use tinsmith_testing::{Checker, Trial, Way, runnable_targets, web_targets};

/// How many edge values each type of lane has.
const EDGES: usize = 16;

fn edges(lane: Type) -> [u64; EDGES] {
    let (top, half) = (lane.sign_bit(), 1 << (lane.bits() / 2));
    if lane.is_int() {
        let positive = [1, 2, half / 2 - 1, half / 2, half, top / 2, top - 1];
        let all = [[0, top].as_slice(), &positive, &positive.map(u64::wrapping_neg)].concat();
        return std::array::from_fn(|at| all[at] & lane.mask());
    }
    let positive = [0.0, 0.5, 2.5, 8_388_607.5, 2_147_483_648.0, 4_294_967_296.0, f64::INFINITY, f64::NAN];
    std::array::from_fn(|at| eval::float_bits(lane, positive[at / 2]) ^ (at as u64 % 2 * top))
}

/// Two arrays of a type, which side by side hold every pair of its edges.
fn tables(ty: Type) -> String {
    let table = |name, edge: fn(usize) -> usize| {
        let numbers: String = (0..EDGES * EDGES).map(|at| format!(" {}", edges(ty.lane())[edge(at)])).collect();
        format!("data {name}_{ty} {{ {}{numbers} }}\n", ty.lane().as_int())
    };
    table("left", |at| at % EDGES) + &table("right", |at| (at + at / EDGES) % EDGES)
}

/// The lines that compute `result`, of the type that comes with them, from `a` and `b`.
fn bodies(ty: Type) -> Vec<(String, Type)> {
    let mut all = Vec::new();
    for &op in Opcode::ALL {
        let (row, types) = (op.row(), [ty; 3]);
        let is_plain = row.effects == Effects::NONE && matches!(row.immediate, Immediate::Empty | Immediate::Wrapping);
        let is_specified = !matches!(op, Opcode::Forward | Opcode::Fmuladd | Opcode::FloatToSint | Opcode::FloatToUint);
        let takes_these = !row.operands.is_empty() && row.operands.iter().all(|rule| rule.allows(ty, &types));
        if let Some(result) = row.result.implied(&types).filter(|_| is_plain && is_specified && takes_these) {
            let operands = ["a", "b", "a"][..row.operands.len()].join(", ");
            all.push((format!("result = {} {operands}", op.name()), result));
            // Pairs are summed by a product with 1, and one vector is narrowed beside zeros.
            if row.operands.len() == 2 && result != ty {
                all.extend([0, 1].map(|number| (format!("result = {} a, {number}", op.name()), result)));
            }
        }
    }
    if ty.lane().is_int() {
        all.extend(IntCondition::ALL.iter().map(|each| (format!("result = icmp_mask {} a, b", each.name()), ty)));
        for op in Opcode::ALL.iter().filter(|op| op.is_shift()) {
            let counts = ["n = extract_lane b, 1", "n:i32 = 3", "n:i64 = 0x100000047"];
            all.extend(counts.map(|count| (format!("{count}\nresult = {} a, n", op.name()), ty)));
        }
    } else {
        let mask = |each: &FloatCondition| (format!("result = fcmp_mask {} a, b", each.name()), ty.as_int());
        all.extend(FloatCondition::ALL.iter().map(mask));
    }
    let composed: &[(&str, Type)] = match ty {
        Type::I8x16 => &[("result = shuffle a, 0, b", ty), ("m = icmp_mask eq a, b\nresult = any_true m", Type::I32)],
        Type::I16x8 => &[("x = sext_high a\ny = sext_high b\nresult = imul x, y", Type::I32x4)],
        Type::I32x4 => &[
            ("x = sext_low a\ny = sext_low b\np = imul x, y\nresult = iadd p, x", Type::I64x2),
            ("x = zext_high a\ny = zext_high b\nresult = imul x, y", Type::I64x2),
            ("x = sext_low a\nresult = sint_to_float x", Type::F64x2),
            ("x = sext_high a\nresult = sint_to_float x", Type::F64x2),
            ("x = zext_low a\nresult = uint_to_float x", Type::F64x2),
        ],
        Type::F64x2 => &[
            ("x = float_to_sint_sat a\nresult = narrow_sat x, 0", Type::I32x4),
            ("x = float_to_sint_sat a\ny = float_to_sint_sat b\nresult = narrow_usat x, y", Type::I32x4),
        ],
        _ => &[],
    };
    all.extend(composed.iter().map(|&(body, result)| (body.into(), result)));
    all
}

/// Prints a checksum for each body, with a number in place of each NaN.
fn program(ty: Type) -> String {
    let (mut functions, mut calls) = (tables(ty), String::new());
    for (index, (body, result)) in bodies(ty).into_iter().enumerate() {
        let words = match result {
            Type::I64 => "low = result\nhigh = result",
            Type::I64x2 => "low = extract_lane result, 0\nhigh = extract_lane result, 1",
            Type::F32x4 | Type::F64x2 => {
                "numbers = fcmp_mask eq result, result\ntamed = bitselect numbers, result, 7.0\n\
                 words:i64x2 = bitcast tamed\nlow = extract_lane words, 0\nhigh = extract_lane words, 1"
            }
            _ if result.is_vector() => {
                "words:i64x2 = bitcast result\nlow = extract_lane words, 0\nhigh = extract_lane words, 1"
            }
            _ => "low:i64 = zext result\nhigh = low",
        };
        let (end, label) = (EDGES * EDGES * ty.lane().bytes() as usize, body.replace('\n', "; "));
        write!(
            functions,
            "data label{index} {{ \"{label}: %lx\\n\\x00\" }}\n\
             function case{index}() [inline(never)] {{\nat:i64 = 0\nsum:i64 = 0\njump again\nagain:\n\
             left = ptr_add @left_{ty}, at\nright = ptr_add @right_{ty}, at\na:{ty} = load left\nb:{ty} = load right\n\
             {body}\n{words}\nsum = xor sum, low\nsum = imul sum, 1000003\nsum = rotl sum, 23\nsum = iadd sum, high\n\
             at = iadd at, 16\nmore = icmp ult at, {end}\nbrnz more, again, done\n\
             done:\ncall @printf(@label{index}, sum)\nreturn\n}}\n"
        )
        .unwrap();
        writeln!(calls, "call @case{index}()").unwrap();
    }
    format!(
        "declare function printf(ptr, ...) -> i32\n{functions}export function main() -> i32 {{\n{calls}return 0\n}}\n"
    )
}

#[test]
fn every_operation_agrees_on_edge_values() {
    for target in [runnable_targets("vector operations"), web_targets("vector operations in Node")].concat() {
        let cpus = if target == Target::X64 { Way::cpus() } else { vec![Default::default()] };
        let trials = Type::VECTORS.iter().filter(|ty| ty.bytes() == 16).map(|&ty| {
            let emit = if target.is_machine() { Emit::Object } else { Emit::default() };
            let options = Options { target, level: Level::O1, emit, verify: true, ..Options::default() };
            let ways = cpus.iter().map(|&cpu| Way(Options { cpu, ..options.clone() })).collect();
            Trial::against_interpreter(ty.to_string(), text::parse(program(ty).as_bytes()).unwrap(), ways).unwrap()
        });
        if let Some(failure) = Checker::new(target).unwrap().check(trials.collect()).unwrap().first() {
            let lines = failure.expected.output.lines().zip(failure.actual.output.lines());
            let wrong: Vec<_> = lines.filter(|(expected, actual)| expected != actual).collect();
            panic!("{} with {}: {wrong:#?}\n{failure}", failure.name, failure.way);
        }
    }
}
