//! What names stand for, and where variables live.
//!
//! A variable that a nested routine uses moves into its owner's frame record. The record starts with the static link,
//! which is the address of the record of the routine around. A nested routine receives its link as `env`.

use crate::Result;
use crate::tokens::Token;
use crate::types::Ty;
use std::collections::HashMap;
use tinsmith::{Slot, Symbol, debug};

const LINK_SIZE: u32 = 8;

#[derive(Clone, Copy)]
pub enum Meaning {
    Constant(Ty, i64),
    Type(Ty),
    /// A position in [`Scopes::variables`].
    Variable(usize),
    /// A position in [`Scopes::routines`].
    Routine(usize),
    /// A standard routine, by its name in lower case.
    Standard(&'static str),
}

#[derive(Clone, Copy)]
pub enum Home {
    Global(Symbol),
    /// A slot of its own, once its routine's body has started.
    Slot(Slot),
    /// This many bytes into its routine's frame record.
    Record(u32),
}

#[derive(Clone, Copy)]
pub struct Variable<'s> {
    pub name: Token<'s>,
    pub ty: Ty,
    /// How many routines it is in.
    pub level: usize,
    pub home: Home,
    /// The bytes of its home.
    pub size: u32,
    /// Whether its home holds only its address, as that of a `var` parameter or of an aggregate parameter does.
    pub is_indirect: bool,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub variable: usize,
    pub is_var: bool,
}

#[derive(Clone)]
pub struct Routine {
    pub symbol: Symbol,
    /// How many routines it is in. Only one that is in another has a static link.
    pub level: usize,
    pub params: Vec<Parameter>,
    /// The variable that holds a function's result.
    pub result: Option<usize>,
}

/// The program, or a routine that is being read.
pub struct Scope<'s> {
    /// What the symbols of its routines and globals start with, so that none is the C library's.
    pub path: String,
    pub routine: Option<usize>,
    pub described: Option<debug::Scope>,
    pub locals: Vec<usize>,
    pub record_size: u32,
    names: HashMap<String, (&'s str, Meaning)>,
}

pub struct Scopes<'s> {
    pub variables: Vec<Variable<'s>>,
    pub routines: Vec<Routine>,
    /// From the program inward.
    pub open: Vec<Scope<'s>>,
}

const STANDARD: [(&str, Meaning); 7] = [
    ("integer", Meaning::Type(Ty::INTEGER)),
    ("real", Meaning::Type(Ty::REAL)),
    ("char", Meaning::Type(Ty::CHAR)),
    ("boolean", Meaning::Type(Ty::BOOLEAN)),
    ("false", Meaning::Constant(Ty::BOOLEAN, 0)),
    ("true", Meaning::Constant(Ty::BOOLEAN, 1)),
    ("maxint", Meaning::Constant(Ty::INTEGER, i32::MAX as i64)),
];
const STANDARD_ROUTINES: [&str; 10] =
    ["write", "writeln", "new", "dispose", "ord", "chr", "succ", "pred", "sqrt", "trunc"];

impl<'s> Scopes<'s> {
    pub fn new() -> Self {
        Self { variables: Vec::new(), routines: Vec::new(), open: Vec::new() }
    }

    pub fn enter(&mut self, path: String, routine: Option<usize>) {
        let (locals, names) = Default::default();
        self.open.push(Scope { path, routine, described: None, locals, record_size: LINK_SIZE, names });
    }

    /// How many routines the current place is in.
    pub fn level(&self) -> usize {
        self.open.len() - 1
    }

    pub fn current(&mut self) -> &mut Scope<'s> {
        self.open.last_mut().expect("the program is open")
    }

    pub fn declare(&mut self, name: Token<'s>, meaning: Meaning) -> Result {
        match self.current().names.insert(name.text.to_ascii_lowercase(), (name.text, meaning)) {
            Some(_) => Err(name.error(format!("`{}` is declared twice", name.text))),
            None => Ok(()),
        }
    }

    pub fn find(&self, name: Token<'_>) -> Result<Meaning> {
        let key = name.text.to_ascii_lowercase();
        let mut standard = STANDARD.into_iter().chain(STANDARD_ROUTINES.map(|each| (each, Meaning::Standard(each))));
        let known = self.open.iter().flat_map(|scope| scope.names.values().copied()).chain(standard.clone());
        let declared = self.open.iter().rev().find_map(|scope| scope.names.get(&key).copied());
        let unknown = || name.error(format!("`{}` is not declared", name.text));
        let found = declared.or_else(|| standard.find(|each| each.0 == key));
        Ok(found.ok_or_else(|| unknown().suggesting(name.text, known.map(|each| each.0)))?.1)
    }

    /// A variable for the current routine to use. One of a routine further out gets a place in that routine's record,
    /// which is in time because its body comes later.
    pub fn reach(&mut self, id: usize) -> Variable<'s> {
        let (level, variable) = (self.level(), &mut self.variables[id]);
        if variable.level < level && matches!(variable.home, Home::Slot(_)) {
            let size = &mut self.open[variable.level].record_size;
            variable.home = Home::Record(*size);
            *size = size.saturating_add(variable.size.next_multiple_of(8));
        }
        *variable
    }
}
