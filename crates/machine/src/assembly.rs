//! How names are written in assembly text.

use tinsmith_ir::{Declarations, IdVec, Linkage, Symbol, SymbolData};

/// The spelling of each symbol of a module, and a prefix for labels that no symbol starts with.
pub struct Names {
    spellings: IdVec<Symbol, Box<str>>,
    label_prefix: String,
}

impl Names {
    /// Spells every symbol.
    pub fn new(declarations: &Declarations) -> Self {
        let underscores = |name: &str| Some(name.strip_prefix(".L")?.bytes().take_while(|&byte| byte == b'_').count());
        let most = declarations.symbols.iter().filter_map(|symbol| underscores(symbol.name())).max().unwrap_or(0);
        let label_prefix = format!(".L{}", "_".repeat(most + 1));
        let spell_or_rename = |(id, symbol): (Symbol, &SymbolData)| {
            let is_private = symbol.is_defined() && symbol.linkage == Linkage::Local;
            if is_private && !is_spellable(symbol.name()) {
                format!("{label_prefix}{id}")
            } else {
                spell(symbol.name())
            }
        };
        let spellings = declarations.symbols.entries().map(spell_or_rename).map(String::into_boxed_str).collect();
        Self { spellings, label_prefix }
    }

    /// A symbol's name, quoted if it needs to be. A local one that is not [spellable](is_spellable) is a label.
    #[inline]
    pub fn symbol(&self, symbol: Symbol) -> &str {
        &self.spellings[symbol]
    }

    /// What the compiler's own labels start with.
    #[inline]
    pub fn label_prefix(&self) -> &str {
        &self.label_prefix
    }
}

/// Whether GNU as takes a name for a symbol, in quotes at least.
///
/// It has no escape for a control character, reads `%` as the start of a register and `@` as that of a relocation's
/// name, and keeps sections in the same table as symbols.
pub fn is_spellable(name: &str) -> bool {
    const SECTIONS: [&str; 10] =
        [".", ".text", ".data", ".rodata", ".data.rel.ro", ".bss", ".tdata", ".tbss", ".eh_frame", ".note.GNU-stack"];
    match name.as_bytes() {
        [] | [b'%', ..] => false,
        [b'.', ..] if SECTIONS.contains(&name) || name.starts_with(".debug_") => false,
        bytes => !bytes.iter().any(|&byte| byte.is_ascii_control() || byte == b'@'),
    }
}

fn spell(name: &str) -> String {
    let plain = |character: char| character.is_ascii_alphanumeric() || "_.".contains(character);
    if name.chars().all(plain) && name != "." && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return name.into();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}
