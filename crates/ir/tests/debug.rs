//! Debug information in the builder, the text form, the verifier and the linker.

use tinsmith_ir::debug::{Encoding, Home, Language, Member, Scope, SourceFunction, SourceType, Storage, TypeId};
use tinsmith_ir::text::{parse, print_module};
use tinsmith_ir::{FunctionBuilder, Module, Opcode, SourceLocation, Type, verify};

const EVERYTHING: &str = r#"
source s = "a \"b\".pas"
debug unit u = 0x8001, s, "front end"
debug type node = record "a node" 16 {
    value: int,
    "": link at 8,
}
debug type link = pointer to node
debug type any = pointer
debug type int = signed int 4
debug type rune = utf rune 4
debug type either = union either 4 {a: int, b: rune}
debug type color = enum color 1 {red = -1, green, "dark blue" = 7}
debug type colors = set 1 of color
debug type small = subrange -5..-1 of int
debug type table = array -5..-1: small of int
debug type open = array 1 .. n of int
debug type endless = array 0..? of open
debug type name = typedef name of int
debug type print = function (int, ...) -> int
debug type handle = opaque handle
data g { i32 0 }
debug global g = "G": int @g [at(s, 1, 2)]
debug function f -> int [at(s, 3)]
debug scope block [in(f)]
debug function nested [at(s, 9), in(block)]
debug link up [in(nested)]
debug parameter n: int [in(f)]
debug local items: open [in(block)]
debug local pair: node [in(f)]
debug local inner: any [in(nested)]
export function f(n:i32, items:ptr) -> i32 {
    slot record = 16
    debug function f
    debug record &record
    debug call c = nested [at(s, 5), in(block)]
    debug variable n = n
    debug variable items = *items
    debug variable up/c = &record+8
    first:i32 = load items [at(s, 4), prologue]
    n = first [at(s, 10, 3), inlined(c), holds(inner/c:8 = @g+4:ptr, pair:4 = first, pair+8:8 = 0:i64)]
    return n [at(s, 6), in(block), stale]
}
"#;

fn assert_round_trip(module: &Module) -> String {
    verify::module(module).unwrap();
    let text = print_module(module);
    assert_eq!(print_module(&parse(text.as_bytes()).unwrap()), text);
    text
}

#[test]
fn every_item_prints_and_parses_back() {
    let text = assert_round_trip(&parse(EVERYTHING.as_bytes()).unwrap());
    for line in [
        "debug unit unit0 = 0x8001, file0, \"front end\"",
        "enum color 1 {red = -1, green = 0, \"dark blue\" = 7}",
        "array 1 .. variable2 of type3",
        "inlined(call0), holds(variable5/call0:8 = @g+4:ptr, variable4:4 = v3, variable4+8:8 = 0:i64)]",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
    let other_lines = format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"));
    assert_eq!(print_module(&parse(other_lines.as_bytes()).unwrap()), text);
}

#[test]
fn linking_keeps_each_module_s_own_description() {
    let second = EVERYTHING.replace("function f(", "function h(").replace("a \\\"b\\\".pas", "other.pas");
    let linked = Module::link_all([EVERYTHING, &second].map(|text| parse(text.as_bytes()).unwrap())).unwrap();
    let text = assert_round_trip(&linked);
    for line in [
        "array 1 .. variable8 of type18",
        "debug global variable6 = G: type18 @g.1 [at(file1, 1, 2), unit(unit1)]",
        "debug call call0 = scope5 [at(file1, 5, 0), in(scope4)]",
        "holds(variable11/call0:8 = @g.1+4:ptr",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
}

#[test]
fn mistakes_in_the_text_are_named() {
    for (right, wrong, message) in [
        ("\"\": link at", "\"\": node at", "`node` contains itself"),
        ("typedef name of int", "typedef name of name", "`name` contains itself"),
        ("pointer to node", "pointer to nod", "unknown debug type `nod`"),
        ("signed int 4", "signed int 0", "1 to 16 bytes"),
        ("0x8001", "cobolt", "unknown language `cobolt`"),
        ("0x8001", "0x10000", "out of range"),
        ("f -> int [at(s, 3)]", "f -> int", "needs `at`"),
        ("up [in(nested)]", "up [in(f)]", "only a nested function has a static link"),
        ("n: int [in(f)]", "n: int [in(block)]", "a block stands where a function is needed"),
        ("n: int [in(f)]", "n: int", "needs a scope"),
        ("    debug function f\n", "", "the function is not described"),
        ("up/c = &record+8", "up = &record+8", "a scope of `nested` stands where one of `f` is needed"),
        ("up/c = &record+8", "up/c = &record+17", "at offset 17 of a slot of 16 bytes"),
        ("up/c = &record+8", "n = &record", "`n` has been placed already"),
        ("up/c = &record+8", "g = &record", "`G` is a global"),
        ("= *items", "= *first", "is not a `ptr`"),
        ("= *items", "= *n", "`n` is a variable"),
        ("variable n = n", "variable n = m", "`m` is never assigned"),
        ("in(block), stale", "in(nested)", "a scope of `nested` stands where one of `f` is needed"),
    ] {
        let error = parse(EVERYTHING.replace(right, wrong).as_bytes()).map(drop).expect_err(wrong);
        assert!(error.message.contains(message), "{wrong}: {}", error.message);
    }
}

#[test]
fn no_cut_or_changed_text_makes_the_reader_panic() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    let words: Vec<&str> = EVERYTHING.split_inclusive([' ', '\n', '(', ')', ',']).collect();
    for _ in 0..1500 {
        let mut changed = words.clone();
        changed[random.usize(..words.len())] = if random.bool() { "" } else { words[random.usize(..words.len())] };
        changed.truncate(if random.u8(..8) == 0 { random.usize(..words.len()) } else { words.len() });
        if let Ok(module) = parse(changed.concat().as_bytes()) {
            assert_round_trip(&module);
            accepted += 1;
        }
    }
    assert!(accepted > 50);
}

/// A module with an integer type and two functions, of which the second is nested in the first.
fn described() -> (Module, TypeId, [Scope; 2]) {
    let mut module = Module::new();
    let at = SourceLocation { file: module.declarations.file("main.pas"), line: 1, column: 0 };
    module.describe_unit(Language::PASCAL, "test", at.file).unwrap();
    let integer = module.describe_type(SourceType::base("integer", Encoding::Signed, 4)).unwrap();
    let outer = module.describe_function(SourceFunction::new("Outer", at)).unwrap();
    let inner = module.describe_function(SourceFunction { parent: Some(outer), ..SourceFunction::new("Inner", at) });
    (module, integer, [outer, inner.unwrap()])
}

fn build(module: &mut Module, body: impl FnOnce(&mut FunctionBuilder<'_>)) -> Result<(), String> {
    let mut builder = FunctionBuilder::new(module, "f");
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    body(&mut builder);
    builder.return_(&[]);
    builder.finalize().map(drop).map_err(|error| error.message)
}

#[test]
fn described_variables_and_values_are_read_from_slots() {
    let (mut module, integer, [outer, inner]) = described();
    let outcome = build(&mut module, |builder| {
        builder.describe(outer);
        let (param, counter) = (builder.add_param(Type::I32), builder.create_variable(Type::I32));
        builder.describe_parameter("p", integer, Storage::Value(param));
        builder.end_prologue();
        builder.enter_scope();
        builder.enter_inlined(inner);
        builder.describe_local("counter", integer, Storage::Variable(counter));
        let old = builder.get_variable(counter);
        let new = builder.iadd(old, param);
        builder.set_variable(counter, new);
        builder.leave_scope();
        builder.leave_scope();
    });
    assert_eq!(outcome, Ok(()));
    let text = assert_round_trip(&module);
    assert!(text.contains("debug call call0 = scope1 [at(file0, 1, 0), in(scope2)]"), "{text}");
    let function = &module.functions[tinsmith_ir::FunctionId(0)];
    let ops: Vec<Opcode> = function.insts(tinsmith_ir::Block::ENTRY).map(|inst| function[inst].op).collect();
    use Opcode::{Iadd, Load, Return, Store};
    assert_eq!(ops, [Store, Store, Load, Load, Iadd, Store, Return], "{text}");
    assert!(function.debug.as_ref().unwrap().locals.iter().all(|local| matches!(local.home, Home::Slot(_, 0))));
}

#[test]
fn misuse_of_the_builder_is_an_error() {
    type Misuse = fn(&mut FunctionBuilder<'_>, TypeId, [Scope; 2]);
    let cases: [(Misuse, &str); 8] = [
        (|builder, _, [outer, _]| builder.describe(outer), "described twice"),
        (|builder, _, _| builder.leave_scope(), "no scope has been entered"),
        (|builder, _, [_, inner]| builder.set_scope(inner), "a scope of `Inner` stands where one of `Outer` is needed"),
        (|builder, _, _| builder.enter_inlined(Scope(9)), "`scope9` is not in this module"),
        (|builder, _, _| builder.describe_frame_record(tinsmith_ir::Slot(3)), "`slot3` is not in this function"),
        (|builder, _, _| builder.describe_static_link(Storage::Slot(Default::default(), 0)), "only a nested function"),
        (|builder, ty, _| _ = builder.describe_local("x", ty, Storage::Value(tinsmith_ir::Value(7))), "`v7` is not in"),
        (|builder, _, _| _ = builder.describe_local("x", TypeId(5), Storage::Slot(Default::default(), 0)), "`type5`"),
    ];
    for (misuse, message) in cases {
        let (mut module, integer, scopes) = described();
        let outcome = build(&mut module, |builder| {
            builder.describe(scopes[0]);
            misuse(builder, integer, scopes);
        });
        assert!(outcome.as_ref().is_err_and(|error| error.contains(message)), "{message}: {outcome:?}");
    }
    let undescribed = build(&mut Module::new(), |builder| _ = builder.enter_scope());
    assert!(undescribed.unwrap_err().contains("call `describe` first"));
}

#[test]
fn a_long_chain_of_types_is_measured_without_recursion_and_a_cycle_is_refused() {
    let (mut module, integer, _) = described();
    let first = module.declare_type("First");
    let wrap = |ty, _| module.describe_type(SourceType::array(ty, 7, 7)).unwrap();
    let last = (0..100_000).fold(first, wrap);
    let record = |ty| SourceType::Record {
        name: "First".into(),
        size: 4,
        members: vec![Member { name: "x".into(), ty, offset: 0 }],
    };
    let mut cyclic = module.clone();
    module.define_type(first, record(integer)).unwrap();
    assert_eq!(module.declarations.debug.sizes().unwrap()[last], 4);
    assert!(module.define_type(first, record(integer)).is_err());
    cyclic.define_type(first, record(last)).unwrap();
    assert_eq!(verify::module(&cyclic).unwrap_err().message, "the type `First` contains itself");
}
