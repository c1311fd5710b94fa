//! Reads the `debug` items of a module. They are read after all headers, so that they can name any symbol.

use super::lexer::{Kind, Lexer, Parsed, Token};
use super::scope::{Globals, Scope as Names, read_symbol};
use crate::debug::{
    Bound, Encoding, Enumerator, Language, Member, Scope, SourceFunction, SourceType, SourceVariable, TypeId, Unit,
    VariableId, VariableKind,
};
use crate::{BuildError, Module, SourceError, SourceLocation};

/// What the `debug` items have named.
pub struct DebugNames<'a> {
    units: Names<'a, Unit>,
    types: Names<'a, TypeId>,
    pub scopes: Names<'a, Scope>,
    pub variables: Names<'a, VariableId>,
    /// Each item that is still to be read: its kind, its name, and the rest.
    items: Vec<(&'static str, Token<'a>, Lexer<'a>)>,
}

impl<'a> DebugNames<'a> {
    pub fn new() -> Self {
        let (units, types) = (Names::new("unit"), Names::new("debug type"));
        Self { units, types, scopes: Names::new("scope"), variables: Names::new("variable"), items: Vec::new() }
    }

    /// Puts aside what follows `debug`. Types get their ids at once, so that they can be used in any order.
    pub fn defer(&mut self, lexer: &mut Lexer<'a>, module: &mut Module) -> Parsed {
        let kinds = ["unit", "type", "function", "scope", "parameter", "local", "link", "global"];
        let kind = lexer.choice("kind of debug item", &kinds, |word| word)?;
        let name = lexer.take(Kind::Word, "a name")?;
        if kind == "type" {
            self.types.declare(name, module.declare_type(""))?;
        }
        self.items.push((kind, name, lexer.clone()));
        let mut is_in_braces = false;
        while lexer.token.kind != Kind::End && (is_in_braces || !lexer.is_at_line_end()) {
            is_in_braces = lexer.is_at("{") || is_in_braces && !lexer.is_at("}");
            lexer.advance();
        }
        Ok(())
    }
}

impl Globals<'_> {
    /// `(main_c, 12, 9)`
    pub fn source_location(&self, lexer: &mut Lexer) -> Parsed<SourceLocation> {
        lexer.parenthesized(|lexer| {
            let file = self.files.read(lexer)?;
            lexer.expect(",")?;
            let line = lexer.integer()?;
            Ok(SourceLocation { file, line, column: if lexer.eat(",") { lexer.integer()? } else { 0 } })
        })
    }
}

/// Reads the items that were put aside. Types come last, because an array's bound can be a variable.
pub fn read_items(globals: &mut Globals<'_>, module: &mut Module) -> Parsed {
    let mut items = std::mem::take(&mut globals.debug.items);
    items.sort_by_key(|item| item.0 == "type");
    for (kind, name, lexer) in &items {
        let mut item = Item { lexer: lexer.clone(), name: *name, globals, module };
        match *kind {
            "unit" => item.unit(),
            "type" => item.type_definition(),
            "function" => item.function(),
            "scope" => item.block(),
            kind => item.variable(kind),
        }?;
        item.lexer.end_line()?;
    }
    module.declarations.debug.sizes().map(drop).map_err(|ty| {
        let name = items.iter().filter(|item| item.0 == "type").nth(ty.0 as usize).expect("each type has an item").1;
        name.error(format!("`{}` contains itself", name.as_str())).with_hint("a pointer breaks the cycle")
    })
}

struct Item<'a, 'm> {
    lexer: Lexer<'a>,
    name: Token<'a>,
    globals: &'m mut Globals<'a>,
    module: &'m mut Module,
}

impl Item<'_, '_> {
    fn blame(&self) -> impl Fn(BuildError) -> SourceError + use<> {
        let span = self.name.span();
        move |error| SourceError::new(span.clone(), error.message)
    }

    fn source_name(&mut self) -> Parsed<String> {
        self.lexer.symbol_name().map(Into::into)
    }

    fn ty(&mut self) -> Parsed<TypeId> {
        self.globals.debug.types.read(&mut self.lexer)
    }

    fn ty_after(&mut self, mark: &str) -> Parsed<TypeId> {
        self.lexer.expect(mark).and_then(|()| self.ty())
    }

    fn optional_ty_after(&mut self, mark: &str) -> Parsed<Option<TypeId>> {
        self.lexer.eat(mark).then(|| self.ty()).transpose()
    }

    /// `[at(main_c, 3), in(f), unit(u)]`. A unit holds for the later items too.
    fn place(&mut self, known: &[&'static str]) -> Parsed<(Option<SourceLocation>, Option<Scope>)> {
        let (globals, mut at, mut scope) = (&*self.globals, None, None);
        self.lexer.attributes(known, |lexer, attribute| {
            match attribute {
                "at" => at = Some(globals.source_location(lexer)?),
                "in" => scope = Some(lexer.parenthesized(|lexer| globals.debug.scopes.read(lexer))?),
                _ => self.module.declarations.debug.unit = lexer.parenthesized(|it| globals.debug.units.read(it))?,
            }
            Ok(())
        })?;
        Ok((at, scope))
    }

    fn unit(&mut self) -> Parsed {
        self.lexer.expect("=")?;
        let language = match self.lexer.token.kind {
            Kind::Number => Language(self.lexer.integer()?),
            _ => self.lexer.choice("language", Language::NAMED, |named| named.0)?.1,
        };
        self.lexer.expect(",")?;
        let file = self.globals.files.read(&mut self.lexer)?;
        let producer = if self.lexer.eat(",") { self.lexer.utf8_string()? } else { String::new() };
        let unit = self.module.describe_unit(language, &producer, file).map_err(self.blame())?;
        self.globals.debug.units.declare(self.name, unit)
    }

    /// The source's name for an item, which is the item's own unless `=` gives another.
    fn name_in_source(&mut self) -> Parsed<String> {
        if self.lexer.eat("=") { self.source_name() } else { Ok(self.name.as_str().into()) }
    }

    fn function(&mut self) -> Parsed {
        let (name, result) = (self.name_in_source()?, self.optional_ty_after("->")?);
        let (at, parent) = self.place(&["at", "in", "unit"])?;
        let at = at.ok_or_else(|| self.name.error("a function needs `at`, to say where it starts"))?;
        let scope = self.module.describe_function(SourceFunction { name, at, result, parent }).map_err(self.blame())?;
        self.globals.debug.scopes.declare(self.name, scope)
    }

    fn block(&mut self) -> Parsed {
        let parent = self.place(&["in"])?.1.ok_or_else(|| self.name.error("a scope needs `in`, to name its parent"))?;
        let scope = self.module.describe_block(parent).map_err(self.blame())?;
        self.globals.debug.scopes.declare(self.name, scope)
    }

    fn variable(&mut self, kind: &str) -> Parsed {
        let (name, ty) =
            if kind == "link" { (String::new(), TypeId::NONE) } else { (self.name_in_source()?, self.ty_after(":")?) };
        let kind = match kind {
            "parameter" => VariableKind::Parameter,
            "local" => VariableKind::Local,
            "link" => VariableKind::StaticLink,
            _ => VariableKind::Global(read_symbol(&mut self.lexer, &self.module.declarations)?),
        };
        let (at, scope) = self.place(&["at", "in", "unit"])?;
        let id = self.module.describe_variable(SourceVariable { name, ty, kind, scope, at }).map_err(self.blame())?;
        self.globals.debug.variables.declare(self.name, id)
    }

    fn type_definition(&mut self) -> Parsed {
        const KINDS: [&str; 10] =
            ["pointer", "record", "union", "array", "set", "enum", "subrange", "typedef", "function", "opaque"];
        self.lexer.expect("=")?;
        let kinds: Vec<&str> = Encoding::NAMED.iter().map(|named| named.0).chain(KINDS).collect();
        let definition = match self.lexer.choice("kind of type", &kinds, |word| word)? {
            "pointer" => SourceType::Pointer(self.optional_ty_after("to")?),
            "record" => {
                SourceType::Record { name: self.source_name()?, size: self.lexer.integer()?, members: self.members()? }
            }
            "union" => {
                SourceType::Union { name: self.source_name()?, size: self.lexer.integer()?, members: self.members()? }
            }
            "array" => {
                let low = self.bound()?;
                let high = self.lexer.expect("..").and_then(|()| self.bound())?;
                SourceType::Array { low, high, index: self.optional_ty_after(":")?, element: self.ty_after("of")? }
            }
            "set" => SourceType::Set { size: self.lexer.integer()?, element: self.ty_after("of")? },
            "enum" => {
                let (name, size) = (self.source_name()?, self.lexer.integer()?);
                SourceType::Enumeration { name, size, enumerators: self.enumerators()? }
            }
            "subrange" => {
                let low = self.lexer.integer()?;
                let high = self.lexer.expect("..").and_then(|()| self.lexer.integer())?;
                SourceType::Subrange { low, high, base: self.ty_after("of")? }
            }
            "typedef" => SourceType::Typedef { name: self.source_name()?, ty: self.ty_after("of")? },
            "function" => self.function_type()?,
            "opaque" => SourceType::Opaque { name: self.source_name()? },
            word => {
                let encoding = Encoding::NAMED.iter().find(|named| named.0 == word).expect("the rest are encodings").1;
                SourceType::Base { encoding, name: self.source_name()?, size: self.lexer.integer()? }
            }
        };
        self.module.define_type(self.globals.debug.types.find(self.name)?, definition).map_err(self.blame())
    }

    fn bound(&mut self) -> Parsed<Bound> {
        match () {
            () if self.lexer.token.kind == Kind::Word => {
                self.globals.debug.variables.read(&mut self.lexer).map(Bound::Variable)
            }
            () if self.lexer.eat("?") => Ok(Bound::Unknown),
            () => self.lexer.integer().map(Bound::Fixed),
        }
    }

    fn members(&mut self) -> Parsed<Vec<Member>> {
        let mut members = Vec::new();
        self.lexer.braced(|lexer| {
            let name = lexer.symbol_name()?.into();
            let ty = lexer.expect(":").and_then(|()| self.globals.debug.types.read(lexer))?;
            members.push(Member { name, ty, offset: if lexer.eat("at") { lexer.integer()? } else { 0 } });
            Ok(())
        })?;
        Ok(members)
    }

    fn enumerators(&mut self) -> Parsed<Vec<Enumerator>> {
        let mut all: Vec<Enumerator> = Vec::new();
        self.lexer.braced(|lexer| {
            let (name, next) = (lexer.symbol_name()?.into(), all.last().map_or(0, |last| last.value.wrapping_add(1)));
            all.push(Enumerator { name, value: if lexer.eat("=") { lexer.integer()? } else { next } });
            Ok(())
        })?;
        Ok(all)
    }

    fn function_type(&mut self) -> Parsed<SourceType> {
        let (mut params, mut is_variadic) = (Vec::new(), false);
        self.lexer.list("(", ")", |lexer| {
            if is_variadic {
                return Err(lexer.unexpected("`)`"));
            }
            is_variadic = lexer.eat("...");
            if is_variadic { Ok(()) } else { self.globals.debug.types.read(lexer).map(|ty| params.push(ty)) }
        })?;
        Ok(SourceType::Function { params, is_variadic, result: self.optional_ty_after("->")? })
    }
}
