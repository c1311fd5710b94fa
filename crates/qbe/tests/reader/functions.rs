//! What instructions, phis and calls become.

use crate::{assert_prints, read, result_of};
use std::fmt::Write;
use tinsmith_ir::text::print_module;

/// The result of an instruction on operands of type `from`, which must be the same for temporaries and for literals.
#[track_caller]
fn compute(to: char, mnemonic: &str, from: char, operands: &[u64]) -> u64 {
    let result = |operands: String, arguments: &[u64]| {
        let body = format!("@s\n%r ={to} {mnemonic} {operands}\nret %r\n");
        result_of(&format!("function {to} $f({from} %a, {from} %b) {{\n{body}}}"), arguments)
    };
    let computed = result(["%a", "%b"][..operands.len()].join(", "), &[operands[0], operands[operands.len() - 1]]);
    assert_eq!(computed, result(operands.iter().map(u64::to_string).collect::<Vec<_>>().join(", "), &[0, 0]));
    computed
}

#[test]
fn integer_arithmetic() {
    let (a, b) = (-23i64, 5i64);
    let results = [
        ("add", a + b),
        ("sub", a - b),
        ("mul", a * b),
        ("div", a / b),
        ("rem", a % b),
        ("udiv", (a as u64 / 5) as i64),
        ("urem", (a as u64 % 5) as i64),
        ("and", a & b),
        ("or", a | b),
        ("xor", a ^ b),
        ("shl", a << b),
        ("sar", a >> b),
        ("shr", (a as u64 >> b) as i64),
    ];
    for (mnemonic, expected) in results {
        assert_eq!(compute('l', mnemonic, 'l', &[a as u64, b as u64]), expected as u64, "{mnemonic}");
    }
    assert_eq!(compute('w', "neg", 'l', &[1]), 0xffff_ffff);
    assert_eq!(compute('w', "shr", 'l', &[0x1_0000_0004, 33]), 2);
}

#[test]
fn float_arithmetic_and_conversions() {
    let (single, double) = (|value: f32| u64::from(value.to_bits()), f64::to_bits);
    for (mnemonic, expected) in [("add", 5.0), ("sub", 1.0), ("mul", 6.0), ("div", 1.5)] {
        assert_eq!(compute('d', mnemonic, 'd', &[double(3.0), double(2.0)]), double(expected));
    }
    let conversions = [
        ('s', "neg", 's', single(0.0), single(-0.0)),
        ('d', "exts", 's', single(1.5), double(1.5)),
        ('s', "truncd", 'd', double(0.1), single(0.1)),
        ('l', "stosi", 's', single(-2.5), -2i64 as u64),
        ('w', "stoui", 's', single(4e9), 4_000_000_000),
        ('w', "dtosi", 'd', double(-1.0), 0xffff_ffff),
        ('l', "dtoui", 'd', double(1e19), 10_000_000_000_000_000_000),
        ('d', "swtof", 'w', 0xffff_ffff, double(-1.0)),
        ('d', "uwtof", 'w', 0xffff_ffff, double(4_294_967_295.0)),
        ('s', "sltof", 'l', u64::MAX, single(-1.0)),
        ('s', "ultof", 'l', u64::MAX, single(u64::MAX as f32)),
        ('w', "cast", 's', 7, 7),
        ('l', "cast", 'd', 7, 7),
        ('s', "cast", 'l', 0x1_0000_0007, 7),
        ('d', "cast", 'l', 7, 7),
    ];
    for (to, mnemonic, from, operand, expected) in conversions {
        assert_eq!(compute(to, mnemonic, from, &[operand]), expected, "{mnemonic}");
    }
}

#[test]
fn extensions() {
    let bits = 0x1234_5678_9abc_def0_u64;
    let results =
        [("sb", -0x10), ("ub", 0xf0), ("sh", -0x2110), ("uh", 0xdef0), ("sw", -0x6543_2110), ("uw", 0x9abc_def0)];
    for (suffix, expected) in results.map(|(suffix, expected): (_, i64)| (suffix, expected as u64)) {
        for from in ['w', 'l'] {
            assert_eq!(compute('l', &format!("ext{suffix}"), from, &[bits]), expected, "{suffix}");
            if !suffix.ends_with('w') {
                assert_eq!(compute('w', &format!("ext{suffix}"), from, &[bits]), expected & 0xffff_ffff, "{suffix}");
            }
        }
    }
}

#[test]
fn comparisons() {
    let pattern = |mnemonic: &str, ty, pairs: [[u64; 2]; 4]| {
        pairs.map(|pair| compute('l', &format!("c{mnemonic}{ty}"), ty, &pair).to_string()).concat()
    };
    let ints = "eq 0100 ne 1011 slt 1001 sle 1101 sgt 0010 sge 0110 ult 1000 ule 1100 ugt 0011 uge 0111";
    let floats = "eq 0100 ne 1011 lt 1000 le 1100 gt 0010 ge 0110 o 1110 uo 0001";
    // All ones are -1 as an integer, and a NaN as a float.
    let pairs = [[1, 2], [2, 2], [3, 2], [u64::MAX, 2]];
    for (table, types) in [(ints, ['w', 'l']), (floats, ['s', 'd'])] {
        for row in table.split(' ').collect::<Vec<_>>().chunks(2) {
            assert_eq!(types.map(|ty| pattern(row[0], ty, pairs)), [row[1]; 2], "{}", row[0]);
        }
    }
}

#[test]
fn memory_accesses() {
    let accesses: [(&str, &[&str]); 19] = [
        ("%r =w loadsb %p", &["i8 = load v0", "i32 = sext"]),
        ("%r =l loadub %p", &["i8 = load v0", "i64 = zext"]),
        ("%r =w loadsh %p", &["i16 = load v0", "i32 = sext"]),
        ("%r =w loaduh %p", &["i16 = load v0", "i32 = zext"]),
        ("%r =l loadsw %p", &["i32 = load v0", "i64 = sext"]),
        ("%r =l loaduw %p", &["i32 = load v0", "i64 = zext"]),
        ("%r =l loadw %p", &["i32 = load v0", "i64 = sext"]),
        ("%r =w loadl %p", &["i32 = load v0\n    return"]),
        ("%r =d load %p", &["f64 = load v0"]),
        ("%r =s loads %p", &["f32 = load v0"]),
        ("%r =d loadd %p", &["f64 = load v0"]),
        ("storeb %q, %p", &["v2:i8 = trunc v1", "store v0, v2"]),
        ("storeh 65537, %p", &["i16 = iconst 1"]),
        ("storew $g, %p", &["symbol_addr @g", "i32 = trunc"]),
        ("storel %q, extern thread $g", &["v2:i64 = thread_addr @g", "store v2, v1"]),
        ("stores $g, %p", &["i32 = trunc", "f32 = bitcast"]),
        ("stored 1, thread extern $g", &["f64 = fconst", "thread_addr @g"]),
        ("blit %p, %q, 24", &["copy v1, v0, 24"]),
        ("vastart %p\n%r =d vaarg %p", &["va_start v0", "f64 = va_arg v0"]),
    ];
    for (instruction, pieces) in accesses {
        assert_prints(&read(format!("function $f(l %p, l %q, ...) {{\n@s\n{instruction}\nret\n}}")), pieces);
    }
}

#[test]
fn a_sum_that_is_only_an_address_becomes_an_offset() {
    let body = "%q =l add %p, 8\n%k =l mul 2, -8\n%r =l add %q, %k\n%x =w loadw %r\nstorew %x, %q";
    let module = read(format!("function $f(l %p) {{\n@s\n{body}\nret\n}}"));
    assert_prints(&module, &["load v0-8", "store v0+8"]);
    assert!(!print_module(&module).contains("iadd"));
}

#[test]
fn a_sum_that_is_read_later_is_computed_where_it_stands() {
    let il = "function l $f(l %p, w %c) {\n@s\n%q =l add %p, 2147483647\n%r =l add %q, 1\njnz %c, @a, @b
              @a\n%t =l add %q, -7\n@c\njmp @d\n@b\nret %r\n@d\n%u =l phi @c %t\nret %u\n}";
    assert_eq!([0, 1].map(|choice| result_of(il, &[10, choice])), [10 + (1 << 31), 3 + (1 << 31) - 1]);
}

#[test]
fn only_a_true_constant_decides_a_branch() {
    let function = |body| format!("function w $f(w %n) {{\n@s\n%c =w ceqw 1, 2\n@a\njnz %c, @b, @c\n{body}\n}}");
    let decided = function("@b\nret 1\n@c\nret 2");
    assert!(!print_module(&read(&decided)).contains("brnz"));
    assert_eq!(result_of(&decided, &[0]), 2);
    assert_eq!(result_of(&function("@c\n%x =w add %n, 1\n%c =w copy 1\njmp @a\n@b\nret %x"), &[4]), 5);
}

#[test]
fn a_division_of_constants_that_traps_is_kept() {
    assert_prints(&read("function w $f() {\n@s\n%x =w div 1, 0\nret %x\n}"), &["sdiv"]);
}

#[test]
fn edges_lead_past_bare_blocks() {
    let module = read("function $f(w %c) {\n@s\njnz %c, @a, @d\n@a\n@b\njmp @c\n@c\nret\n@d\n@e\njmp @d\n}");
    assert_eq!(print_module(&module).matches("jump").count(), 1);
}

#[test]
fn only_constant_allocations_of_the_first_block_are_slots() {
    let module =
        read("function $f(l %n) {\n@s\n%a =l alloc1 0\n%b =l alloc16 24\n%c =l alloc8 %n\n@t\n%d =l alloc4 4\nhlt\n}");
    assert_prints(&module, &["slot0 = 0 [align(4)]", "slot1 = 24 [align(16)]", "alloca v0 [align(8)]", "trap"]);
    assert_eq!(module.functions.first().unwrap().slots.len(), 2);
    read("function $f() {\n@s\n%a =l alloc8 1073741824\nret\n}");
}

#[test]
fn a_bare_return_gives_zero_or_spare_memory() {
    assert_eq!(result_of("function w $f() {\n@s\nret\n}", &[]), 0);
    let module = read("type :t = { l 3 } function :t $f(w %c) {\n@s\njnz %c, @a, @b\n@a\nret\n@b\nret\n}");
    assert_prints(&module, &["slot0 = 24 [align(8)]"]);
    assert_eq!(module.functions.first().unwrap().slots.len(), 1);
}

#[test]
fn sub_word_values_are_narrow_across_calls() {
    let module = read("function uh $f(sb %a) {\n@s\n%r =ub call $g(sh %a)\nret %r\n}");
    assert_prints(
        &module,
        &["f(v0:i8 signed) -> i16 unsigned", "sext v0", "(i16 signed) -> i8 unsigned", "i32 = zext"],
    );
}

#[test]
fn a_call_is_direct_only_if_its_callee_accepts_it() {
    let is_direct = |call: &str| {
        let callees = "function w $g(w %a, ...) {\n@s\nret\n} function $h(env %e, w %a) {\n@s\nret\n}";
        !print_module(&read(format!("function $f() {{\n@s\n{call}\nret\n}} {callees}"))).contains("call_indirect")
    };
    for call in ["%r =w call $g(w 1, ...)", "%r =w call $g(w 1, ..., d 2,)", "call $h(w 1, env 2)", "call extern $f()"]
    {
        assert!(is_direct(call), "{call}");
    }
    for call in ["call $g(w 1, ...)", "%r =w call $g(w 1)", "call $h(w 1)", "call $f(env 1)", "call $x()", "call 0()"] {
        assert!(!is_direct(call), "{call}");
    }
    assert_prints(&read("function $f() {\n@s\ncall $g(w 1, ..., env 2)\nret\n}"), &["(i64 env, i32, ...)"]);
}

#[test]
fn locations_follow_dbgloc() {
    let function = |name| format!("function ${name}() {{\n@s\ndbgloc 7, 2\ncall $g()\ndbgloc 8\nret\n}}\n");
    let il = format!("{}dbgfile \"a.c\" dbgfile \"b.c\" dbgfile \"a.c\" {}", function("bare"), function("f"));
    let module = read(il);
    assert_prints(&module, &["[at(file0, 7, 2)]", "return [at(file0, 8"]);
    assert_eq!((module.declarations.files.len(), module.functions.first().unwrap().locations.len()), (2, 0));
}

#[test]
fn a_source_file_may_have_a_name_that_is_not_utf8() {
    assert_eq!(*read(b"dbgfile \"caf\xe9.c\"").declarations.files, ["caf\u{fffd}.c"]);
}

#[test]
fn a_temporary_assigned_words_and_longs_is_a_word() {
    let il = "function l $f(l %x) {\n@s\n%y =l copy %x\n%r =l extuw %y\n%y =w copy 0\nret %r\n}";
    assert_eq!(result_of(il, &[0x5_0000_0003]), 3);
}

#[test]
fn a_definition_may_follow_its_use_in_the_text() {
    let il = "function w $f(w %a) {\n@s\njmp @define\n@use\nret %x\n@define\n%x =w add %a, 1\njmp @use\n}";
    assert_eq!(result_of(il, &[4]), 5);
}

#[test]
fn unreachable_blocks_are_harmless() {
    let il = "function w $f() {\n@s\njmp @end\n@dead\n%x =w add %x, 1\n%y =w copy 1\n@end\n%p =w phi @s 3, @dead %x
              %r =w add %p, %y\nret %r\n@orphan\n%q =w phi\nret %q\n}";
    assert_eq!(result_of(il, &[]), 3);
}

#[test]
fn huge_phis_and_names_are_read() {
    let (count, prefix) = (20_000, "long.name$".repeat(13));
    let (mut il, mut phi) = (String::from("function w $f(w %n) {\n"), String::new());
    for index in 0..count {
        let next = if index + 1 < count { format!("{prefix}{}", index + 1) } else { "join".into() };
        writeln!(il, "@{prefix}{index}\n%c{index} =w ceqw %n, {index}\njnz %c{index}, @join, @{next}").unwrap();
        write!(phi, "@{prefix}{index} {}, ", index * 3).unwrap();
    }
    write!(il, "@join\n%r =w phi {phi}\nret %r\n}}").unwrap();
    assert_eq!(result_of(&il, &[12_345]), 12_345 * 3);
}

#[test]
fn names_of_every_length_are_distinct() {
    let names: Vec<String> = (1..130).map(|length| "x".repeat(length)).collect();
    let assignments: String = names.iter().map(|name| format!("%{name}=l copy {}\n", name.len())).collect();
    for name in &names {
        assert_eq!(result_of(&format!("function l $f(){{@s\n{assignments}ret%{name}\n}}"), &[]), name.len() as u64);
    }
}
