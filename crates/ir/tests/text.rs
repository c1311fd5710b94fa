//! The text form: what prints parses back, and mistakes are reported where they are.

use tinsmith_ir::text::{parse, print_module};
use tinsmith_ir::{Data, DataItem, FunctionBuilder, Linkage, Module, Opcode, Type, verify};

const REFERENCE: &str = include_str!("../../../docs/ir.md");

/// Every form that the printer writes.
const CANONICAL: &str = r#"source file0 = "a \"b\".c"

type %type0 = struct {i8, f64[2]} [align(8)]
type %type1 = union {{%type0}, {i32, ptr[0]}, {}} [align(32)]
type %type2 = opaque 3 [align(1)]

declare function printf(ptr, ...) -> i32
declare function three(i64 env, i8 signed, i16 unsigned) -> i32, f32, ptr
declare symbol outside [thread_local]

export data table [align(16), read_only, section(".rodata.x", "a")] {
    "a\n\xff'",
    zeros 4,
    ptr @"odd name"-8,
    i32 @.Lx
}
data .Lx [align(8), common] { zeros 8 }
data local [align(1), thread_local] { }

function "odd name"(v0:ptr as i64, v1:ptr by_value %type1, ...) -> ptr by_value %type0 [inline(never), section(".t")] {
    slot slot0 = 32 [align(16)]
block0:
    v2:i16 = iconst -1
    v3:ptr = slot_addr &slot0+4
    va_start v3
    v4:i8 = va_arg v3
    v5:i32, _, v6:i64 = call @three(v0, v4, v2) [at(file0, 3, 0)]
    v7:ptr = thread_addr @outside+8
    store v7-4, v5 [region(3), volatile]
    v8:ptr = alloca v6 [align(64)]
    copy v8, v1, 24
    jump block2
block1(v9:i16) [cold]:
    v10:ptr = symbol_addr @table+1
    v11:i32 = call @printf(v10, v15, v9)
    v12:i32 = call @printf(v10, v1): (ptr, ..., ptr by_value %type1) -> i32
    call_indirect v10(): ()
    v13:i32 = iadd v11, v12 [no_wrap, at(file0, 4, 7)]
    brnz v13, block3 weight 7, block1(v2) weight 1
block2:
    v14:f32 = fconst bits(0xffc00001)
    v15:f64 = fpromote v14
    v16:f64 = fconst -0.0
    v17:i32 = fcmp not_lt v15, v16
    switch v17, default | 9: block3, 0 | 3..5: block1(v2), none: block4, 4294967295: block4
block3:
    return v1
block4:
    trap
}
"#;

fn reprint(source: &str) -> String {
    let module =
        parse(source.as_bytes()).unwrap_or_else(|error| panic!("{error} at `{}`", &source[error.span.clone()]));
    verify::module(&module).unwrap();
    print_module(&module)
}

#[test]
fn printed_text_parses_back() {
    assert_eq!(reprint(CANONICAL), CANONICAL);
}

#[test]
fn line_endings_and_spacing_change_nothing() {
    let loose = format!("\u{feff}\n{}", CANONICAL.trim_end().replace('\n', " // note\r\n\r\n").replace("    ", "\t"));
    assert_eq!(reprint(&loose), CANONICAL);
}

#[test]
fn a_comment_does_not_swallow_a_file_of_bare_carriage_returns() {
    let error = tinsmith_ir::text::parse(b"// note\rdata x {}\r").unwrap_err();
    assert_eq!((error.span, &*error.message), (7..8, "lines end in a carriage return alone"));
}

#[test]
fn the_reference_lists_every_opcode() {
    for op in Opcode::ALL {
        let is_listed = [' ', '`'].iter().any(|end| REFERENCE.contains(&format!("`{}{end}", op.name())));
        assert!(is_listed, "docs/ir.md lacks `{}`", op.name());
    }
}

#[test]
fn variables_become_pruned_ssa() {
    let source = "function f(n:i32) -> i32 {
            dead:i32 = 1
            sum:i32 = 0
            jump loop
        loop:
            dead = imul n, n
            old = sum
            sum = iadd sum, n
            n = isub n, 1
            brnz n, loop, exit
        exit:
            return old
        }";
    let expected = "function f(v0:i32) -> i32 {
block0:
    v1:i32 = iconst 0
    jump block1(v0, v1)
block1(v2:i32, v3:i32):
    v4:i32 = imul v2, v2
    v5:i32 = iadd v3, v2
    v6:i32 = iconst 1
    v7:i32 = isub v2, v6
    brnz v7, block1(v7, v5), block2
block2:
    return v3
}
";
    assert_eq!(reprint(source), expected);
}

#[test]
fn no_word_is_reserved() {
    let source = "function data(slot:i32) -> i32 {\njump trap\ntrap [cold]:\niadd = slot\nreturn = iadd iadd, slot\nreturn return\n}";
    assert!(reprint(source).ends_with("block1 [cold]:\n    v1:i32 = iadd v0, v0\n    return v1\n}\n"));
}

#[test]
fn floats_names_and_bytes_survive() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let name: String = (0..random.usize(0..4))
            .map(|_| random.choice("a1.$ \"\\\n/é}".chars().collect::<Vec<_>>()).unwrap())
            .collect();
        let bytes: Vec<u8> = (0..random.usize(0..200)).map(|_| random.u8(..)).collect();
        let bits = random.u64(..) << random.u32(0..64) | random.choice([0, 0x7ff << 52, 0xff << 23]).unwrap();
        let mut module = Module::new();
        let symbol = module.declare_symbol(&format!("{name}."), false).unwrap();
        module.define_data(Data::new(symbol, vec![DataItem::Bytes(bytes)]), Linkage::Local).unwrap();
        let mut builder = FunctionBuilder::new(&mut module, &name);
        builder.add_result(Type::F32);
        builder.add_result(Type::F64);
        let entry = builder.create_block();
        builder.switch_to_block(entry);
        let floats = [builder.fconst_f32(f32::from_bits(bits as u32)), builder.fconst_f64(f64::from_bits(bits))];
        builder.return_(&floats);
        let id = builder.finalize().unwrap();

        let parsed = parse(print_module(&module).as_bytes()).unwrap();
        assert_eq!(parsed.declarations.symbols, module.declarations.symbols);
        assert_eq!(parsed.data, module.data);
        let function = &parsed.functions[id];
        let results = function.operands(function.terminator(entry));
        assert_eq!([function[results[0]].bits(), function[results[1]].bits()], [bits & 0xffff_ffff, bits]);
    }
}

/// The text that the error points to, and its message.
fn mistake(source: &str) -> (&str, String) {
    let error = parse(source.as_bytes()).err().unwrap_or_else(|| panic!("accepted: {source}"));
    (&source[error.span], format!("{} {}", error.message, error.hint.unwrap_or_default()))
}

#[test]
fn mistakes_in_bodies_are_pointed_to() {
    for (body, place, message) in [
        ("y = iadd count, cuont\nreturn y", "cuont", "never assigned did you mean `count`?"),
        ("y = idad count, 1", "idad", "did you mean `iadd`?"),
        ("y = iadd count, wide\nreturn y", "y = iadd count, wide", "`wide` is `i64`, but `iadd` needs `i32` there"),
        ("y:i32 = sext count\nreturn y", "y:i32 = sext count", "it needs `i64`"),
        ("y = sext count", "y", "nothing says which type `y` has"),
        ("count = 4294967296", "4294967296", "does not fit `i32`"),
        ("count:i64 = 1", "count", "`count` is `i32`"),
        ("count = wide\nreturn 0", "count = wide", "`i64` cannot be copied to `i32`"),
        ("store wide, 1", "1", "state it, as in `1:i32`"),
        ("y:f32 = iconst 1", "y:f32 = iconst 1", "cannot give `f32`"),
        ("y:i32x4 = vconst 1, 2", "vconst", "`i32x4` takes one number or 4, not 2"),
        ("y:i64x4 = vconst 1, 2, 3, 4", "vconst", "only a 128-bit constant has lanes that differ"),
        ("fence relaxed\nreturn 0", "fence relaxed", "`fence` cannot be `relaxed`"),
        ("y:i32 = atomic_load release wide\nreturn y", "y:i32 = atomic_load release wide", "cannot be `release`"),
        ("y = atomic_rmw mul relaxed wide, count", "mul", "unknown kind of update"),
        ("return", "return", "the function gives 1 result, not 0"),
        ("return 1\nreturn 2", "return", "nothing can follow a terminator"),
        ("a:\ncount = 1\nb:\nreturn 1", "a", "does not end with a terminator"),
        ("a:\njump a", "jump a", "no edge may lead to the entry"),
        ("jump a\na:\njump a\na:\ntrap", "a", "defined twice"),
        ("jump nowhere", "nowhere", "unknown block"),
        ("jump a(1, 2)\na(x:i32):\nreturn x", "jump a(1, 2)", "`a` takes 1 argument, not 2"),
        ("jump a(wide)\na(x:i32):\nreturn x", "jump a(wide)", "`wide` is `i64`"),
        ("jump a(1, 2)\na(x:i32, x:i32):\nreturn x", "x", "two parameters"),
        ("brnz count, a, b\na:\nx = ineg count\njump b\nb:\nreturn x", "return x", "`x` in `a` does not dominate"),
        ("x:i32 = ineg x\nreturn x", "x:i32 = ineg x", "does not dominate"),
        ("switch count, default: a, 1..4: a, 4: a\na:\ntrap", "switch count, default: a, 1..4: a, 4: a", "repeated"),
        ("x = call @f(count)\nreturn x", "x = call @f(count)", "takes 2 arguments, not 1"),
        ("x, y = call @f(count, wide)", "y", "the callee gives 1 result"),
        ("call @f(): () -> i32\ntrap", "call @f(): () -> i32", "`f` is `(i32, i64) -> i32`, but is called as"),
        ("call @g()", "g", "neither defined nor declared"),
        ("x = thread_addr @f\ntrap", "x = thread_addr @f", "not thread-local"),
        ("va_start wide\ntrap", "va_start wide", "needs a function with `...`"),
        ("x = and count, 1 [no_wrap]", "no_wrap", "not an attribute here"),
        ("slot s = 8 [align(3)]", "3", "not a power of two"),
        ("slot s = 2000000000\ntrap", "f(count:i32, wide:i64) -> i32", "over the limit"),
        ("", "f(count:i32, wide:i64) -> i32", "at least one block"),
    ] {
        let source = format!("function f(count:i32, wide:i64) -> i32 {{\n{body}\n}}\n");
        let found = mistake(&source);
        assert!(found.0 == place && found.1.contains(message), "{body}: {found:?}");
    }
}

#[test]
fn mistakes_outside_bodies_are_pointed_to() {
    for (source, place, message) in [
        ("data a { }\ndata a { }", "a", "defined twice"),
        ("data a { }\ndeclare function a()", "a()", "already data"),
        ("declare function a()\ndeclare function a(i8)", "a(i8)", "already a function `()`"),
        ("declare function a(..., i8)", "a(..., i8)", "no parameters after `...`"),
        ("declare function a(i8, ptr env)", "a(i8, ptr env)", "only the first"),
        ("declare function a(i8x32)", "a(i8x32)", "cannot be the 256-bit `i8x32`"),
        ("data a [common] { i8 1 }", "a [common]", "only `zeros`"),
        ("data a { zeros 2147483648 }", "a", "over the limit"),
        ("data a { \"\\q\" }", "\\", "unknown escape"),
        ("data a { \"open }", "\"open }", "does not end"),
        ("type %a = struct {%a}", "a", "unknown aggregate type"),
        ("type %a = struct {i64[1000000000]}", "a = struct {i64[1000000000]}", "over the limit"),
        ("function f() {\ntrap\n", "", "found the end of the file"),
        ("fn f", "fn", "expected `function`"),
    ] {
        let found = mistake(source);
        assert!(found.0 == place && found.1.contains(message), "{source}: {found:?}");
    }
}

#[test]
fn mangled_text_is_refused_or_valid() {
    let mut random = fastrand::Rng::with_seed(2);
    let examples = REFERENCE.split("```tin\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let sources: Vec<&str> = examples.chain([CANONICAL]).collect();
    for _ in 0..40_000 {
        let mut pieces: Vec<&str> =
            random.choice(&sources).unwrap().split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for _ in 0..random.usize(1..3) {
            let (here, there) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
            match random.u8(..3) {
                0 => pieces[here] = "",
                1 => pieces[here] = pieces[there],
                _ => pieces.swap(here, there),
            }
        }
        let source = pieces.concat();
        match parse(source.as_bytes()) {
            Ok(module) => {
                assert_eq!(verify::module(&module), Ok(()), "{source}");
                let printed = print_module(&module);
                assert_eq!(reprint(&printed), printed);
            }
            Err(error) => assert!(source.get(error.span).is_some(), "{source}"),
        }
    }
}
