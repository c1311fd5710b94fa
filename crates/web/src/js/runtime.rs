//! Picks the parts of `runtime.js` that a module needs.

use rustc_hash::FxHashSet;

const RUNTIME: &str = include_str!("runtime.js");

/// The names in code that start with a dollar sign. No name of the program's has one.
fn names_in(code: &str) -> impl Iterator<Item = &str> {
    let rests = memchr::memchr_iter(b'$', code.as_bytes()).map(|sign| &code[sign + 1..]);
    rests.map(|rest| &rest[..rest.bytes().take_while(u8::is_ascii_alphanumeric).count()])
}

/// The parts that some code names, with those that they name. The code holds none of the program's strings.
pub fn parts_for<'a>(code: impl Iterator<Item = &'a str>) -> String {
    let mut named: FxHashSet<&str> = code.flat_map(names_in).collect();
    // A part names only earlier ones.
    let mut parts: Vec<&str> = RUNTIME.split("\n\n").skip(1).collect();
    parts.reverse();
    parts.retain(|part| {
        let is_needed = names_in(part).next().is_some_and(|name| named.contains(name));
        named.extend(names_in(part).filter(|_| is_needed));
        is_needed
    });
    parts.iter().rev().flat_map(|part| [part.trim_end(), "\n\n"]).collect()
}
