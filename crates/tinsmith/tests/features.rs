//! Whatever the Cargo features are, each target and output works or names the feature that it needs.

use tinsmith::{Emit, Error, Options, Target, text};

#[test]
fn what_is_left_out_names_its_feature() {
    let module = text::parse(b"export function square(x:i64) -> i64 {\n y = imul x, x\n return y\n}").unwrap();
    for (target, feature, is_on) in [
        (Target::X64, "x64", cfg!(feature = "x64")),
        (Target::Arm64, "arm64", cfg!(feature = "arm64")),
        (Target::Rv64, "rv64", cfg!(feature = "rv64")),
        (Target::Wasm32, "web", cfg!(feature = "web")),
        (Target::Js, "web", cfg!(feature = "web")),
    ] {
        for emit in [Emit::Assembly, Emit::Ir, Emit::Dot, Emit::Html] {
            let missing = match emit {
                _ if !is_on && target != Target::default() => Some(feature),
                Emit::Dot | Emit::Html if !cfg!(feature = "view") => Some("view"),
                _ => None,
            };
            match (tinsmith::compile(module.clone(), &Options { target, emit, ..Options::default() }), missing) {
                (Ok(output), None) => assert!(output.bytes.windows(6).any(|name| name == b"square")),
                (Err(Error::Unsupported(why)), Some(feature)) => assert!(why.contains(&format!("feature `{feature}`"))),
                outcome => panic!("{target} {emit:?}: {outcome:?}"),
            }
        }
    }
}
