//! The native part of the Python package. `tinsmith/_native.pyi` describes it as Python sees it.

#![cfg(feature = "extension")]

mod builder;
mod errors;
mod instructions;
mod jit;
mod module;
mod options;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::builder::{Block, Builder, Slot, Value, Variable};
    #[pymodule_export]
    use super::errors::{Error, Trap};
    #[pymodule_export]
    use super::instructions::opcodes;
    #[pymodule_export]
    use super::jit::{Function, Jit};
    #[pymodule_export]
    use super::module::{Graph, Module, parse, read};
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::instructions::add_methods(module.py())
    }
}
