//! Reading in parts gives the module that one reading gives, or none.

use tinsmith_ir::{Module, text};
use tinsmith_qbe::Parts;

fn read_in_parts(il: &str, count: usize) -> Option<Module> {
    let parts = Parts::new(il.as_bytes(), count)?;
    Parts::join((0..parts.count()).map(|index| parts.read(index)))
}

/// All of a module, with the order of its ids.
fn describe(module: &Module) -> String {
    let names = &module.declarations;
    format!("{}{:?}{:?}{:?}", text::print_module(module), names.symbols, names.signatures, names.files)
}

/// Definitions that refer to each other across any cut. `odd` ones break the usual layout or make a mistake.
fn definitions(random: &mut fastrand::Rng, odd: bool) -> String {
    let mut il = String::from(["", "\u{feff}"][random.usize(..2)]) + "type :t = { w }\n";
    for index in 0..12 {
        let (other, size) = (random.usize(..14), random.usize(1..5));
        il += &match random.usize(..if odd { 12 } else { 5 }) {
            0 => format!("type :t = {{ l {size}\n}}\n"),
            1 => format!("dbgfile \"{other}.c\"\n"),
            2 => format!("data $d{index} = {{ l $f{other}, l $d{other}\n}}\n"),
            3 => format!("export thread data $t{index} = {{ w {size} }}\n"),
            5 => format!("  type :t = {{ d {size} }}\n"),
            6 => " dbgfile \"indented.c\"\n".into(),
            7 => format!("common data $c = {{ z {size} }}\n"),
            8 => format!("data $d{other} = {{ l $t{other} }}\n"),
            9 => format!("type :u = {{ {{ w\n}}\n{{ l {size} }} }}\n"),
            10 => format!("function $e{index}(env %e) {{\n@s\nstorel %e, $x\ncall $e{other}()\nret\n}} export\n"),
            _ => String::new(),
        };
        il += &format!(
            "function :t $f{index}(:t %p) {{\n@s\ndbgloc {size}\n%v =w loadw thread $t{other}\nstorew %v, $d{other}\n\
             %r =:t call $f{other}(:t %p)\ncall $g{size}(w %v, ..., l %r)\nret %r\n}}\n"
        );
    }
    if random.bool() { il.replace('\n', "\r\n") } else { il }
}

#[test]
fn parts_give_the_same_module_or_none() {
    for seed in 0..400 {
        let (mut random, odd) = (fastrand::Rng::with_seed(seed), seed % 2 == 1);
        let il = definitions(&mut random, odd);
        let whole = tinsmith_qbe::read(il.as_bytes());
        match read_in_parts(&il, random.usize(2..20)) {
            Some(module) => assert_eq!(Ok(describe(&module)), whole.map(|whole| describe(&whole)), "{il}"),
            None => assert!(odd, "{:?}\n{il}", whole.err()),
        }
    }
}
