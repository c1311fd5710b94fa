//! How names are written in assembly text.

use tinsmith_ir::{Declarations, IdVec, Symbol};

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
        let spellings = declarations.symbols.iter().map(|symbol| spell(symbol.name()).into()).collect();
        Self { spellings, label_prefix: format!(".L{}", "_".repeat(most + 1)) }
    }

    /// A symbol's name, quoted if it needs to be.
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

fn spell(name: &str) -> String {
    let plain = |character: char| character.is_ascii_alphanumeric() || "_.".contains(character);
    if name.chars().all(plain) && name != "." && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return name.into();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}
