//! The library's errors and traps, as Python exceptions.

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use std::fmt::Display;
use tinsmith_typeless::Reason;

pyo3::create_exception!(tinsmith, Error, PyException, "A module cannot be read, built or compiled.");
pyo3::create_exception!(tinsmith, Trap, Error, "Compiled code has trapped.");

/// Gives an exception its `file`, `line` and `column`.
fn located(exception: PyErr, place: Option<(&str, usize, usize)>) -> PyErr {
    Python::attach(|py| {
        let value = exception.value(py);
        value.setattr("file", place.map(|place| place.0))?;
        value.setattr("line", place.map(|place| place.1))?;
        value.setattr("column", place.map(|place| place.2))
    })
    .err()
    .unwrap_or(exception)
}

pub fn error(message: impl Display) -> PyErr {
    located(Error::new_err(message.to_string()), None)
}

pub fn compile_error(cause: impl Into<tinsmith::Error>) -> PyErr {
    match cause.into() {
        tinsmith::Error::Source(mistake) => {
            let text = mistake.render(false);
            let exception = Error::new_err(text.trim_start_matches("error: ").to_owned());
            located(exception, Some((&mistake.file, mistake.line, mistake.column)))
        }
        other => error(other),
    }
}

pub fn value_error(message: impl Display) -> PyErr {
    PyValueError::new_err(message.to_string())
}

pub fn trap_error(py: Python<'_>, trap: &tinsmith::Trap) -> PyErr {
    let position = trap.location.as_ref().and_then(|location| location.position.as_ref());
    let place = position.map(|position| (position.file.as_str(), position.line as usize, position.column as usize));
    let exception = located(Trap::new_err(trap.to_string()), place);
    let reason = Reason::of(trap.code).map(|reason| reason.to_string());
    let described = exception.value(py).setattr("code", trap.code.to_string());
    described.and_then(|()| exception.value(py).setattr("reason", reason)).err().unwrap_or(exception)
}

/// The item with a name, or an error that lists the names.
pub fn choose<T: Copy>(what: &str, name: &str, all: &[T], name_of: impl Fn(T) -> &'static str) -> PyResult<T> {
    all.iter().copied().find(|&each| name_of(each) == name).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|&each| name_of(each)).collect();
        value_error(format!("unknown {what} `{name}`: expected one of {}", names.join(", ")))
    })
}
