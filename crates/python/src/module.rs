//! Modules: reading, declaring, optimizing, compiling and drawing them.

use crate::builder::Builder;
use crate::errors::{choose, compile_error, error, value_error};
use crate::jit::Jit;
use crate::options;
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyDict, PyString};
use self_cell::{MutBorrow, self_cell};
use std::ffi::CString;
use std::path::PathBuf;
use tinsmith::{Data, DataItem, Emit, FunctionBuilder, Language, Linkage, Options, Output, Source, text, verify};
use tinsmith_typeless::Kind;

type Unfinished<'m> = Option<FunctionBuilder<'m>>;

self_cell!(
    /// A module, and the builder that has borrowed it.
    struct Building {
        owner: MutBorrow<tinsmith::Module>,
        #[covariant]
        dependent: Unfinished,
    }
);

/// Functions, data, and the declarations that they share.
#[pyclass(module = "tinsmith")]
pub struct Module {
    /// It is empty while `building` has its contents.
    inner: tinsmith::Module,
    building: Option<Building>,
}

#[derive(FromPyObject)]
pub enum Text {
    String(PyBackedStr),
    Bytes(PyBackedBytes),
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::String(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// Reads a module from text in the language "tin" or "qbe". Errors call the text by `name`.
#[pyfunction]
#[pyo3(signature = (text, language = "tin", name = "<text>"))]
pub fn parse(text: Text, language: &str, name: &str) -> PyResult<Module> {
    let language = choose("language", language, &[("tin", Language::Tin), ("qbe", Language::Qbe)], |each| each.0)?.1;
    Module::of(tinsmith::read([Source { language, ..Source::new(name, text.bytes()) }]).map_err(compile_error)?)
}

/// Reads files into one module. Those that end in `.tin` are Tinsmith's text, and all others QBE IL.
#[pyfunction]
#[pyo3(signature = (*paths))]
pub fn read(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Module> {
    let path_type = py.import("pathlib")?.getattr("Path")?;
    let source = |path: &PathBuf| {
        let text: PyBackedBytes = path_type.call1((path,))?.call_method0("read_bytes")?.extract()?;
        Ok(Source::new(path.display().to_string(), &*text))
    };
    let sources = paths.iter().map(source).collect::<PyResult<Vec<_>>>()?;
    Module::of(py.detach(|| tinsmith::read(sources)).map_err(compile_error)?)
}

impl Module {
    fn of(mut inner: tinsmith::Module) -> PyResult<Self> {
        tinsmith_typeless::add_to(&mut inner).map_err(error)?;
        Ok(Self { inner, building: None })
    }

    /// The module, unless a function of it is half built.
    fn finished(&self) -> PyResult<&tinsmith::Module> {
        if self.building.is_some() { Err(error("a function is still being built")) } else { Ok(&self.inner) }
    }

    /// Lends the module, even while a function is being built.
    fn declare<T>(
        &mut self,
        add: impl FnOnce(&mut tinsmith::Module) -> Result<T, tinsmith::BuildError>,
    ) -> PyResult<()> {
        let added = match self.building {
            Some(_) => self.build(|builder| Ok(add(builder.module())))?,
            None => add(&mut self.inner),
        };
        added.map(drop).map_err(error)
    }

    pub fn start_function(&mut self, name: &str) -> PyResult<()> {
        self.finished()?;
        let owner = MutBorrow::new(std::mem::take(&mut self.inner));
        self.building = Some(Building::new(owner, |owner| Some(FunctionBuilder::new(owner.borrow_mut(), name))));
        Ok(())
    }

    pub fn build<T>(&mut self, step: impl FnOnce(&mut FunctionBuilder) -> PyResult<T>) -> PyResult<T> {
        let outcome =
            self.building.as_mut().and_then(|cell| cell.with_dependent_mut(|_, builder| builder.as_mut().map(step)));
        outcome.unwrap_or_else(|| Err(error("no function is being built")))
    }

    /// Adds the function that is being built, or drops it.
    pub fn end_function(&mut self, is_kept: bool) -> PyResult<()> {
        let Some(mut cell) = self.building.take() else { return Ok(()) };
        let verdict =
            cell.with_dependent_mut(|_, builder| builder.take().filter(|_| is_kept).map(FunctionBuilder::finalize));
        self.inner = cell.into_owner().into_inner();
        verdict.transpose().map(drop).map_err(error)
    }

    fn output(&self, py: Python<'_>, emit: &str, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<(Output, bool)> {
        let emit: Emit = emit.parse().map_err(value_error)?;
        let (module, options) = (self.finished()?, options::apply(Options { emit, ..Options::default() }, keywords)?);
        let output = py.detach(|| tinsmith::compile(module.clone(), &options)).map_err(compile_error)?;
        if !output.linker_warnings.is_empty() {
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(&*output.linker_warnings)?, 1)?;
        }
        Ok((output, options.gives_binary()))
    }
}

#[pymethods]
impl Module {
    #[new]
    fn new() -> PyResult<Self> {
        Self::of(tinsmith::Module::new())
    }

    fn __str__(&self) -> PyResult<String> {
        self.finished().map(text::print_module)
    }

    fn __copy__(&self) -> PyResult<Self> {
        Ok(Self { inner: self.finished()?.clone(), building: None })
    }

    /// The names of the functions that it defines.
    #[getter]
    fn functions(&self) -> PyResult<Vec<&str>> {
        let module = self.finished()?;
        Ok(module.functions.iter().map(|function| module.declarations.symbols[function.symbol].name()).collect())
    }

    /// Starts a function in its entry block. Use the builder in a `with` statement, whose end adds the function.
    #[pyo3(signature = (name, params = Vec::new(), results = Vec::new(), *, export = false, inline = None))]
    fn function(
        this: Bound<'_, Self>,
        name: &str,
        params: Vec<String>,
        results: Vec<String>,
        export: bool,
        inline: Option<bool>,
    ) -> PyResult<Builder> {
        Builder::start(this, name, &options::signature(&params, &results)?, export, inline)
    }

    /// Declares a function so that it can be called, whether this module defines it later or another does.
    #[pyo3(signature = (name, params = Vec::new(), results = Vec::new()))]
    fn declare_function(&mut self, name: &str, params: Vec<String>, results: Vec<String>) -> PyResult<()> {
        let signature = options::signature(&params, &results)?;
        self.declare(|module| module.declare_function(name, &signature))
    }

    /// Declares a symbol so that its address can be taken.
    #[pyo3(signature = (name, *, thread_local = false))]
    fn declare_symbol(&mut self, name: &str, thread_local: bool) -> PyResult<()> {
        self.declare(|module| module.declare_symbol(name, thread_local))
    }

    /// Defines data. An item is bytes, a number of zeros, or the name of a symbol whose address goes there.
    #[pyo3(signature = (name, *items, export = false, read_only = false, thread_local = false, align = 8))]
    fn data(
        &mut self,
        name: &str,
        items: Vec<Item>,
        export: bool,
        read_only: bool,
        thread_local: bool,
        align: u32,
    ) -> PyResult<()> {
        self.declare(|module| {
            let item = |item| match item {
                Item::Address(name) => {
                    DataItem::Address { symbol: module.declarations.symbol(&name), offset: 0, size: 8 }
                }
                Item::Bytes(bytes) => DataItem::Bytes(bytes.to_vec()),
                Item::Zeros(count) => DataItem::Zeros(count),
            };
            let items = items.into_iter().map(item).collect();
            let data =
                Data { read_only, alignment: align, ..Data::new(module.declare_symbol(name, thread_local)?, items) };
            module.define_data(data, if export { Linkage::Export } else { Linkage::Local })
        })
    }

    /// Exports `entry`, which calls a typeless function with arguments of these kinds, or of any kind for `None`.
    fn specialize(&mut self, function: &str, kinds: Vec<Option<String>>, entry: &str) -> PyResult<()> {
        let names = ["none", "bool", "int", "float"];
        let kind = |name: &String| choose("kind", name, &Kind::ALL, |kind| names[kind as usize]);
        let kinds = kinds.iter().map(|name| name.as_ref().map(kind).transpose()).collect::<PyResult<Vec<_>>>()?;
        self.declare(|module| tinsmith_typeless::specialize(module, function, &kinds, entry))
    }

    /// Raises `Error` unless the module is well formed.
    fn verify(&self) -> PyResult<()> {
        verify::module(self.finished()?).map_err(error)
    }

    /// Lowers typeless values and optimizes in place. Local definitions that nothing uses are dropped.
    #[pyo3(signature = (level = 2))]
    fn optimize(&mut self, py: Python<'_>, level: i64) -> PyResult<()> {
        let (mut module, level) = (self.finished()?.clone(), options::level(level)?);
        py.detach(|| {
            if module.declarations.dialects.is_complete() {
                module.lower_dialects()?;
            }
            tinsmith::optimize(&mut module, level)
        })
        .map_err(compile_error)?;
        self.inner = module;
        Ok(())
    }

    /// Compiles to "asm", "obj", "exe", "static", "shared", "ir", "dot" or "html", as text if that is text.
    #[pyo3(signature = (emit = "asm", **options))]
    fn compile<'py>(
        &self,
        py: Python<'py>,
        emit: &str,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (output, is_binary) = self.output(py, emit, options)?;
        let bytes = PyBytes::new(py, &output.bytes).into_any();
        if is_binary {
            Ok(bytes)
        } else {
            PyString::from_encoded_object(&bytes, None, Some(c"surrogateescape")).map(Bound::into_any)
        }
    }

    /// As `compile`, but writes a file, which can be run if it is a program.
    #[pyo3(signature = (path, emit = "asm", **options))]
    fn save(&self, py: Python<'_>, path: PathBuf, emit: &str, options: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        let saved = self.output(py, emit, options)?.0.save(&path);
        Ok(saved.map_err(|cause| {
            std::io::Error::new(cause.kind(), format!("cannot write `{}`: {cause}", path.display()))
        })?)
    }

    /// Compiles into this process. `imports` gives addresses or `ctypes` functions for names that are not defined.
    #[pyo3(signature = (imports = None, **options))]
    fn jit(
        &self,
        py: Python<'_>,
        imports: Option<&Bound<'_, PyDict>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Jit> {
        // The processor's own fault would end Python.
        let defaults = Options { trap_divisions: true, ..Options::for_host() };
        Jit::compile(py, self.finished()?, options::apply(defaults, options)?, imports)
    }

    /// The control-flow graph of a function as it is now.
    fn cfg(&self, function: &str) -> PyResult<Graph> {
        let tinsmith::Module { declarations, functions, .. } = self.finished()?;
        let found = functions.iter().find(|each| declarations.symbols[each.symbol].name() == function);
        let found = found.ok_or_else(|| error(format!("no function is named `{function}`")))?;
        Ok(Graph { dot: tinsmith_view::dot_of(declarations, [found]), svg: tinsmith_view::svg(declarations, found) })
    }
}

#[derive(FromPyObject)]
enum Item {
    Address(String),
    Bytes(PyBackedBytes),
    Zeros(u64),
}

/// A control-flow graph, which a notebook shows as a picture.
#[pyclass(module = "tinsmith", frozen, get_all)]
pub struct Graph {
    /// The graph for Graphviz.
    dot: String,
    /// The picture.
    svg: String,
}

#[pymethods]
impl Graph {
    fn _repr_svg_(&self) -> &str {
        &self.svg
    }

    fn __str__(&self) -> &str {
        &self.dot
    }
}
