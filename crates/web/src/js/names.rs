//! Makes identifiers and string literals of the program's names and strings, so that none of them can become code.

use crate::layout::{Address, Layout};
use rustc_hash::FxHashSet;
use std::fmt::Write;
use tinsmith_ir::{IdVec, Module, Symbol};

/// The keywords, and the globals that generated code uses.
const RESERVED: &str = "arguments await break case catch class const continue debugger default delete do else enum eval \
    export extends false finally for function if implements import in instanceof interface let new null package private \
    protected public return static super switch this throw true try typeof undefined var void while with yield \
    Array ArrayBuffer BigInt DataView Error Infinity Math NaN Number Object RangeError TextEncoder TypeError Uint8Array";

/// The identifier of each symbol that the module defines or refers to.
pub struct Names(IdVec<Symbol, String>);

impl Names {
    /// A name that is a free identifier stays as it is. In any other, underscores take the place of what is not allowed,
    /// and a number is added if that is not enough.
    pub fn new(module: &Module, layout: &Layout) -> Self {
        let symbols = &module.declarations.symbols;
        let mut is_used: IdVec<Symbol, bool> = symbols
            .entries()
            .map(|(symbol, data)| data.is_defined() || layout.addresses[symbol] != Address::Unused)
            .collect();
        layout.imported_functions.iter().for_each(|import| is_used[import.0] = true);
        let (reserved, mut invented) = (RESERVED.split(' ').collect::<FxHashSet<_>>(), FxHashSet::default());
        let is_local = |name: &str| name.strip_prefix('v').is_some_and(|rest| rest.parse::<u64>().is_ok());
        let name = |symbol: Symbol| {
            let own = symbols[symbol].name();
            let mut name = own.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
            if !name.starts_with(|first: char| !first.is_ascii_digit()) {
                name.insert(0, '_');
            }
            let is_taken = |name: &str| {
                name != own && (module.declarations.find_symbol(name).is_some() || invented.contains(name))
            };
            while reserved.contains(name.as_str()) || is_local(&name) || is_taken(&name) {
                _ = write!(name, "_{}", symbol.0);
            }
            invented.extend((name != own).then(|| name.clone()));
            name
        };
        let mut name = name;
        Self(symbols.ids().map(|symbol| if is_used[symbol] { name(symbol) } else { String::new() }).collect())
    }
}

impl std::ops::Index<Symbol> for Names {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.0[symbol]
    }
}

/// Writes a string literal. It holds only visible characters, and nothing that would end a `<script>` element.
pub fn quote(output: &mut String, characters: impl Iterator<Item = char>, keeps_unicode: bool) {
    output.push('"');
    let mut previous = ' ';
    for character in characters {
        match character {
            '"' | '\\' => output.extend(['\\', character]),
            '\n' => output.push_str("\\n"),
            '\t' => output.push_str("\\t"),
            '/' | '!' if previous == '<' => _ = write!(output, "\\x{:02x}", character as u8),
            ' '..='~' => output.push(character),
            _ if keeps_unicode && character.escape_debug().len() == 1 => output.push(character),
            ..='\u{ff}' => {
                let digit = |digit: u32| char::from_digit(digit % 16, 16).unwrap_or('0');
                output.extend(['\\', 'x', digit(u32::from(character) / 16), digit(character.into())]);
            }
            _ => output.extend(character.escape_unicode()),
        }
        previous = character;
    }
    output.push('"');
}

/// A name as a string literal.
pub fn quoted(name: &str) -> String {
    let mut literal = String::new();
    quote(&mut literal, name.chars(), true);
    literal
}
