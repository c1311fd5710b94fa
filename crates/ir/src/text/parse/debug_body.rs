//! Reads the `debug` lines of a function, and the attributes that place an instruction in the source.

use super::body::BodyParser;
use super::lexer::{Kind, Parsed, Token};
use super::scope::Scope as Names;
use crate::debug::homes::Homes;
use crate::debug::{Binding, Body, Call, CallData, Context, Held, Home, Local, LocalData, VariableId, verify};
use crate::{Id, Location, SourceError, SourceLocation, Value};
use rustc_hash::FxHashMap;

/// The attributes that any instruction can have.
pub const SITE_ATTRIBUTES: [&str; 6] = ["at", "in", "inlined", "holds", "prologue", "stale"];

/// What those attributes have said of one instruction.
#[derive(Default)]
pub struct Site {
    at: Option<SourceLocation>,
    context: Context,
}

/// What the function's text has said of the source program.
pub struct Description<'a> {
    pub homes: Homes,
    calls: Names<'a, Call>,
    locals: FxHashMap<(VariableId, Call), Local>,
    /// Names whose values are known only at the end: those that hold a local, its address, or a binding's value.
    holders: Vec<(Local, Token<'a>)>,
    addresses: Vec<(Local, Token<'a>)>,
    bound: Vec<(usize, Token<'a>)>,
}

impl Description<'_> {
    pub fn new() -> Self {
        let (homes, locals, holders, addresses, bound) = Default::default();
        Self { homes, calls: Names::new("inlined call"), locals, holders, addresses, bound }
    }
}

impl<'a> BodyParser<'a, '_> {
    fn body(&mut self) -> &mut Body {
        self.function.debug.as_mut().expect("`debug function` has been read")
    }

    fn require_description(&self, word: Token) -> Parsed {
        let error = || word.error("the function is not described").with_hint("start it with `debug function NAME`");
        self.function.debug.as_ref().map(drop).ok_or_else(error)
    }

    /// What follows `debug`.
    pub fn debug_line(&mut self) -> Parsed {
        let word = self.lexer.token;
        let kind = self.lexer.choice("kind of debug line", &["function", "record", "call", "variable"], |it| it)?;
        if kind == "function" {
            let scope = self.globals.debug.scopes.read(&mut self.lexer)?;
            self.declarations.debug.check_function(scope).map_err(|message| word.error(message))?;
            let earlier = self.function.debug.replace(Body::new(scope));
            return earlier.map_or(Ok(()), |_| Err(word.error("the function is described twice")));
        }
        self.require_description(word)?;
        match kind {
            "record" => self.slot_address().map(|address| self.body().record = address.slot()),
            "call" => self.inlined_call(),
            _ => self.home(),
        }
    }

    fn inlined_call(&mut self) -> Parsed {
        let name = self.lexer.take(Kind::Word, "a name")?;
        self.lexer.expect("=")?;
        let callee = self.globals.debug.scopes.read(&mut self.lexer)?;
        let Site { at, context } = self.site(&SITE_ATTRIBUTES[..3])?;
        let at = at.ok_or_else(|| name.error("an inlined call needs `at`, to say where it is"))?;
        let call = CallData { callee, at, scope: self.body().scope_of(context), parent: context.call };
        let body = self.function.debug.as_mut().expect("`debug function` has been read");
        verify::check_call(&self.declarations.debug, body, &call).map_err(|message| name.error(message))?;
        self.description.calls.declare(name, body.calls.push(call))
    }

    /// `x`, or `x/call` for a variable of an inlined call.
    fn local(&mut self) -> Parsed<Local> {
        let (name, variable) = (self.lexer.token, self.globals.debug.variables.read(&mut self.lexer)?);
        let call = if self.lexer.eat("/") { self.description.calls.read(&mut self.lexer)? } else { Call::NONE };
        if let Some(&local) = self.description.locals.get(&(variable, call)) {
            return Ok(local);
        }
        let local = self.body().locals.push(LocalData { variable, call, home: Home::None, is_indirect: false });
        self.description.locals.insert((variable, call), local);
        self.check_local(local, name).map(|()| local)
    }

    fn check_local(&self, local: Local, name: Token) -> Parsed {
        let body = self.function.debug.as_ref().expect("`debug function` has been read");
        verify::check_local(&self.declarations.debug, self.function, body, &body.locals[local])
            .map_err(|message| name.error(message))
    }

    /// `x = &slot+8`, `x = name`, `x = *&slot+8`, `x = *name`, or `x` alone.
    fn home(&mut self) -> Parsed {
        let (name, known) = (self.lexer.token, self.body().locals.len());
        let local = self.local()?;
        if local.index() < known {
            return Err(name.error(format!("`{}` has been placed already", name.as_str())));
        } else if !self.lexer.eat("=") {
            return Ok(());
        }
        let is_indirect = self.lexer.eat("*");
        self.body().locals[local].is_indirect = is_indirect;
        match self.lexer.token.kind {
            Kind::Word if is_indirect => self.description.addresses.push((local, self.lexer.advance())),
            Kind::Word => {
                let holder = self.lexer.advance();
                self.pin(holder)?;
                self.description.holders.push((local, holder));
            }
            _ if self.lexer.is_at("?") => _ = self.lexer.advance(),
            _ if self.lexer.is_at("&") => {
                let address = self.slot_address()?;
                self.body().locals[local].home = Home::Slot(address.slot(), address.offset() as u32);
            }
            _ => self.body().locals[local].home = Home::Value(self.constant_operand()?),
        }
        self.check_local(local, name)
    }

    fn constant_operand(&mut self) -> Parsed<Value> {
        self.operand().and_then(|operand| self.value_of(operand, None))
    }

    /// Attributes that are all among [`SITE_ATTRIBUTES`].
    pub fn site(&mut self, known: &[&'static str]) -> Parsed<Site> {
        self.site_among([known, &[]], |_, _| Ok(false))
    }

    /// An instruction's attributes. `other` tells whether it knows one, and then takes what follows it.
    pub fn site_among(
        &mut self,
        known: [&[&str]; 2],
        mut other: impl FnMut(&mut Self, &str) -> Parsed<bool>,
    ) -> Parsed<Site> {
        let (mut site, mut is_first) = (Site::default(), true);
        let has_attributes = self.lexer.eat("[");
        while has_attributes && self.lexer.has_item("]", &mut is_first)? {
            let word = self.lexer.attribute_name(known)?;
            if word.text == b"at" {
                site.at = Some(self.globals.source_location(&mut self.lexer)?);
            } else if !other(self, word.as_str())? {
                self.require_description(word)?;
                self.context_attribute(word.as_str(), &mut site.context)?;
            }
        }
        Ok(site)
    }

    fn context_attribute(&mut self, attribute: &str, context: &mut Context) -> Parsed {
        match attribute {
            "in" => context.scope = self.lexer.parenthesized(|lexer| self.globals.debug.scopes.read(lexer))?,
            "inlined" => context.call = self.lexer.parenthesized(|lexer| self.description.calls.read(lexer))?,
            "prologue" => context.is_prologue = true,
            "stale" => context.is_stale = true,
            _ => {
                let (mut bindings, mut is_first) = (Vec::new(), true);
                self.lexer.expect("(")?;
                while self.lexer.has_item(")", &mut is_first)? {
                    bindings.push(self.binding(bindings.len())?);
                }
                context.bindings = self.body().add_bindings(&bindings);
            }
        }
        Ok(())
    }

    /// `x+4:2 = value`
    fn binding(&mut self, position: usize) -> Parsed<Binding> {
        if position == crate::debug::Bindings::MOST {
            return Err(self.lexer.token.error(format!("`holds` takes at most {position} bindings")));
        }
        let (local, offset) = (self.local()?, self.lexer.offset()?);
        let size = self.lexer.expect(":").and_then(|()| self.lexer.integer())?;
        self.lexer.expect("=")?;
        let value = if self.lexer.token.kind == Kind::Word {
            let index = self.body().pool.len() + position;
            self.description.bound.push((index, self.lexer.advance()));
            Value::NONE
        } else {
            self.constant_operand()?
        };
        Ok(Binding { local, offset, size, held: Held::Value(value) })
    }

    /// The location of an instruction that begins at `start`.
    pub fn locate(&mut self, Site { at, context }: Site, start: usize, may_take_own_line: bool) -> Parsed<Location> {
        let error = |message: String| SourceError::new(self.lexer.span_from(start), message);
        if let Some(body) = &self.function.debug {
            verify::check_context(&self.declarations.debug, body, context).map_err(error)?;
        }
        let own_line = || Some(self.globals.lines.as_ref().filter(|_| may_take_own_line)?.locate(start));
        Ok(at.or_else(own_line).map_or(Location::NONE, |at| self.function.add_location_in(at, context)))
    }

    /// Looks up the names that the description has mentioned, once all are assigned.
    pub fn resolve_description(&mut self) -> Parsed {
        for (local, name) in std::mem::take(&mut self.description.holders) {
            let (variable, ty) = self.pinned_variable(name);
            let slot = self.description.homes.of_variable(self.function, variable, ty);
            self.body().locals[local].home = Home::Slot(slot, 0);
        }
        for (local, name) in std::mem::take(&mut self.description.addresses) {
            self.body().locals[local].home = Home::Value(self.only_value(name)?);
            self.check_local(local, name)?;
        }
        for (index, name) in std::mem::take(&mut self.description.bound) {
            self.body().pool[index].held = Held::Value(self.only_value(name)?);
        }
        Ok(())
    }
}
