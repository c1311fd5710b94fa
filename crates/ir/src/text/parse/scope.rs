//! The names that a text declares, and the phrases that use them: signatures and symbols.

use super::debug::DebugNames;
use super::lexer::{Kind, Lexer, Parsed, Token};
use super::phrases::unknown;
use crate::{AbiType, AggregateId, Declarations, FileId, Lines, Passing, Signature, SourceError, Symbol};
use rustc_hash::FxHashMap;

/// The names of one kind of thing, each declared once.
pub struct Scope<'a, T> {
    what: &'static str,
    items: FxHashMap<&'a [u8], T>,
}

impl<'a, T: Copy> Scope<'a, T> {
    pub fn new(what: &'static str) -> Self {
        Self { what, items: FxHashMap::default() }
    }

    pub fn declare(&mut self, name: Token<'a>, item: T) -> Parsed {
        match self.items.insert(name.text, item) {
            Some(_) => Err(name.error(format!("the {} `{}` is defined twice", self.what, name.as_str()))),
            None => Ok(()),
        }
    }

    pub fn find(&self, name: Token) -> Parsed<T> {
        let known = self.items.keys().filter_map(|name| str::from_utf8(name).ok());
        self.items.get(name.text).copied().ok_or_else(|| unknown(name, self.what, known))
    }

    /// Takes a name and finds it.
    pub fn read(&self, lexer: &mut Lexer) -> Parsed<T> {
        self.find(lexer.take(Kind::Word, "a name")?)
    }
}

/// The names of a module, other than its symbols.
pub struct Globals<'a> {
    pub aggregates: Scope<'a, AggregateId>,
    pub files: Scope<'a, FileId>,
    pub debug: DebugNames<'a>,
    /// The text's own lines, if instructions are to be located on them.
    pub lines: Option<Lines>,
}

impl<'a> Globals<'a> {
    pub fn new() -> Self {
        Self {
            aggregates: Scope::new("aggregate type"),
            files: Scope::new("source"),
            debug: DebugNames::new(),
            lines: None,
        }
    }

    pub fn abi_type(&self, lexer: &mut Lexer) -> Parsed<AbiType> {
        let ty = lexer.ty()?;
        let passing = match () {
            () if lexer.eat("signed") => Passing::Signed,
            () if lexer.eat("unsigned") => Passing::Unsigned,
            () if lexer.eat("env") => Passing::Env,
            () if lexer.eat("by_value") => {
                lexer.expect("%")?;
                Passing::Aggregate(self.aggregates.read(lexer)?)
            }
            () => Passing::Plain,
        };
        Ok(AbiType { ty, passing })
    }

    pub fn signature(&self, lexer: &mut Lexer<'a>) -> Parsed<Signature> {
        self.signature_with(lexer, |lexer| self.abi_type(lexer))
    }

    /// A signature whose parameters `param` reads.
    pub fn signature_with(
        &self,
        lexer: &mut Lexer<'a>,
        mut param: impl FnMut(&mut Lexer<'a>) -> Parsed<AbiType>,
    ) -> Parsed<Signature> {
        let mut signature = Signature::default();
        lexer.list("(", ")", |lexer| {
            if signature.fixed_params.is_none() && lexer.eat("...") {
                signature.fixed_params = Some(signature.params.len() as u32);
            } else {
                signature.params.push(param(lexer)?);
            }
            Ok(())
        })?;
        while lexer.eat(if signature.results.is_empty() { "->" } else { "," }) {
            signature.results.push(self.abi_type(lexer)?);
        }
        Ok(signature)
    }
}

/// `@name`, once the whole module's symbols are known.
pub fn read_symbol(lexer: &mut Lexer, declarations: &Declarations) -> Parsed<Symbol> {
    lexer.expect("@")?;
    let (token, name) = (lexer.token, lexer.symbol_name()?);
    declarations.find_symbol(&name).ok_or_else(|| {
        let error = SourceError::new(token.span(), format!("`{name}` is neither defined nor declared"));
        error.suggesting(&name, declarations.symbols.iter().map(|symbol| symbol.name()))
    })
}
