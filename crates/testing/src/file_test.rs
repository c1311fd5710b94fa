//! Reads a `.tin` file whose comments say what it must do. `docs/testing.md` describes them.

use crate::{Trial, Way};
use std::error::Error;
use std::fmt::Write;
use tinsmith::options::parse_level;
use tinsmith::{DataItem, Emit, FunctionBuilder, Module, Options, Signature, Symbol, Target, Type, Value, text};

type Checked<T = ()> = Result<T, Box<dyn Error>>;

/// Makes the file's checks on the compiler's output, and its check in the interpreter. Gives the trial that remains.
pub fn file_trial(name: &str, source: &str, target: Target) -> Checked<Trial> {
    let line_of = |offset: usize| source[..offset].matches('\n').count() + 1;
    let mut module =
        text::parse(source.as_bytes()).map_err(|error| format!("{name}:{}: {error}", line_of(error.span.start)))?;
    let (mut expected, mut calls) = (String::new(), Vec::new());
    for (number, line) in (1..).zip(source.lines()) {
        let outcome = match line.trim().strip_prefix("// ").and_then(|comment| comment.split_once(": ")) {
            Some(("prints", line)) => writeln!(expected, "{line}").map_err(Into::into),
            Some(("run", call)) => Call::read(&module, number, call).map(|call| calls.push(call)),
            Some(("check", check)) => check_output(&module, check),
            _ => Ok(()),
        };
        outcome.map_err(|error| format!("{name}:{number}: {error}"))?;
    }
    if !calls.is_empty() {
        expected += &add_main(&mut module, &calls)?;
    }
    let ways = (0..3).flat_map(|variant| Way::all(target, Emit::Object, variant)).collect();
    let trial = Trial::against_interpreter(name.into(), module, ways)?;
    if trial.expected.output != expected {
        return Err(format!("{name}: the file says {expected:?}, but the interpreter {}", trial.expected).into());
    }
    Ok(trial)
}

/// `ir -O1 function has text`, or with a target's name for `ir`, or with `lacks` for `has`.
fn check_output(module: &Module, check: &str) -> Checked {
    let [form, level, function, verb @ ("has" | "lacks"), pattern] = check.splitn(5, ' ').collect::<Vec<_>>()[..]
    else {
        return Err("expected `ir|TARGET -OLEVEL FUNCTION has|lacks TEXT`".into());
    };
    let (emit, target) = if form == "ir" { (Emit::Ir, Target::default()) } else { (Emit::Assembly, form.parse()?) };
    let options = Options { level: parse_level(level.trim_start_matches("-O"))?, emit, target, ..Options::default() };
    let output = String::from_utf8(Way(options).compile(module.clone())?)?;
    let (start, end) = if emit == Emit::Ir {
        (format!("export function {function}("), "\n}")
    } else {
        (format!("\n{function}:"), ".size")
    };
    let (_, rest) = output.split_once(&start).ok_or_else(|| format!("no function `{function}` is exported"))?;
    let body = rest.split_once(end).map_or(rest, |(body, _)| body);
    let words: Vec<&str> = body.split_whitespace().collect();
    if words.join(" ").contains(pattern) != (verb == "has") {
        return Err(format!("it is not so that `{function}` {verb} `{pattern}`:\n{body}").into());
    }
    Ok(())
}

/// A type and the bits of a constant.
type Constant = (Type, u128);

/// `function(1, 2) -> 3`
struct Call {
    line: i32,
    callee: Symbol,
    args: Vec<Constant>,
    results: Vec<Constant>,
}

impl Call {
    fn read(module: &Module, line: i32, call: &str) -> Checked<Self> {
        let parts = call.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(") -> ")?)));
        let (name, (args, results)) = parts.ok_or("expected `function(arguments) -> results`")?;
        let declarations = &module.declarations;
        let found =
            declarations.find_symbol(name).and_then(|symbol| Some((symbol, declarations.symbols[symbol].signature?)));
        let (callee, id) = found.ok_or_else(|| format!("there is no function `{name}`"))?;
        let signature = &declarations.signatures[id];
        let [args, results] = [(args, &signature.params), (results, &signature.results)].map(|(list, declared)| {
            let literals: Vec<&str> = list.split(", ").filter(|literal| !literal.is_empty()).collect();
            if literals.len() != declared.len() {
                return Err(format!("`{name}` is `{}`", text::print_signature(signature)).into());
            }
            literals
                .into_iter()
                .zip(declared)
                .map(|(literal, declared)| constant(declared.ty, literal))
                .collect::<Checked<_>>()
        });
        Ok(Self { line, callee, args: args?, results: results? })
    }
}

/// Reads a number as data, so that it takes every form that the text does.
fn constant(ty: Type, literal: &str) -> Checked<Constant> {
    let module = text::parse(format!("data number {{ {ty} {literal} }}").as_bytes())?;
    match module.data.first().map(|data| &data.items[..]) {
        Some([DataItem::Bytes(bytes)]) => {
            Ok((ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))))
        }
        _ => Err(format!("`{literal}` is not a number").into()),
    }
}

/// Adds a `main` that makes each call twice, with arguments that the optimizer can and cannot see, and prints the
/// results. Gives what it must print.
fn add_main(module: &mut Module, calls: &[Call]) -> Checked<String> {
    let variadic = Signature { fixed_params: Some(1), ..Signature::new(&[Type::Ptr], &[Type::I32]) };
    let (printf, format) =
        (module.declare_function("printf", &variadic)?, module.declare_symbol("result.format", false)?);
    module.define_data(
        tinsmith::Data::new(format, vec![DataItem::Bytes(b"line %d: %lx\n\0".into())]),
        Default::default(),
    )?;
    let mut builder = FunctionBuilder::new(module, "main");
    builder.export();
    builder.add_result(Type::I32);
    let (entry, mut expected) = (builder.create_block(), String::new());
    builder.switch_to_block(entry);
    for (call, is_hidden) in calls.iter().flat_map(|call| [(call, false), (call, true)]) {
        let args: Vec<Value> = call.args.iter().map(|&arg| argument(&mut builder, arg, is_hidden)).collect();
        for (&result, &(ty, bits)) in builder.call(call.callee, &args).iter().zip(&call.results) {
            let (format, line) = (builder.symbol_addr(format, 0), builder.iconst_i32(call.line));
            let is_any_nan = ty.is_float() && bits == tinsmith::eval::float_bits(ty, f64::NAN).into();
            let number = if is_any_nan { builder.fcmp_ne(result, result) } else { result };
            for shift in (0..ty.bits()).step_by(64) {
                let shown = word_at(&mut builder, number, shift);
                builder.call(printf, &[format, line, shown]);
                expected += &format!("line {}: {:x}\n", call.line, if is_any_nan { 1 } else { (bits >> shift) as u64 });
            }
        }
    }
    let status = builder.iconst_i32(0);
    builder.return_(&[status]);
    builder.finalize()?;
    Ok(expected)
}

fn argument(builder: &mut FunctionBuilder, (ty, bits): Constant, is_hidden: bool) -> Value {
    let value = if ty == Type::I128 { builder.iconst_i128(bits as i128) } else { builder.constant(ty, bits as u64) };
    if !is_hidden {
        return value;
    }
    let (slot, access) = (builder.create_slot(16, 8), tinsmith::Access { volatile: true, ..Default::default() });
    let address = builder.slot_addr(slot, 0);
    builder.store(address, access, value);
    builder.load(ty, address, access)
}

fn word_at(builder: &mut FunctionBuilder, value: Value, shift: u32) -> Value {
    let ty = builder.type_of(value);
    if ty == Type::I128 {
        let count = builder.iconst_i32(shift as i32);
        let lowered = builder.ushr(value, count);
        return builder.trunc(Type::I64, lowered);
    }
    let integer = if ty.is_int() { value } else { builder.bitcast(ty.as_int(), value) };
    if ty.bits() < 64 { builder.zext(Type::I64, integer) } else { integer }
}
