//! Stands in for `views.rs` without the feature `view`. `features::check` refuses a compile before it gets here.

use crate::{Declarations, Error, Function, Module, Options, Symbol};

pub(crate) struct Stage;

pub(crate) fn text_stage(_: &'static str, _: String) -> Stage {
    unreachable!()
}

pub(crate) fn function_stage(_: &str, _: &Declarations, _: &Function) -> Stage {
    unreachable!()
}

pub(crate) fn locate_by_value(_: &mut Function) {
    unreachable!()
}

pub(crate) fn explain_assembly(_: &Declarations, _: &Function, _: &str) -> String {
    unreachable!()
}

pub(crate) fn graphs(_: &Module, _: &Options) -> Result<Vec<u8>, Error> {
    unreachable!()
}

pub(crate) fn page(_: &Declarations, _: &Options, _: Vec<(Symbol, Stage)>) -> Result<Vec<u8>, Error> {
    unreachable!()
}
