//! Reads the compiler's options from keyword arguments, and types from their names.

use crate::errors::{choose, value_error};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};
use tinsmith::options::parse_level;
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

/// The keywords that take a list, each with the name under which [`Options::set`] adds an item.
const LISTS: &[(&str, &str)] = &[
    ("keep_visible", "keep-visible"),
    ("link_files", "link-file"),
    ("libraries", "library"),
    ("library_folders", "library-folder"),
    ("linker_arguments", "link-arg"),
];

/// Changes the options that the keywords name. `None` leaves one as it is.
pub fn apply(mut options: Options, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Options> {
    for (key, value) in keywords.into_iter().flatten() {
        let key = key.extract::<&str>()?;
        if key == "functions" {
            options.functions = value.extract()?;
        } else if let Some((_, name)) = LISTS.iter().find(|list| list.0 == key) {
            let items: Vec<Bound<'_, PyAny>> = value.extract()?;
            items.iter().try_for_each(|item| set(&mut options, name, item))?;
        } else {
            let name = if key == "threads" { "jobs".into() } else { key.replace('_', "-") };
            if name == "emit" || !Options::names().any(|known| known == name) {
                return Err(PyTypeError::new_err(format!("there is no option `{key}`")));
            }
            set(&mut options, &name, &value)?;
        }
    }
    Ok(options)
}

fn set(options: &mut Options, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
    let text = match () {
        () if value.is_none() => return Ok(()),
        () if value.is_instance_of::<PyInt>() => value.str()?.to_str()?.to_lowercase(),
        () => value.py().import("os")?.call_method1("fspath", (value,))?.extract()?,
    };
    options.set(name, &text).map_err(value_error)
}
