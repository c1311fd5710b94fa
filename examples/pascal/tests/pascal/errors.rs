//! Wrong programs get an error that names the cause and points at it.

use crate::program;
use tinsmith_pascal::translate;

/// Each program has `§` where its error starts.
const CASES: [(&str, &str); 28] = [
    ("var i: integer; begin i := §true end.", "expected `integer`, but found `boolean`"),
    ("var i: integer; begin i := 1 §i := 2 end.", "expected `;` or `end`, but found `i`"),
    ("var i, §I: integer; begin end.", "`I` is declared twice"),
    ("type R = record x, §X: real end; begin end.", "`X` is declared twice"),
    ("type R = record rain: real end; var v: R; begin v.§rian := 1 end.", "`R` has no field `rian`"),
    ("var i: integer; begin i§[1] := 1 end.", "`[` cannot follow a value of type `integer`"),
    ("type S = set of §char; begin end.", "expected an ordinal type within 0..63, but found `char`"),
    ("type A = array[§real] of char; begin end.", "expected an ordinal type, but found `real`"),
    ("type A = §array[integer] of real; begin end.", "the aggregate is over the limit"),
    ("type T = §5..1; begin end.", "a subrange goes from"),
    ("type L = ^§Nowhere; begin end.", "`Nowhere` is not declared"),
    ("type A = (X); B = (Y); begin if X §= Y then end.", "`=` does not apply to `A` and `B`"),
    ("begin if 1 < 2 §and 3 < 4 then end.", "`and` does not apply to `integer` and `integer`"),
    ("begin write(1.5 §div 2) end.", "`div` does not apply to `real` and `integer`"),
    ("begin write(§2147483648) end.", "the largest integer is 2147483647"),
    ("begin case 1 of 1, §1: end end.", "this case is listed twice"),
    ("var r: real; begin for §r := 1 to 2 do end.", "expected an ordinal, but found `real`"),
    ("procedure P(a: char); begin end; begin §P('a', 'b') end.", "`P` takes 1 argument"),
    ("procedure P(var a: integer); begin end; var y: 1..2; begin P(§y) end.", "a variable of type `integer`"),
    ("procedure P; begin end; begin write(§P) end.", "`P` is a procedure, and has no value"),
    ("function F: char; begin end; begin §F := 'a' end.", "`F` is a function, so its result must be used"),
    ("begin write(§'open) end.", "this string does not end on its line"),
    ("begin §{ end.", "this comment never ends"),
    ("begin §é end.", "the character U+00E9 means nothing here"),
    ("begin§\u{a0}end.", "the character U+00A0 means nothing here"),
    ("begin §(*) end.", "this comment never ends"),
    ("begin end. §more", "expected nothing after `end.`"),
    ("begin§", "but the file ends"),
];

#[test]
fn errors_point_at_their_cause() {
    for (text, wanted) in CASES {
        let error = translate("a.pas", &format!("program A;\n{}", text.replace('§', ""))).unwrap_err();
        assert!(error.message.contains(wanted), "{text}\n{error}");
        assert_eq!((error.line, error.column), (2, text.find('§').unwrap() + 1), "{text}\n{error}");
    }
}

#[test]
fn deep_nesting_is_refused_and_long_lists_are_not() {
    let starts = [
        ("begin write(", "("),
        ("begin write(", "not "),
        ("begin write(", "[ord("),
        ("", "begin "),
        ("begin ", "if true then else "),
        ("", "procedure P;"),
        ("type T = ", "record a: "),
        ("type T = array[", "1..1, "),
    ];
    for (start, repeated) in starts {
        let error = translate("a.pas", &format!("program A; {start}{}", repeated.repeat(10_000))).unwrap_err();
        assert!(error.message.contains("nested more than"), "{error}");
    }
    assert!(translate("a.pas", &format!("program A; begin write(0{}) end.", " + 1".repeat(10_000))).is_ok());
}

/// Whatever is wrong is reported in the program's terms, and never by Tinsmith's builder.
#[test]
fn mangled_programs_are_refused_or_valid() {
    let mut random = fastrand::Rng::with_seed(1);
    let source = std::fs::read_to_string(program("tour.pas")).unwrap();
    let words: Vec<&str> = source.split_inclusive(|character: char| !character.is_alphanumeric()).collect();
    for _ in 0..1000 {
        let (mut mangled, position) = (words.clone(), random.usize(..words.len()));
        let alike = words.iter().filter(|word| word.chars().last() == words[position].chars().last());
        mangled[position] = random.choice(alike.collect::<Vec<_>>()).unwrap();
        match translate("tour.pas", &mangled.concat()) {
            Ok(module) => tinsmith::verify::module(&module).unwrap(),
            Err(error) => {
                assert!(!["i32", "i64", "f64", "`ptr`"].iter().any(|ty| error.message.contains(ty)), "{error}")
            }
        }
    }
}
