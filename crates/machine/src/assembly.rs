//! How names are written in assembly text.

use tinsmith_ir::{Declarations, IdVec, Symbol, SymbolData};

/// The spelling of each symbol of a module, and a prefix for labels that no symbol starts with.
pub struct Names {
    spellings: IdVec<Symbol, Box<str>>,
    aliases: Vec<(Symbol, String)>,
    label_prefix: String,
}

impl Names {
    /// Spells every symbol.
    pub fn new(declarations: &Declarations) -> Self {
        let underscores = |name: &str| Some(name.strip_prefix(".L")?.bytes().take_while(|&byte| byte == b'_').count());
        let most = declarations.symbols.iter().filter_map(|symbol| underscores(symbol.name())).max().unwrap_or(0);
        let label_prefix = format!(".L{}", "_".repeat(most + 1));
        let mut aliases = Vec::new();
        let spell_or_rename = |(id, symbol): (Symbol, &SymbolData)| {
            let name = symbol.name();
            if is_spellable(name) && !name.contains(['"', '\\', ',', ';']) {
                return spell(name);
            }
            if is_spellable(name) {
                aliases.push((id, spell(name)));
            }
            format!("{label_prefix}{id}")
        };
        let spellings = declarations.symbols.entries().map(spell_or_rename).map(String::into_boxed_str).collect();
        Self { spellings, aliases, label_prefix }
    }

    /// How an operand names a symbol: in quotes if it needs them, and by a label if quotes are not enough.
    #[inline]
    pub fn symbol(&self, symbol: Symbol) -> &str {
        &self.spellings[symbol]
    }

    /// The symbols whose label is an alias, in order, with their quoted names. The assembler reads escapes and
    /// separators between quotes in a directive, and not in an instruction.
    pub fn aliases(&self) -> &[(Symbol, String)] {
        &self.aliases
    }

    /// How a definition names its symbol.
    #[inline]
    pub fn definition(&self, symbol: Symbol) -> &str {
        let alias = self.aliases.binary_search_by_key(&symbol, |&(aliased, _)| aliased);
        alias.map_or(self.symbol(symbol), |index| &self.aliases[index].1)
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
