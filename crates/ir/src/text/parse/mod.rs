//! Reads modules. Headers are read first and bodies after them, so a symbol can be used before it is declared.

mod body;
mod debug;
mod debug_body;
mod dialect;
mod indirect;
mod instruction;
mod lexer;
mod operand;
mod phrases;
mod scope;
mod traps;

use crate::verify::declarations::check_data;
use crate::{
    AggregateShape, Behaviour, Block, Data, DataId, DataItem, Declarations, Field, FieldType, Function, FunctionId,
    Inlining, Lines, Linkage, Module, SourceError, Type, VerifyError,
};
use body::{BodyParser, Scratch};
use indirect::BlockNumbers;
use lexer::{Kind, Lexer, Parsed, Token};
use scope::{Globals, read_symbol};
use std::ops::Range;

/// Reads and verifies a module.
///
/// ```
/// let module = tinsmith_ir::text::parse(b"
///     function double(x:i32) -> i32 {
///         x = imul x, 2  // A name can be assigned again.
///         return x
///     }
/// ")?;
/// assert_eq!(module.functions.len(), 1);
/// # Ok::<(), tinsmith_ir::SourceError>(())
/// ```
pub fn parse(source: &[u8]) -> Result<Module, SourceError> {
    parse_with_lines(source, None)
}

/// As [`parse`]. Given the text's path, it locates each instruction that has no `at` on its own line.
pub fn parse_with_lines(source: &[u8], path: Option<&str>) -> Result<Module, SourceError> {
    SourceError::check_line_endings(source)?;
    let lexer = Lexer::new(source);
    let mut parser = Parser { lexer, module: Module::new(), globals: Globals::new(), bodies: Vec::new() };
    while parser.lexer.token.kind != Kind::End {
        parser.item()?;
        parser.lexer.end_line()?;
    }
    let Parser { mut module, mut globals, bodies, .. } = parser;
    debug::read_items(&mut globals, &mut module)?;
    globals.lines = path.map(|path| Lines::new(&mut module.declarations, path, source));
    let mut scratch = Scratch::new();
    for Body { mut lexer, header, of } in bodies {
        match of {
            Owner::Function { id, params, line_count } => {
                let (declarations, function) = (&mut module.declarations, &mut module.functions[id]);
                BodyParser::new(lexer, &globals, declarations, function, &mut scratch, line_count)
                    .parse(header, &params)?;
            }
            Owner::Data(id) => {
                module.data[id].items = data_items(&mut lexer, &module.declarations, &mut scratch.block_numbers)?;
                check_data(&module.declarations, &module.data[id])
                    .map_err(|message| SourceError::new(header, message))?;
            }
        }
    }
    scratch.block_numbers.check(&module.declarations)?;
    Ok(module)
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    module: Module,
    globals: Globals<'a>,
    bodies: Vec<Body<'a>>,
}

/// Text in braces that is still to be read.
struct Body<'a> {
    lexer: Lexer<'a>,
    header: Range<usize>,
    of: Owner<'a>,
}

enum Owner<'a> {
    Function { id: FunctionId, params: Vec<Token<'a>>, line_count: usize },
    Data(DataId),
}

impl<'a> Parser<'a> {
    fn item(&mut self) -> Parsed {
        let (is_weak, is_hidden) = (self.lexer.eat("weak"), self.lexer.eat("hidden"));
        let is_shared = is_weak || is_hidden || self.lexer.eat("export");
        let linkage = if is_shared { Linkage::shared(is_weak, is_hidden) } else { Linkage::Local };
        match () {
            () if self.lexer.eat("function") => self.function(linkage),
            () if self.lexer.eat("data") => self.data(linkage),
            () if is_shared => Err(self.lexer.unexpected("`function` or `data`")),
            () if self.lexer.eat("declare") => self.declaration(),
            () if self.lexer.eat("type") => self.aggregate(),
            () if self.lexer.eat("source") => self.source(),
            () if self.lexer.eat("debug") => self.globals.debug.defer(&mut self.lexer, &mut self.module),
            () => Err(self
                .lexer
                .unexpected("`function`, `data`, `export`, `hidden`, `weak`, `declare`, `type`, `source` or `debug`")),
        }
    }

    /// Points an error at what was read since `start`.
    fn blame(&self, start: usize) -> impl Fn(VerifyError) -> SourceError + use<> {
        let span = self.lexer.span_from(start);
        move |error| SourceError::new(span.clone(), error.message)
    }

    fn source(&mut self) -> Parsed {
        let name = self.lexer.take(Kind::Word, "a name")?;
        self.lexer.expect("=")?;
        let file = self.module.declarations.file(&self.lexer.utf8_string()?);
        self.globals.files.declare(name, file)
    }

    fn aggregate(&mut self) -> Parsed {
        let (lexer, globals) = (&mut self.lexer, &self.globals);
        lexer.expect("%")?;
        let name = lexer.take(Kind::Word, "a name")?;
        lexer.expect("=")?;
        let shape = match lexer.choice("kind of aggregate", &["struct", "union", "opaque"], |word| word)? {
            "struct" => AggregateShape::Struct(fields(lexer, globals)?),
            "union" => {
                let mut variants = Vec::new();
                lexer.braced(|lexer| fields(lexer, globals).map(|fields| variants.push(fields)))?;
                AggregateShape::Union(variants)
            }
            _ => AggregateShape::Opaque(lexer.integer()?),
        };
        let alignment = lexer.alignment_or(1)?;
        let id = self.module.declare_aggregate(shape, alignment).map_err(self.blame(name.start))?;
        self.globals.aggregates.declare(name, id)
    }

    fn declaration(&mut self) -> Parsed {
        let (is_weak, mut behaviours) = (self.lexer.eat("weak"), Vec::new());
        let kind =
            self.lexer.choice("kind of declaration", &["function", "symbol", "operation", "field"], |word| word)?;
        let start = self.lexer.token.start;
        match kind {
            "operation" => {
                return self.module.declare_operation(self.lexer.operation()?).map(drop).map_err(self.blame(start));
            }
            "field" => {
                return self.module.declare_field(self.lexer.context_field()?).map(drop).map_err(self.blame(start));
            }
            _ => {}
        }
        let name = self.lexer.symbol_name()?;
        let declared = if kind == "function" {
            let signature = self.globals.signature(&mut self.lexer)?;
            self.lexer.attributes(&Behaviour::NAMES.map(|each| each.0), |_, attribute| {
                behaviours.extend(Behaviour::named(attribute));
                Ok(())
            })?;
            self.module.declare_function(&name, &signature)
        } else {
            let mut thread_local = false;
            self.lexer.attributes(&["thread_local"], |_, _| {
                thread_local = true;
                Ok(())
            })?;
            self.module.declare_symbol(&name, thread_local)
        };
        let symbol = declared.map_err(self.blame(start))?;
        if is_weak {
            self.module.declare_weak(symbol).map_err(self.blame(start))?;
        }
        behaviours.into_iter().try_for_each(|each| self.module.promise(symbol, each)).map_err(self.blame(start))
    }

    fn data(&mut self, linkage: Linkage) -> Parsed {
        let (start, name) = (self.lexer.token.start, self.lexer.symbol_name()?);
        let (mut data, mut thread_local) = (Data::new(Default::default(), Vec::new()), false);
        self.lexer.attributes(&["align", "read_only", "common", "thread_local", "section"], |lexer, attribute| {
            match attribute {
                "align" => data.alignment = lexer.alignment()?,
                "read_only" => data.read_only = true,
                "common" => data.common = true,
                "thread_local" => thread_local = true,
                _ => data.section = Some(lexer.section()?),
            }
            Ok(())
        })?;
        data.symbol = self.module.declare_symbol(&name, thread_local).map_err(self.blame(start))?;
        let id = self.module.define_data(data, linkage).map_err(self.blame(start))?;
        self.bodies.push(Body { lexer: self.lexer.clone(), header: self.lexer.span_from(start), of: Owner::Data(id) });
        self.lexer.expect("{")?;
        while !self.lexer.is_at("}") && self.lexer.token.kind != Kind::End {
            self.lexer.advance();
        }
        self.close_body();
        Ok(())
    }

    fn function(&mut self, linkage: Linkage) -> Parsed {
        let (start, name) = (self.lexer.token.start, self.lexer.symbol_name()?);
        let (mut function, mut params) = (Function::default(), Vec::new());
        function.create_block();
        let signature = self.globals.signature_with(&mut self.lexer, |lexer| {
            params.push(lexer.take(Kind::Word, "the name of a parameter")?);
            lexer.expect(":")?;
            let declared = self.globals.abi_type(lexer)?;
            function.add_param(Block::ENTRY, if lexer.eat("as") { lexer.ty()? } else { declared.ty });
            Ok(declared)
        })?;
        let mut behaviours = Vec::new();
        self.lexer.attributes(&["inline", "section", "no_return", "read_only", "pure"], |lexer, attribute| {
            if let Some(behaviour) = Behaviour::named(attribute) {
                behaviours.push(behaviour);
                return Ok(());
            }
            if attribute == "section" {
                return lexer.section().map(|section| function.section = Some(section));
            }
            let choices = [("always", Inlining::Always), ("never", Inlining::Never)];
            function.inlining = lexer.parenthesized(|lexer| lexer.choice("choice", &choices, |choice| choice.0))?.1;
            Ok(())
        })?;
        function.symbol = self.module.declare_function(&name, &signature).map_err(self.blame(start))?;
        function.signature = self.module.declarations.signature(&signature);
        self.module.claim(function.symbol, linkage).map_err(self.blame(start))?;
        for behaviour in behaviours {
            self.module.promise(function.symbol, behaviour).map_err(self.blame(start))?;
        }
        let (header, id) = (self.lexer.span_from(start), self.module.push_function(function));
        self.lexer.expect("{")?;
        self.lexer.end_line()?;
        let (lexer, line_count) = (self.lexer.clone(), self.lexer.skip_body());
        self.bodies.push(Body { lexer, header, of: Owner::Function { id, params, line_count } });
        self.close_body();
        Ok(())
    }

    /// A missing `}` is reported when the body is read, after any mistake that comes before it.
    fn close_body(&mut self) {
        self.lexer.eat("}");
    }
}

fn fields(lexer: &mut Lexer, globals: &Globals) -> Parsed<Vec<Field>> {
    let mut fields = Vec::new();
    lexer.braced(|lexer| {
        let is_aggregate = lexer.eat("%");
        let ty = if is_aggregate {
            FieldType::Aggregate(globals.aggregates.read(lexer)?)
        } else {
            FieldType::Scalar(lexer.ty()?)
        };
        let mut count = 1;
        if lexer.eat("[") {
            count = lexer.integer()?;
            lexer.expect("]")?;
        }
        fields.push(Field { ty, count });
        Ok(())
    })?;
    Ok(fields)
}

fn data_items<'a>(
    lexer: &mut Lexer<'a>,
    declarations: &Declarations,
    blocks: &mut BlockNumbers<'a>,
) -> Parsed<Vec<DataItem>> {
    let mut items = Vec::new();
    lexer.braced(|lexer| {
        let is_block = lexer.eat("block_addr");
        items.push(if is_block { blocks.data_item(lexer, declarations)? } else { data_item(lexer, declarations)? });
        Ok(())
    })?;
    Ok(items)
}

fn data_item(lexer: &mut Lexer, declarations: &Declarations) -> Parsed<DataItem> {
    let mut bytes = Vec::new();
    if lexer.token.kind == Kind::String {
        while lexer.token.kind == Kind::String {
            lexer.string(&mut bytes)?;
        }
        return Ok(DataItem::Bytes(bytes));
    }
    if lexer.eat("zeros") {
        return lexer.integer().map(DataItem::Zeros);
    }
    if lexer.token.kind != Kind::Word {
        return Err(lexer.unexpected("a string, a type or `zeros`"));
    }
    let ty = lexer.choice("type", Type::SCALARS, Type::name)?;
    if lexer.is_at("@") && !ty.is_float() && ty != Type::I128 {
        let symbol = read_symbol(lexer, declarations)?;
        return Ok(DataItem::Address { symbol, offset: lexer.offset()?, size: ty.bytes() as u8 });
    }
    while bytes.is_empty() || !(lexer.is_at(",") || lexer.is_at("}")) {
        bytes.extend_from_slice(&lexer.number()?.all_bits(ty)?.to_le_bytes()[..ty.bytes() as usize]);
    }
    Ok(DataItem::Bytes(bytes))
}
