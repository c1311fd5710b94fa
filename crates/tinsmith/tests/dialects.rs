//! Dialects through the public library: text, errors, linking, and what the optimizer and the allocator do with them.

use std::sync::Arc;
use tinsmith::interpreter::Interpreter;
use tinsmith::{
    ContextField, Dialect, Emit, FunctionBuilder, Instance, Level, Literal, Module, Operation, Options, Results,
    Signature, Target, TrapCode, Type, compile, text,
};

/// Lowers an operation to a call of its name, unless the name says otherwise. A field is at 8 times its number.
struct Host;

impl Dialect for Host {
    fn name(&self) -> &str {
        "host"
    }

    fn validate(&self, _: &Operation, immediates: &[Literal]) -> Result<(), String> {
        if immediates.contains(&Literal::Int(13)) { Err("13 is unlucky".into()) } else { Ok(()) }
    }

    fn lower(&self, builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
        let Operation { name, params, results, .. } = instance.operation;
        Ok(match name.as_str() {
            "refuse" => return Err("not on this host".into()),
            "forget" => Results::default(),
            "mistype" => builder.fconst_f64(1.0).into(),
            "misuse" => builder.fneg(instance.operands[0]).into(),
            "recurse" => builder.dialect(instance.id, &[], instance.operands),
            "same" => instance.operands[0].into(),
            "abandon" => {
                let elsewhere = builder.create_block();
                builder.switch_to_block(elsewhere);
                instance.operands[0].into()
            }
            "stop" => {
                builder.trap_with(TrapCode::User(1));
                Results::default()
            }
            _ => {
                let callee = builder.module().declare_function(name, &Signature::new(params, results));
                builder.call(callee.map_err(|error| error.message)?, instance.operands)
            }
        })
    }

    fn field_offset(&self, field: &ContextField) -> Option<i32> {
        field.name.strip_prefix('f')?.parse().ok().map(|number: i32| 8 * number)
    }
}

fn parse(source: &str) -> Module {
    text::parse(source.as_bytes()).unwrap()
}

fn hosted(source: &str) -> Module {
    let mut module = parse(source);
    module.add_dialect(Arc::new(Host)).unwrap();
    module
}

fn output(module: Module, emit: Emit, level: Level) -> Result<String, String> {
    let output = compile(module, &Options { emit, level, verify: true, ..Options::default() });
    output.map(|output| String::from_utf8_lossy(&output.bytes).into()).map_err(|error| error.to_string())
}

fn using(name: &str) -> String {
    format!(
        "declare operation host.{name}(i32) -> i32
         export function f(x:i32) -> i32 {{\n y = dialect host.{name}(x)\n return y\n}}"
    )
}

#[test]
fn the_text_form_parses_back() {
    let source = "\
declare operation host.all<int, float, symbol>(ptr, f32) -> i32, f64, i8 [effects(reads, may_trap)]
declare operation host.vm.yield()
declare field host.f0: ptr [stable]
declare field host.f1: i32 [region(3)]
declare field host.f2: f64

function f(v0:ptr) {
block0:
    v1:ptr = get_field host.f0(v0)
    v2:f32 = fconst 1.5
    v3:i32, _, v4:i8 = dialect host.all<-7, 0.25, @f>(v1, v2)
    set_field host.f1(v0, v3)
    dialect host.vm.yield()
    v5:i64 = load v0+8 [stable, readable]
    return
}
";
    assert_eq!(text::print_module(&parse(source)), source);
}

#[test]
fn mistakes_in_text_name_their_cause() {
    let declarations = "declare operation a.op<int>(i32) -> i32\ndeclare field a.fixed: i32 [stable]\n";
    for (line, expected) in [
        ("dialect a.po<1>(x)", "unknown operation `a.po`"),
        ("dialect a.op(x)", "`a.op` takes 1 immediate"),
        ("dialect a.op<1, 2>(x)", "`a.op` takes 1 immediate"),
        ("dialect a.op<1>()", "`a.op` takes 1 operand, not 0"),
        ("dialect a.op<1>(p)", "`p` is `ptr`, but `a.op` takes `i32` there"),
        ("y:i64 = dialect a.op<1>(x)", "declared as `i32`, not `i64`"),
        ("y, z = dialect a.op<1>(x)", "the operation gives 1 result"),
        ("set_field a.fixed(p, x)", "`a.fixed` is stable"),
        ("y = get_field a.fixed(x)", "takes `ptr` there"),
        ("y = get_field a.op(p)", "unknown field `a.op`"),
        ("y:i32 = load p [stable, volatile]", "cannot have this flag"),
    ] {
        let source = format!("{declarations}function f(x:i32, p:ptr) {{\n{line}\nreturn\n}}");
        let error = text::parse(source.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{line}: {error}");
    }
    for (line, expected) in [
        ("declare operation a.op(i32) -> i32", "declared in two ways"),
        ("declare field a.fixed: i32", "declared in two ways"),
        ("declare operation alone()", "needs its dialect"),
        ("declare operation a.()", "cannot be a name"),
        ("declare field a.both: i32 [stable, region(1)]", "is stable, or has one region"),
    ] {
        let error = text::parse(format!("{declarations}{line}").as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{line}: {error}");
    }
}

#[test]
fn the_dialect_validates_what_is_read_and_what_is_built() {
    let mut module = parse("declare operation host.op<int>()\nfunction f() {\ndialect host.op<13>()\nreturn\n}");
    let error = module.add_dialect(Arc::new(Host)).unwrap_err().to_string();
    assert_eq!(error, "in `f`: `host.op` is not valid: 13 is unlucky\n    dialect host.op<13>()");
    let id = module.declarations.dialects.find_operation("host.op").unwrap();
    for (immediate, expected) in [(Literal::Int(13), "13 is unlucky"), (Literal::Float(1.0), "takes `int` there")] {
        let mut builder = FunctionBuilder::new(&mut module, "g");
        let entry = builder.create_block();
        builder.switch_to_block(entry);
        builder.dialect(id, &[immediate], &[]);
        builder.return_(&[]);
        assert!(builder.finalize().unwrap_err().message.contains(expected));
    }
}

#[test]
fn a_missing_or_faulty_lowering_is_an_error() {
    let unlowered = output(parse(&using("op")), Emit::Object, Level::O2).unwrap_err();
    assert_eq!(
        unlowered,
        "in `f`: `host.op` has no lowering: the module has no dialect `host`\n    v1:i32 = dialect host.op(v0)"
    );
    let interpreted = Interpreter::new(&hosted(&using("op")), Default::default(), &mut Vec::new()).err();
    assert!(interpreted.unwrap().to_string().contains("call `Module::lower_dialects` first"));
    for (name, expected) in [
        ("refuse", "`host.refuse` cannot be lowered: not on this host"),
        ("forget", "it gives 0 results, not 1"),
        ("mistype", "it gives `f64` where `i32` is declared"),
        ("misuse", "but `fneg` needs"),
        ("recurse", "more than 32 deep"),
        ("abandon", "does not end with a terminator"),
    ] {
        let error = output(hosted(&using(name)), Emit::Assembly, Level::O0).unwrap_err();
        assert!(error.contains(expected), "{name}: {error}");
    }
    let field = "declare field host.lost: i32\nexport function f(p:ptr) {\nget_field host.lost(p)\nreturn\n}";
    assert!(output(hosted(field), Emit::Object, Level::O1).unwrap_err().contains("`host.lost` has no offset"));
}

#[test]
fn a_lowering_may_end_its_block() {
    let lowered = output(hosted(&using("stop")), Emit::Ir, Level::O0).unwrap();
    assert!(lowered.contains("trap user(1)") && !lowered.contains("return"), "{lowered}");
}

const LOOP: &str = "
    declare operation host.pure(i64) -> i64, i64 [effects()]
    declare operation host.impure(i64) -> i64
    export function f(x:i64, turns:i64) -> i64 {
    entry:
        sum:i64 = 0
        jump turn
    turn:
        y = iadd x, 1
        a = dialect host.pure(y)
        z = iadd x, 1
        _, b = dialect host.pure(z)
        unused = dialect host.pure(turns)
        c = dialect host.impure(a)
        d = dialect host.impure(a)
        sum = iadd sum, b
        turns = isub turns, 1
        brnz turns, turn, done
    done:
        return sum
    }";

#[test]
fn pure_operations_are_merged_hoisted_and_dropped_with_or_without_a_lowering() {
    for (module, pure, impure) in
        [(hosted(LOOP), "call @pure", "call @impure"), (parse(LOOP), "dialect host.pure", "dialect host.impure")]
    {
        let text = output(module, Emit::Ir, Level::O1).unwrap();
        let (before, inside) = text.split_once("\nblock1").unwrap();
        let counts = [before.matches(pure).count(), inside.matches(pure).count(), inside.matches(impure).count()];
        assert_eq!(counts, [1, 0, 2], "{text}");
    }
}

#[test]
fn fields_leave_loops_unless_those_can_change_them() {
    for (effect, hoisted) in [("store p, x [region(2)]", 2), ("store p, x [region(1)]", 1), ("call @g()", 1)] {
        let source = format!(
            "declare field host.f0: i64 [stable]\ndeclare field host.f1: i64 [region(1)]\ndeclare function g()
            export function f(context:ptr, p:ptr, turns:i64) {{
            entry:\n jump turn
            turn:\n odd = and turns, 1\n brnz odd, sometimes, next
            sometimes:\n a = get_field host.f0(context)\n b = get_field host.f1(context)\n x = udiv a, b
                store p+8, x [region(2)]\n {effect}\n jump next
            next:\n turns = isub turns, 1\n brnz turns, turn, done
            done:\n return\n}}"
        );
        let text = output(hosted(&source), Emit::Ir, Level::O1).unwrap();
        assert_eq!(text.split_once("\nblock1").unwrap().0.matches("load").count(), hoisted, "{text}");
    }
}

#[test]
fn stable_fields_are_loaded_again_in_place_of_being_spilled() {
    const FIELDS: usize = 16;
    let each = |line: &dyn Fn(usize) -> String| (0..FIELDS).map(line).collect::<String>();
    let pass_all = each(&|n| format!("x = get_field host.f{n}(context)\ncall @take(context, x)\n"));
    let declarations = each(&|n| format!("declare field host.f{n}: i64 [stable]\n"));
    let source = format!(
        "{declarations}declare function take(ptr, i64)\nexport function f(context:ptr) {{\n{pass_all}{pass_all}return\n}}"
    );
    for (target, slots) in
        [(Target::X64, ["(%rbp)", "(%rsp)"]), (Target::Arm64, ["str\t", "stur\t"]), (Target::Rv64, ["sd\ta", "sd\tt"])]
    {
        let options = Options { target, register_limit: Some(6), verify: true, ..Options::default() };
        let assembly = String::from_utf8(compile(hosted(&source), &options).unwrap().bytes).unwrap();
        let after_prologue = assembly.split_once("take").unwrap().1.rsplit_once("take").unwrap().0.replace(' ', "\t");
        assert!(slots.iter().all(|slot| !after_prologue.contains(slot)), "{assembly}");
    }
}

#[test]
fn linking_renumbers_operations_and_brings_dialects_along() {
    let first = parse(&using("stop").replace("function f", "function first"));
    let mut module = Module::link_all([first, hosted(&using("same"))]).unwrap();
    module.lower_dialects().unwrap();
    let mut sink = Vec::new();
    let mut interpreter = Interpreter::new(&module, Default::default(), &mut sink).unwrap();
    assert_eq!(interpreter.call("f", &[5]).unwrap(), [5]);
    assert!(interpreter.call("first", &[5]).is_err());
    let clash = Module::link_all([parse(&using("same")), parse("declare operation host.same()")]).unwrap_err();
    assert_eq!(clash.message, "the operation `host.same` is declared in two ways");
}

#[test]
fn a_builder_can_lower_at_once() {
    let mut module = hosted("");
    let field = module.declare_field(ContextField::stable("host", "f2", Type::Ptr)).unwrap();
    let same = module.declare_operation(Operation::new("host", "same", &[Type::Ptr], &[Type::I64])).unwrap();
    let mut builder = FunctionBuilder::new(&mut module, "f");
    builder.lower_at_once();
    let (context, entry) = (builder.add_param(Type::Ptr), builder.create_block());
    builder.add_result(Type::I64);
    builder.switch_to_block(entry);
    let base = builder.get_field(field, context);
    let number = builder.dialect(same, &[], &[base]);
    builder.return_(&number);
    builder.finalize().unwrap();
    module.check_lowered().unwrap();
    assert!(text::print_module(&module).contains("v1:ptr = load v0+16 [stable, readable]\n    v2:i64 = bitcast v1"));
}
