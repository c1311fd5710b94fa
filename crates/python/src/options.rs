//! Reads the compiler's options from keyword arguments, and types from their names.

use crate::errors::{choose, value_error};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tinsmith::options::{parse_cpu, parse_level, parse_syntax};
use tinsmith::{Level, Options, Signature, Type};

pub fn level(number: i64) -> PyResult<Level> {
    parse_level(&number.to_string()).map_err(value_error)
}

pub fn ty(name: &str) -> PyResult<Type> {
    choose("type", name, &Type::ALL, Type::name)
}

/// A last parameter `...` makes it variadic.
pub fn signature(params: &[String], results: &[String]) -> PyResult<Signature> {
    let fixed = params.strip_suffix(&["...".into()]);
    let types = |names: &[String]| names.iter().map(|name| ty(name)).collect::<PyResult<Vec<_>>>();
    let signature = Signature::new(&types(fixed.unwrap_or(params))?, &types(results)?);
    Ok(Signature { fixed_params: fixed.map(|fixed| fixed.len() as u32), ..signature })
}

/// Changes the options that the keywords name.
pub fn apply(mut options: Options, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Options> {
    for (key, value) in keywords.into_iter().flatten() {
        let name = || value.extract::<&str>();
        match key.extract::<&str>()? {
            "level" => options.level = level(value.extract()?)?,
            "target" => options.target = name()?.parse().map_err(value_error)?,
            "cpu" => options.cpu = parse_cpu(name()?).map_err(value_error)?,
            "syntax" => options.syntax = parse_syntax(name()?).map_err(value_error)?,
            "regalloc" => options.register_allocator = name()?.parse().map_err(value_error)?,
            "pic" => options.pic = value.extract()?,
            "debug" => options.debug = value.extract()?,
            "verify" => options.verify = value.extract()?,
            "checked" => options.checked = value.extract()?,
            "builtins" => options.builtins = value.extract()?,
            "fp_contract" => options.fp_contract = value.extract()?,
            "omit_frame_pointer" => options.omit_frame_pointer = value.extract()?,
            "function_sections" => options.function_sections = value.extract()?,
            "whole_program" => options.whole_program = value.extract()?,
            "keep_visible" => options.keep_visible = value.extract()?,
            "single_threaded" => options.single_threaded = value.extract()?,
            "stack_size" => options.stack_size = value.extract()?,
            "threads" => options.threads = value.extract()?,
            "functions" => options.functions = value.extract()?,
            "link_files" => options.linking.files = value.extract()?,
            "libraries" => options.linking.libraries = value.extract()?,
            "library_folders" => options.linking.library_folders = value.extract()?,
            "linker" => options.linking.linker = value.extract()?,
            "linker_arguments" => options.linking.arguments = value.extract()?,
            other => return Err(PyTypeError::new_err(format!("there is no option `{other}`"))),
        }
    }
    Ok(options)
}
