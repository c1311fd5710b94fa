//! Stands in for `web.rs` without the feature `web`. `features::check` refuses a compile before it gets here.

use crate::watch::Report;
use crate::{Error, Module, Options, Target, VectorSupport};

pub(crate) fn vector_support(_: Target) -> VectorSupport {
    unreachable!()
}

pub(crate) fn narrow_pointers(_: &mut Module) {
    unreachable!()
}

pub(crate) fn compile(_: &mut Module, _: &Options, _: &mut Report) -> Result<Vec<u8>, Error> {
    unreachable!()
}
