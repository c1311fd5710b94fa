//! Reads a program's constants, types, variables and routines.

use crate::scopes::{Home, Meaning, Parameter, Routine, Scopes, Variable};
use crate::tokens::{Kind as TokenKind, Token, Tokens};
use crate::types::{Kind, LAST_IN_SET, Ty, Types};
use crate::{Result, body};
use tinsmith::debug::{Language, SourceFunction, TypeId};
use tinsmith::{AbiType, Data, DataItem, Linkage, Module, Signature, Slot, SourceError, Symbol, Type};

/// All that is known at a place in the program, other than the module.
pub struct Context<'s> {
    pub tokens: Tokens<'s>,
    pub types: Types,
    pub scopes: Scopes<'s>,
}

struct Parser<'s> {
    context: Context<'s>,
    module: Module,
    /// The pointers of the current section, each with the name of its target.
    pointers: Vec<(Ty, TypeId, Token<'s>)>,
}

/// `program Name(input, output); block .` The names of files are optional, and mean nothing.
pub fn program(path: &str, text: &str) -> Result<Module> {
    let mut module = tinsmith::text::parse(include_bytes!("runtime.tin")).expect("the runtime is well formed");
    let file = module.declarations.file(path);
    let mut tokens = Tokens::new(file, text)?;
    let (_, name) = (tokens.expect("program")?, tokens.name()?);
    if tokens.eat("(") {
        tokens.names()?;
        tokens.expect(")")?;
    }
    tokens.expect(";")?;
    module.describe_unit(Language::PASCAL, "tinsmith-pascal", file).map_err(|error| name.error(error))?;
    let types = Types::new(&mut module).map_err(|error| name.error(error))?;
    let mut parser = Parser { context: Context { tokens, types, scopes: Scopes::new() }, module, pointers: Vec::new() };
    parser.context.scopes.enter(name.text.into(), None);
    parser.block(name, "main", &Signature::new(&[], &[Type::I32]), SourceFunction::new("main", name.location))?;
    let tokens = &mut parser.context.tokens;
    tokens.expect(".")?;
    if tokens.peek().kind == TokenKind::End {
        Ok(parser.module)
    } else {
        Err(tokens.unexpected("nothing after `end.`"))
    }
}

impl Context<'_> {
    /// A whole number with its sign, a character, or the name of a constant.
    pub fn constant(&mut self) -> Result<(Ty, i64)> {
        let (is_negative, token) = (self.tokens.eat("-"), self.tokens.peek());
        let (ty, value) = match token.kind {
            TokenKind::Integer => match token.text.parse::<i32>() {
                Ok(value) => (Ty::INTEGER, value.into()),
                Err(_) => return Err(token.error(format!("the largest integer is {}", i32::MAX))),
            },
            TokenKind::Quoted if let &[byte] = token.contents().as_bytes() => (Ty::CHAR, byte.into()),
            TokenKind::Quoted => return Err(token.error("only `write` takes a string of other than one character")),
            TokenKind::Name if let Meaning::Constant(ty, value) = self.scopes.find(token)? => (ty, value),
            _ => return Err(self.tokens.unexpected("a constant")),
        };
        self.tokens.take();
        match is_negative {
            true if ty != Ty::INTEGER => Err(token.error("only a number can have a sign")),
            true => Ok((ty, -value)),
            false => Ok((ty, value)),
        }
    }

    /// The error for a value, from `first` on, whose type is wrong.
    pub fn mismatch(&self, first: Token<'_>, wanted: &str, found: Ty) -> SourceError {
        SourceError::new(
            self.tokens.span_from(first),
            format!("expected {wanted}, but found `{}`", self.types[found].name),
        )
    }
}

impl<'s> Parser<'s> {
    /// The declarations and the statements of the current scope, which become the function `symbol`.
    fn block(&mut self, name: Token<'s>, symbol: &str, signature: &Signature, source: SourceFunction) -> Result {
        let described = self.module.describe_function(source).map_err(|error| name.error(error))?;
        self.context.scopes.current().described = Some(described);
        let keywords = ["const", "type", "var", "procedure", "function"];
        while let Some(keyword) = self.context.tokens.take_any(&keywords) {
            match keyword.text.to_ascii_lowercase().as_str() {
                "const" => self.section(Self::constant_declaration)?,
                "type" => self.section(Self::type_declaration)?,
                "var" => self.section(Self::variable_declaration)?,
                _ => self.routine(keyword.is("function"))?,
            }
        }
        body::build(&mut self.context, &mut self.module, name, symbol, signature)
    }

    fn section(&mut self, declaration: fn(&mut Self) -> Result) -> Result {
        loop {
            declaration(self)?;
            self.context.tokens.expect(";")?;
            if self.context.tokens.peek().kind != TokenKind::Name {
                break;
            }
        }
        for (pointer, declared, name) in std::mem::take(&mut self.pointers) {
            let target = self.named_type(name)?;
            self.context.types.point(&mut self.module, pointer, declared, target).map_err(|error| name.error(error))?;
        }
        Ok(())
    }

    /// `Name = constant`
    fn constant_declaration(&mut self) -> Result {
        let (name, _) = (self.context.tokens.name()?, self.context.tokens.expect("=")?);
        let (ty, value) = self.context.constant()?;
        self.context.scopes.declare(name, Meaning::Constant(ty, value))
    }

    /// `Name = type`
    fn type_declaration(&mut self) -> Result {
        let (name, _) = (self.context.tokens.name()?, self.context.tokens.expect("=")?);
        let (first_new, ty) = (self.context.types.next(), self.ty()?);
        if ty >= first_new {
            self.context.types.rename(&mut self.module, ty, name.text).map_err(|error| name.error(error))?;
        }
        self.context.scopes.declare(name, Meaning::Type(ty))
    }

    /// `a, b: type`
    fn variable_declaration(&mut self) -> Result {
        let (names, _, ty) = (self.context.tokens.names()?, self.context.tokens.expect(":")?, self.ty()?);
        for name in names {
            let id = self.declare_variable(name, ty, false)?;
            if self.context.scopes.level() == 0 {
                self.context.scopes.variables[id].home =
                    Home::Global(self.global(name, ty).map_err(|e| name.error(e))?);
            } else {
                self.context.scopes.current().locals.push(id);
            }
        }
        Ok(())
    }

    fn declare_variable(&mut self, name: Token<'s>, ty: Ty, is_indirect: bool) -> Result<usize> {
        self.context.scopes.declare(name, Meaning::Variable(self.context.scopes.variables.len()))?;
        Ok(self.add_variable(name, ty, is_indirect))
    }

    fn add_variable(&mut self, name: Token<'s>, ty: Ty, is_indirect: bool) -> usize {
        let Context { scopes, types, .. } = &mut self.context;
        let size = if is_indirect { Type::Ptr.bytes() } else { types[ty].size };
        scopes.variables.push(Variable {
            name,
            ty,
            level: scopes.level(),
            home: Home::Slot(Slot::NONE),
            size,
            is_indirect,
        });
        scopes.variables.len() - 1
    }

    fn global(&mut self, name: Token<'_>, ty: Ty) -> std::result::Result<Symbol, tinsmith::BuildError> {
        let path = self.path_of(name);
        let (symbol, ty) = (self.module.declare_symbol(&path, false)?, &self.context.types[ty]);
        self.module.define_data(Data::new(symbol, vec![DataItem::Zeros(ty.size.into())]), Linkage::Local)?;
        self.module.describe_global(name.text, ty.debug, symbol, Some(name.location))?;
        Ok(symbol)
    }

    fn path_of(&mut self, name: Token<'_>) -> String {
        format!("{}.{}", self.context.scopes.current().path, name.text)
    }

    /// `Name(a: type; var b: type): type; block;`
    fn routine(&mut self, is_function: bool) -> Result {
        self.context.tokens.descend()?;
        let name = self.context.tokens.name()?;
        let (path, scopes) = (self.path_of(name), &mut self.context.scopes);
        let (id, level) = (scopes.routines.len(), scopes.level());
        let parent = scopes.current().described.filter(|_| level > 0);
        scopes.declare(name, Meaning::Routine(id))?;
        scopes.enter(path.clone(), Some(id));

        let mut signature =
            Signature { params: parent.map(|_| AbiType::ENV).into_iter().collect(), ..Signature::default() };
        let mut source = SourceFunction { parent, ..SourceFunction::new(name.text, name.location) };
        let params = self.parameters(&mut signature)?;
        let mut result = None;
        if is_function {
            let ty = self.type_after_colon()?;
            let mut variable_name = name;
            variable_name.text = "Result";
            result = Some(self.add_variable(variable_name, ty, false));
            self.context.scopes.current().locals.extend(result);
            signature.results.push(self.context.types.passed(ty));
            source.result = Some(self.context.types[ty].debug);
        }
        self.context.tokens.expect(";")?;
        let symbol = self.module.declare_function(&path, &signature).map_err(|error| name.error(error))?;
        self.context.scopes.routines.push(Routine { symbol, level, params, result });

        self.block(name, &path, &signature, source)?;
        self.context.scopes.open.pop();
        self.context.tokens.ascend();
        self.context.tokens.expect(";").map(drop)
    }

    fn parameters(&mut self, signature: &mut Signature) -> Result<Vec<Parameter>> {
        let mut params = Vec::new();
        while self.context.tokens.eat(if params.is_empty() { "(" } else { ";" }) {
            let (is_var, names) = (self.context.tokens.eat("var"), self.context.tokens.names()?);
            let ty = self.type_after_colon()?;
            for name in names {
                let variable = self.declare_variable(name, ty, is_var || self.context.types.is_aggregate(ty))?;
                params.push(Parameter { variable, is_var });
                signature.params.push(if is_var { Type::Ptr.into() } else { self.context.types.passed(ty) });
            }
        }
        if !params.is_empty() {
            self.context.tokens.expect(")")?;
        }
        Ok(params)
    }

    fn type_after_colon(&mut self) -> Result<Ty> {
        let (_, name) = (self.context.tokens.expect(":")?, self.context.tokens.name()?);
        self.named_type(name)
    }

    fn named_type(&self, name: Token<'_>) -> Result<Ty> {
        match self.context.scopes.find(name)? {
            Meaning::Type(ty) => Ok(ty),
            _ => Err(name.error(format!("`{}` is not a type", name.text))),
        }
    }

    fn ty(&mut self) -> Result<Ty> {
        self.context.tokens.descend()?;
        let first = self.context.tokens.peek();
        let ty = match () {
            () if self.context.tokens.eat("(") => self.enumeration(first),
            () if self.context.tokens.eat("array") => self.context.tokens.expect("[").and_then(|_| self.array(first)),
            () if self.context.tokens.eat("record") => self.record(first),
            () if self.context.tokens.eat("set") => self.set(first),
            () if self.context.tokens.eat("^") => self.pointer(first),
            () if first.kind == TokenKind::Name
                && !matches!(self.context.scopes.find(first)?, Meaning::Constant(..)) =>
            {
                self.context.tokens.take();
                self.named_type(first)
            }
            () => self.subrange(first),
        };
        self.context.tokens.ascend();
        ty
    }

    fn add_type(&mut self, first: Token<'_>, name: &str, kind: Kind) -> Result<Ty> {
        let added = self.context.types.add(&mut self.module, name, kind);
        added.map_err(|error| SourceError::new(self.context.tokens.span_from(first), error.message))
    }

    /// `Red, Green, Blue)`
    fn enumeration(&mut self, first: Token<'_>) -> Result<Ty> {
        let (names, _) = (self.context.tokens.names()?, self.context.tokens.expect(")")?);
        let kind = Kind::Enumeration(names.iter().map(|name| name.text.into()).collect());
        let ty = self.add_type(first, &format!("({}, ...)", names[0].text), kind)?;
        for (name, value) in names.into_iter().zip(0..) {
            self.context.scopes.declare(name, Meaning::Constant(ty, value))?;
        }
        Ok(ty)
    }

    /// `1900..2100`
    fn subrange(&mut self, first: Token<'_>) -> Result<Ty> {
        let ((base, low), _) = (self.context.constant()?, self.context.tokens.expect("..")?);
        let (other, high) = self.context.constant()?;
        if other != base || high < low {
            let message = "a subrange goes from a constant to one of the same type that is not lower";
            return Err(SourceError::new(self.context.tokens.span_from(first), message));
        }
        self.add_type(
            first,
            &format!("subrange of {}", self.context.types[base].name),
            Kind::Subrange { base, low, high },
        )
    }

    /// `index, index] of element`
    fn array(&mut self, first: Token<'_>) -> Result<Ty> {
        self.context.tokens.descend()?;
        let (start, index) = (self.context.tokens.peek(), self.ty()?);
        self.context.types.bounds(index).ok_or_else(|| self.context.mismatch(start, "an ordinal type", index))?;
        let element = if self.context.tokens.eat(",") {
            self.array(first)?
        } else {
            self.context.tokens.expect("]")?;
            self.context.tokens.expect("of")?;
            self.ty()?
        };
        self.context.tokens.ascend();
        self.add_type(first, "array", Kind::Array { index, element })
    }

    /// `a, b: type; c: type end`
    fn record(&mut self, first: Token<'_>) -> Result<Ty> {
        let (mut fields, mut seen) = (Vec::new(), std::collections::HashSet::new());
        while !self.context.tokens.peek().is("end") {
            let (names, _, ty) = (self.context.tokens.names()?, self.context.tokens.expect(":")?, self.ty()?);
            for name in names {
                if !seen.insert(name.text.to_ascii_lowercase()) {
                    return Err(name.error(format!("`{}` is declared twice", name.text)));
                }
                fields.push((name.text.into(), ty));
            }
            if !self.context.tokens.eat(";") {
                break;
            }
        }
        self.context.tokens.expect("end")?;
        self.add_type(first, "record", Kind::Record(fields))
    }

    /// `of element`
    fn set(&mut self, first: Token<'_>) -> Result<Ty> {
        let (_, start, element) = (self.context.tokens.expect("of")?, self.context.tokens.peek(), self.ty()?);
        if !matches!(self.context.types.bounds(element), Some((0.., ..=LAST_IN_SET))) {
            return Err(self.context.mismatch(start, &format!("an ordinal type within 0..{LAST_IN_SET}"), element));
        }
        self.add_type(first, &format!("set of {}", self.context.types[element].name), Kind::Set(Some(element)))
    }

    /// The name of the target, which may be declared later in the section.
    fn pointer(&mut self, first: Token<'_>) -> Result<Ty> {
        let target = self.context.tokens.name()?;
        let ty = self.add_type(first, &format!("^{}", target.text), Kind::Pointer(None))?;
        self.pointers.push((ty, self.context.types[ty].debug, target));
        Ok(ty)
    }
}
