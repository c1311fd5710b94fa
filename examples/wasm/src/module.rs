//! Decodes and validates the sections of a module. Function bodies are validated as they are translated.

use crate::error::Error;
use std::collections::HashMap;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncToValidate, FuncType, FunctionBody, GlobalType,
    KnownCustom, MemoryType, Name, Operator, Parser, Payload, TableType, TypeRef, ValidPayload, Validator,
    ValidatorResources, WasmFeatures,
};

/// All of a module but its code. In each index space the imports come first.
#[derive(Default)]
pub struct Module {
    pub types: Vec<FuncType>,
    pub imports: Vec<Import>,
    pub functions: Vec<Function>,
    pub tables: Vec<Declared<TableType>>,
    pub memory: Option<Declared<MemoryType>>,
    pub globals: Vec<Global>,
    pub exports: HashMap<String, (ExternalKind, u32)>,
    pub start: Option<u32>,
    pub elements: Vec<Segment<Initializer>>,
    pub data: Vec<Segment<u8>>,
}

pub struct Import {
    pub module: String,
    pub name: String,
    pub ty: TypeRef,
}

pub struct Function {
    pub type_index: u32,
    pub is_imported: bool,
    /// Whether anything but a direct call of this module can reach it.
    pub escapes: bool,
}

/// A table or a memory.
pub struct Declared<Type> {
    pub ty: Type,
    pub is_imported: bool,
}

pub struct Global {
    pub ty: GlobalType,
    /// An import has none.
    pub initializer: Option<Initializer>,
}

/// A constant expression.
#[derive(Clone, Copy)]
pub enum Initializer {
    /// A number, a vector or a null reference.
    Bits(u128),
    Global(u32),
    Function(u32),
}

pub struct Segment<Item> {
    pub items: Vec<Item>,
    /// The table or memory that instantiation copies it to, and the offset there.
    pub destination: Option<(u32, Initializer)>,
}

/// What only the compiler needs.
#[derive(Default)]
pub struct Code<'a> {
    pub bodies: Vec<(FuncToValidate<ValidatorResources>, FunctionBody<'a>)>,
    pub names: HashMap<u32, &'a str>,
}

impl Module {
    pub fn decode(bytes: &[u8]) -> Result<(Self, Code<'_>), Error> {
        let (mut module, mut code) = (Self::default(), Code::default());
        let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(WasmFeatures::WASM2));
        parser.set_features(WasmFeatures::WASM2);
        for payload in parser.parse_all(bytes) {
            let payload = payload?;
            match validator.payload(&payload)? {
                ValidPayload::Func(function, body) => code.bodies.push((function, body)),
                _ => module.add_section(payload, &mut code)?,
            }
        }
        Ok((module, code))
    }

    pub fn function_type(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize].type_index as usize]
    }

    fn add_section<'a>(&mut self, section: Payload<'a>, code: &mut Code<'a>) -> wasmparser::Result<()> {
        match section {
            Payload::TypeSection(types) => self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.add_import(import?);
                }
            }
            Payload::FunctionSection(functions) => {
                for type_index in functions {
                    self.functions.push(Function { type_index: type_index?, is_imported: false, escapes: false });
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    self.tables.push(Declared { ty: table?.ty, is_imported: false });
                }
            }
            Payload::MemorySection(memories) => {
                for ty in memories {
                    self.memory = Some(Declared { ty: ty?, is_imported: false });
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let wasmparser::Global { ty, init_expr } = global?;
                    let initializer = Some(self.initializer(&init_expr)?);
                    self.globals.push(Global { ty, initializer });
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let wasmparser::Export { name, kind, index } = export?;
                    if kind == ExternalKind::Func {
                        self.escape(index);
                    }
                    self.exports.insert(name.into(), (kind, index));
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(self.escape(func)),
            Payload::ElementSection(elements) => {
                for element in elements {
                    self.add_elements(element?)?;
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.add_data(segment?)?;
                }
            }
            Payload::CustomSection(custom) => code.add_names(custom.as_known()),
            _ => {}
        }
        Ok(())
    }

    fn add_import(&mut self, wasmparser::Import { module, name, ty }: wasmparser::Import<'_>) {
        match ty {
            TypeRef::Func(type_index) => self.functions.push(Function { type_index, is_imported: true, escapes: true }),
            TypeRef::Table(ty) => self.tables.push(Declared { ty, is_imported: true }),
            TypeRef::Memory(ty) => self.memory = Some(Declared { ty, is_imported: true }),
            TypeRef::Global(ty) => self.globals.push(Global { ty, initializer: None }),
            _ => unreachable!("WebAssembly 2.0 imports nothing else"),
        }
        self.imports.push(Import { module: module.into(), name: name.into(), ty });
    }

    fn add_elements(&mut self, element: wasmparser::Element<'_>) -> wasmparser::Result<()> {
        let items: Result<Vec<_>, _> = match element.items {
            ElementItems::Functions(items) => {
                items.into_iter().map(|function| Ok(Initializer::Function(self.escape(function?)))).collect()
            }
            ElementItems::Expressions(_, items) => items.into_iter().map(|item| self.initializer(&item?)).collect(),
        };
        let (items, destination) = match element.kind {
            ElementKind::Active { table_index, offset_expr } => {
                (items?, Some((table_index.unwrap_or(0), self.initializer(&offset_expr)?)))
            }
            ElementKind::Passive => (items?, None),
            ElementKind::Declared => (Vec::new(), None),
        };
        self.elements.push(Segment { items, destination });
        Ok(())
    }

    fn add_data(&mut self, segment: wasmparser::Data<'_>) -> wasmparser::Result<()> {
        let destination = match segment.kind {
            DataKind::Active { memory_index, offset_expr } => Some((memory_index, self.initializer(&offset_expr)?)),
            DataKind::Passive => None,
        };
        self.data.push(Segment { items: segment.data.into(), destination });
        Ok(())
    }

    fn escape(&mut self, function: u32) -> u32 {
        self.functions[function as usize].escapes = true;
        function
    }

    fn initializer(&mut self, expression: &ConstExpr<'_>) -> wasmparser::Result<Initializer> {
        Ok(match expression.get_operators_reader().read()? {
            Operator::I32Const { value } => Initializer::Bits(value.cast_unsigned().into()),
            Operator::I64Const { value } => Initializer::Bits(value.cast_unsigned().into()),
            Operator::F32Const { value } => Initializer::Bits(value.bits().into()),
            Operator::F64Const { value } => Initializer::Bits(value.bits().into()),
            Operator::V128Const { value } => Initializer::Bits(value.into()),
            Operator::RefNull { .. } => Initializer::Bits(0),
            Operator::RefFunc { function_index } => Initializer::Function(self.escape(function_index)),
            Operator::GlobalGet { global_index } => Initializer::Global(global_index),
            _ => unreachable!("WebAssembly 2.0 has no other constant expression"),
        })
    }
}

impl<'a> Code<'a> {
    /// A broken name section does not make a module invalid.
    fn add_names(&mut self, section: KnownCustom<'a>) {
        let KnownCustom::Name(subsections) = section else { return };
        for subsection in subsections.map_while(Result::ok) {
            if let Name::Function(names) = subsection {
                self.names.extend(names.into_iter().map_while(Result::ok).map(|each| (each.index, each.name)));
            }
        }
    }
}
