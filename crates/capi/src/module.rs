//! Modules: reading them, and their declarations, data and types.

use crate::arguments::{array, place, string};
use crate::compile::TinsmithBuffer;
use crate::error::{Outcome, TinsmithError, free, guard, guard_or};
use crate::function::Draft;
use crate::handles::{self, Object, lock};
use crate::types::{self, TinsmithSignature, TinsmithSymbol, TinsmithType};
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;
use tinsmith::{
    AggregateShape, Behaviour, Data, DataItem, Field, FieldType, Inlining, Language, Linkage, Module, Source, Symbol,
    text,
};

/// Functions and data, with at most one function that is being built.
pub struct TinsmithModule {
    pub(crate) draft: Mutex<Draft>,
}

impl Object for TinsmithModule {
    const NOUN: &str = "module";
}

/// A language that Tinsmith reads.
pub type TinsmithLanguage = u32;
/// The text form of Tinsmith's IR.
pub const TINSMITH_LANGUAGE_TIN: TinsmithLanguage = 0;
/// QBE's intermediate language.
pub const TINSMITH_LANGUAGE_QBE: TinsmithLanguage = 1;

/// Attributes of a function or of data, joined by `|`. They mean what they do in the text form.
pub type TinsmithAttributes = u32;
/// Other modules see the definition.
pub const TINSMITH_EXPORT: TinsmithAttributes = 1;
/// Only modules that are linked into one object see the definition. An engine cannot redefine it.
pub const TINSMITH_HIDDEN: TinsmithAttributes = 2;
/// Another definition may take this one's place. On a declaration: there may be none.
pub const TINSMITH_WEAK: TinsmithAttributes = 4;
/// The data is never written, or the function writes nothing that its caller sees.
pub const TINSMITH_READ_ONLY: TinsmithAttributes = 8;
/// Each thread has its own copy of the data.
pub const TINSMITH_THREAD_LOCAL: TinsmithAttributes = 16;
/// The function never returns.
pub const TINSMITH_NO_RETURN: TinsmithAttributes = 32;
/// The function's results depend on its arguments alone.
pub const TINSMITH_PURE: TinsmithAttributes = 64;
/// The function is inlined wherever it can be.
pub const TINSMITH_INLINE_ALWAYS: TinsmithAttributes = 128;
/// The function is inlined nowhere.
pub const TINSMITH_INLINE_NEVER: TinsmithAttributes = 256;

pub(crate) const LINKAGES: TinsmithAttributes = TINSMITH_EXPORT | TINSMITH_HIDDEN | TINSMITH_WEAK;
pub(crate) const PROMISES: TinsmithAttributes = TINSMITH_READ_ONLY | TINSMITH_NO_RETURN | TINSMITH_PURE;
pub(crate) const INLININGS: TinsmithAttributes = TINSMITH_INLINE_ALWAYS | TINSMITH_INLINE_NEVER;

/// A run of bytes in data.
#[repr(C)]
pub struct TinsmithDataItem {
    /// The bytes, or null for zeros.
    pub bytes: *const c_void,
    /// How many there are. An address takes 8.
    pub size: usize,
    /// Whether the item is the address of `symbol` plus `offset`, in place of `bytes`.
    pub is_address: bool,
    /// The symbol of an address.
    pub symbol: TinsmithSymbol,
    /// What is added to it.
    pub offset: i64,
}

/// A field of a struct or a union.
#[repr(C)]
pub struct TinsmithField {
    /// A scalar type, or an earlier aggregate.
    pub ty: TinsmithType,
    /// The number of elements: 1 unless it is an array.
    pub count: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Attributes(TinsmithAttributes);

impl Attributes {
    pub fn new(given: TinsmithAttributes, allowed: TinsmithAttributes) -> Outcome<Self> {
        let is_valid =
            given & !allowed == 0 && [PROMISES, INLININGS].iter().all(|group| (given & group).count_ones() <= 1);
        is_valid
            .then_some(Self(given))
            .ok_or_else(|| TinsmithError::misuse(format!("the attributes {given:#x} cannot stand here")))
    }

    fn has(self, attribute: TinsmithAttributes) -> bool {
        self.0 & attribute != 0
    }

    pub fn linkage(self) -> Linkage {
        if self.has(LINKAGES) {
            Linkage::shared(self.has(TINSMITH_WEAK), self.has(TINSMITH_HIDDEN))
        } else {
            Linkage::Local
        }
    }

    pub fn behaviour(self) -> Behaviour {
        match self.0 & PROMISES {
            TINSMITH_READ_ONLY => Behaviour::ReadOnly,
            TINSMITH_NO_RETURN => Behaviour::NoReturn,
            TINSMITH_PURE => Behaviour::Pure,
            _ => Behaviour::Any,
        }
    }

    pub fn inlining(self) -> Inlining {
        match self.0 & INLININGS {
            TINSMITH_INLINE_ALWAYS => Inlining::Always,
            TINSMITH_INLINE_NEVER => Inlining::Never,
            _ => Inlining::Auto,
        }
    }
}

fn create(module: Module) -> *mut TinsmithModule {
    handles::create(TinsmithModule { draft: Mutex::new(Draft::new(module)) })
}

/// Gives C a handle of a module until `run` returns. The error is a misuse, or a function that is left unfinished.
pub(crate) fn lend_module<T>(module: &mut Module, run: impl FnOnce(*mut TinsmithModule) -> T) -> Outcome<T> {
    let handle = create(std::mem::take(module));
    let lent = handles::get(handle)?;
    let result = run(handle);
    handles::free(handle);
    let mut draft = lock(&lent.draft);
    draft.finished()?;
    *module = std::mem::take(draft.module());
    Ok(result)
}

/// A copy of a module that is whole.
pub(crate) fn finished(module: *const TinsmithModule) -> Outcome<Module> {
    lock(&handles::get(module)?.draft).finished().cloned()
}

/// The body of a function that changes a module.
pub(crate) fn edit(module: *mut TinsmithModule, change: impl FnOnce(&mut Module) -> Outcome) -> *mut TinsmithError {
    guard(|| change(lock(&handles::get(module)?.draft).module()))
}

/// The body of a function that changes a module and gives a result.
pub(crate) unsafe fn declare<T>(
    module: *mut TinsmithModule,
    out: *mut T,
    change: impl FnOnce(&mut Module) -> Outcome<T>,
) -> *mut TinsmithError {
    // SAFETY: it is null or writable.
    edit(module, |module| change(module).map(|result| unsafe { crate::arguments::give(out, result) }))
}

/// An empty module.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_module_new() -> *mut TinsmithModule {
    guard_or(null_mut(), || Ok(create(Module::new())))
}

/// Frees a module, with any function that is being built.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_module_free(module: *mut TinsmithModule) {
    free(module);
}

/// Reads a text of `length` bytes, which errors call `name`. With `locate`, an instruction that states no source
/// position gets its own line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_parse(
    language: TinsmithLanguage,
    name: *const c_char,
    text: *const c_char,
    length: usize,
    locate: bool,
    module: *mut *mut TinsmithModule,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    guard(|| unsafe {
        let (name, text, out) =
            (string(name, "name")?, array(text.cast::<u8>(), length, "text")?, place(module, "module")?);
        let language = match language {
            TINSMITH_LANGUAGE_TIN => Language::Tin,
            TINSMITH_LANGUAGE_QBE => Language::Qbe,
            _ => return Err(TinsmithError::misuse(format!("{language} is not a language"))),
        };
        let sources = [Source { language, ..Source::new(name, text) }];
        out.write(create(if locate { tinsmith::read_with_lines(sources) } else { tinsmith::read(sources) }?));
        Ok(())
    })
}

/// Joins copies of modules into a new one. Each keeps its local names, and sees what the others export.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_link(
    modules: *const *mut TinsmithModule,
    count: usize,
    joined: *mut *mut TinsmithModule,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    guard(|| unsafe {
        let (modules, out) = (array(modules, count, "modules")?, place(joined, "joined")?);
        let modules = modules.iter().map(|&module| finished(module)).collect::<Outcome<Vec<_>>>()?;
        let blame =
            |cause: tinsmith::LinkError| tinsmith::Error::Link { file: format!("module {}", cause.module), cause };
        out.write(create(Module::link_all(modules).map_err(blame)?));
        Ok(())
    })
}

/// Writes a module in the text form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_print(
    module: *const TinsmithModule,
    buffer: *mut *mut TinsmithBuffer,
) -> *mut TinsmithError {
    guard(|| {
        // SAFETY: it is null or writable.
        let out = unsafe { place(buffer, "buffer") }?;
        out.write(TinsmithBuffer::create(text::print_module(lock(&handles::get(module)?.draft).finished()?).into()));
        Ok(())
    })
}

/// Declares a function so that it can be called. It may be weak, and have one promise. `symbol` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_declare_function(
    module: *mut TinsmithModule,
    name: *const c_char,
    signature: *const TinsmithSignature,
    attributes: TinsmithAttributes,
    symbol: *mut TinsmithSymbol,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    unsafe {
        declare(module, symbol, |module| {
            let attributes = Attributes::new(attributes, TINSMITH_WEAK | PROMISES)?;
            let symbol = module.declare_function(string(name, "name")?, &types::signature(signature)?)?;
            module.promise(symbol, attributes.behaviour())?;
            weaken(module, symbol, attributes)
        })
    }
}

/// Declares a symbol so that its address can be taken. It may be weak or thread-local. `symbol` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_declare_symbol(
    module: *mut TinsmithModule,
    name: *const c_char,
    attributes: TinsmithAttributes,
    symbol: *mut TinsmithSymbol,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    unsafe {
        declare(module, symbol, |module| {
            let attributes = Attributes::new(attributes, TINSMITH_WEAK | TINSMITH_THREAD_LOCAL)?;
            let symbol = module.declare_symbol(string(name, "name")?, attributes.has(TINSMITH_THREAD_LOCAL))?;
            weaken(module, symbol, attributes)
        })
    }
}

fn weaken(module: &mut Module, symbol: Symbol, attributes: Attributes) -> Outcome<TinsmithSymbol> {
    attributes.has(TINSMITH_WEAK).then(|| module.declare_weak(symbol)).transpose()?;
    Ok(symbol.0)
}

/// Defines data, whose items follow each other with no padding. `alignment` is a power of two. `symbol` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_define_data(
    module: *mut TinsmithModule,
    name: *const c_char,
    items: *const TinsmithDataItem,
    count: usize,
    alignment: u32,
    attributes: TinsmithAttributes,
    symbol: *mut TinsmithSymbol,
) -> *mut TinsmithError {
    let convert = |item: &TinsmithDataItem| match *item {
        TinsmithDataItem { is_address: true, symbol, offset, size, .. } => {
            Ok(DataItem::Address { symbol: Symbol(symbol), offset, size: size.try_into().unwrap_or(u8::MAX) })
        }
        _ if item.bytes.is_null() => Ok(DataItem::Zeros(item.size as u64)),
        // SAFETY: the pointer is valid.
        _ => Ok(DataItem::Bytes(unsafe { array(item.bytes.cast::<u8>(), item.size, "bytes") }?.into())),
    };
    // SAFETY: each pointer is null or valid.
    unsafe {
        declare(module, symbol, |module| {
            let attributes = Attributes::new(attributes, LINKAGES | TINSMITH_READ_ONLY | TINSMITH_THREAD_LOCAL)?;
            let items = array(items, count, "items")?.iter().map(convert).collect::<Outcome<_>>()?;
            let symbol = module.declare_symbol(string(name, "name")?, attributes.has(TINSMITH_THREAD_LOCAL))?;
            let data = Data { alignment, read_only: attributes.has(TINSMITH_READ_ONLY), ..Data::new(symbol, items) };
            module.define_data(data, attributes.linkage())?;
            Ok(symbol.0)
        })
    }
}

/// Declares a struct or a union, laid out as C does. In this module's signatures, the type passes one by value, and the
/// IR sees its address. `alignment` raises the natural one, so 1 leaves it as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_add_aggregate(
    module: *mut TinsmithModule,
    fields: *const TinsmithField,
    count: usize,
    is_union: bool,
    alignment: u32,
    ty: *mut TinsmithType,
) -> *mut TinsmithError {
    let convert = |&TinsmithField { ty, count }| match types::aggregate(ty) {
        Some(id) => Ok(Field { ty: FieldType::Aggregate(id), count }),
        None => Ok(Field { ty: FieldType::Scalar(types::value_type(ty)?), count }),
    };
    // SAFETY: each pointer is null or valid.
    unsafe {
        declare(module, ty, |module| {
            let fields: Vec<_> = array(fields, count, "fields")?.iter().map(convert).collect::<Outcome<_>>()?;
            let shape = match is_union {
                true => AggregateShape::Union(fields.into_iter().map(|field| vec![field]).collect()),
                false => AggregateShape::Struct(fields),
            };
            Ok(types::number_of_aggregate(module.declare_aggregate(shape, alignment)?))
        })
    }
}
