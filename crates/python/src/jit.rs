//! Compiled functions that Python calls.
//!
//! A small function is compiled for each, which loads its arguments from an array of cells, calls it, and stores its
//! results there. So any signature of scalars needs just one kind of call from Rust.

#![allow(unsafe_code)]

use crate::errors::{compile_error, error, trap_error};
use crate::instructions::fitted;
use pyo3::IntoPyObjectExt;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyKeyError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyTuple};
use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::sync::{Mutex, PoisonError};
use tinsmith::{
    AbiType, FunctionBuilder, Imports, Level, Linkage, Module, Options, Passing, Signature, Type, catch_traps, eval,
};

type Cell = i128;
type Caller = unsafe extern "C" fn(*const c_void, *mut Cell);

/// A module that is compiled into this process. `jit["name"]` is an exported function.
#[pyclass(module = "tinsmith", frozen)]
pub struct Jit {
    code: tinsmith::Jit,
    signatures: HashMap<String, Signature>,
    /// The code that calls functions of each signature.
    callers: Mutex<HashMap<Signature, (tinsmith::Jit, Caller)>>,
    /// A `ctypes` callback lasts as long as its object.
    _imports: Vec<Py<PyAny>>,
}

/// An integer, or where a `ctypes` function or pointer points.
fn address_of(object: &Bound<'_, PyAny>) -> PyResult<usize> {
    if object.is_instance_of::<PyInt>() {
        return object.extract();
    }
    let ctypes = object.py().import("ctypes")?;
    let pointer = ctypes.call_method1("cast", (object, ctypes.getattr("c_void_p")?));
    pointer
        .map_err(|_| PyTypeError::new_err("an import is an address, or a `ctypes` function or pointer"))?
        .getattr("value")?
        .extract()
}

/// The handler of checked arithmetic. The library's own would abort Python; after this one, the code traps.
extern "C" fn let_trap(_file: *const c_char, _line: u32, _operation: *const c_char) {}

impl Jit {
    pub fn compile(
        py: Python<'_>,
        module: &Module,
        mut options: Options,
        imports: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (mut bound, mut kept) = (Imports::new(), Vec::new());
        for (name, object) in imports.into_iter().flatten() {
            bound.bind(name.extract()?, address_of(&object)? as *const c_void);
            kept.push(object.unbind());
        }
        if options.checked && options.checked_handler.is_none() {
            bound.bind(options.checked_handler.insert("tinsmith.let_trap".into()), let_trap as *const c_void);
        }
        let declarations = &module.declarations;
        let signatures =
            module.functions.iter().map(|function| (&declarations.symbols[function.symbol], function.signature));
        let signatures = signatures.filter(|(symbol, _)| symbol.linkage != Linkage::Local);
        let signatures =
            signatures.map(|(symbol, id)| (symbol.name().into(), declarations.signatures[id].clone())).collect();
        let code = py.detach(|| tinsmith::Jit::compile(module.clone(), &options, &bound)).map_err(compile_error)?;
        Ok(Self { code, signatures, callers: Mutex::default(), _imports: kept })
    }

    fn caller(&self, signature: &Signature) -> Result<Caller, tinsmith::Error> {
        let mut callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, caller)) = callers.get(signature) {
            return Ok(caller);
        }
        let mut module = Module::new();
        let mut builder = FunctionBuilder::new(&mut module, "caller");
        builder.export();
        let ([callee, cells], entry) = ([Type::Ptr; 2].map(|ty| builder.add_param(ty)), builder.create_block());
        builder.switch_to_block(entry);
        let offsets = || (0..).step_by(size_of::<Cell>());
        let args: Vec<_> = signature
            .params
            .iter()
            .zip(offsets())
            .map(|(param, offset)| builder.load(param.ty, cells, offset))
            .collect();
        for (&result, offset) in builder.call_indirect(callee, signature, &args).iter().zip(offsets()) {
            builder.store(cells, offset, result);
        }
        builder.return_(&[]);
        builder.finalize()?;
        let code =
            tinsmith::Jit::compile(module, &Options { level: Level::O0, ..Options::for_host() }, &Imports::new())?;
        let caller = code.function("caller")?;
        callers.insert(signature.clone(), (code, caller));
        Ok(caller)
    }
}

#[pymethods]
impl Jit {
    fn __getitem__(this: Py<Self>, name: &str) -> PyResult<Function> {
        let jit = this.get();
        let (signature, address) = (jit.signatures.get(name).cloned())
            .zip(jit.code.address(name))
            .ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        let is_scalar = |each: &AbiType| !each.ty.is_vector() && !matches!(each.passing, Passing::Aggregate(_));
        if signature.fixed_params.is_some() || !signature.params.iter().chain(&signature.results).all(is_scalar) {
            return Err(error(format!(
                "`{name}` is variadic or has a vector or an aggregate: give its `address` to `ctypes`"
            )));
        }
        let caller = jit.caller(&signature).map_err(compile_error)?;
        Ok(Function { name: name.into(), signature, address: address as usize, caller, _jit: this })
    }

    /// The address of an exported function or data, which is valid as long as this object is.
    fn address(&self, name: &str) -> PyResult<usize> {
        self.code.address(name).map(|address| address as usize).ok_or_else(|| PyKeyError::new_err(name.to_owned()))
    }
}

/// A compiled function. It gives `None`, its one result or a tuple, and raises `Trap` if it traps.
#[pyclass(module = "tinsmith", frozen)]
pub struct Function {
    name: String,
    signature: Signature,
    /// Where its code starts.
    #[pyo3(get)]
    address: usize,
    caller: Caller,
    _jit: Py<Jit>,
}

/// A buffer that is passed by its address is added to `buffers`, which keeps it in place.
fn to_cell(arg: &Bound<'_, PyAny>, ty: Type, buffers: &mut Vec<PyUntypedBuffer>) -> PyResult<Cell> {
    if ty.is_float() {
        return Ok(eval::float_bits(ty, arg.extract()?).into());
    }
    if ty != Type::Ptr || arg.is_instance_of::<PyInt>() {
        return fitted(arg.extract()?, ty);
    }
    let buffer = PyUntypedBuffer::get(arg)?;
    if !buffer.is_c_contiguous() {
        return Err(PyValueError::new_err("a buffer has to be contiguous"));
    }
    let address = buffer.buf_ptr() as usize;
    buffers.push(buffer);
    Ok(address as Cell)
}

fn from_cell(py: Python<'_>, cell: Cell, AbiType { ty, passing }: AbiType) -> PyResult<Py<PyAny>> {
    match ty {
        Type::I128 => cell.into_py_any(py),
        Type::F32 | Type::F64 => eval::float_value(ty, cell as u64 & ty.mask()).into_py_any(py),
        _ if ty == Type::Ptr || passing == Passing::Unsigned => (cell as u64 & ty.mask()).into_py_any(py),
        _ => ty.signed(cell as u64 & ty.mask()).into_py_any(py),
    }
}

#[pymethods]
impl Function {
    #[pyo3(signature = (*args))]
    fn __call__(&self, py: Python<'_>, args: &Bound<'_, PyTuple>) -> PyResult<Py<PyAny>> {
        let (Signature { params, results, .. }, mut buffers) = (&self.signature, Vec::new());
        if args.len() != params.len() {
            return Err(PyTypeError::new_err(format!(
                "`{}` takes {} arguments, not {}",
                self.name,
                params.len(),
                args.len()
            )));
        }
        let mut cells = vec![0; params.len().max(results.len())];
        for ((cell, arg), param) in cells.iter_mut().zip(args).zip(params) {
            *cell = to_cell(&arg, param.ty, &mut buffers)?;
        }
        // SAFETY: the caller is built for this signature and these cells, the user vouches for what the code does, and
        // the closure owns nothing.
        let outcome =
            py.detach(|| unsafe { catch_traps(|| (self.caller)(self.address as *const c_void, cells.as_mut_ptr())) });
        outcome.map_err(|trap| trap_error(py, &trap))?;
        let mut values = cells.iter().zip(results).map(|(&cell, &result)| from_cell(py, cell, result));
        match results.len() {
            0 | 1 => values.next().unwrap_or_else(|| Ok(py.None())),
            _ => PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?.into_py_any(py),
        }
    }

    fn __repr__(&self) -> String {
        format!("<compiled function {}{}>", self.name, tinsmith::text::print_signature(&self.signature))
    }
}
