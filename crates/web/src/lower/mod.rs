//! Brings functions down to what both formats can write.
//!
//! Before optimization, `ptr` becomes 32 bits in memory, and aggregates and variable arguments become addresses. After
//! it, what a format lacks is expanded, and every address becomes an `i32`.

mod addresses;
mod calls;
mod constructors;
mod needs;
mod operations;
mod pointers;
mod signatures;
mod switches;
mod tail_calls;
mod vector_words;

pub(crate) use needs::{Features, Reference};
pub(crate) use operations::{MEMORY_END, compare_with_themselves};
pub use pointers::narrow_pointers;
pub use signatures::Signatures;

use crate::plan::frame::Frame;
use crate::{Format, Settings, WebError};
use tinsmith_graph::Cfg;
use tinsmith_ir::{Declarations, Function, Module, Observer};

/// Does what concerns the whole module before optimization. Each function then has to go through
/// [`Signatures::lower`].
pub fn prepare(module: &mut Module, format: Format) -> Result<Signatures, WebError> {
    if module.declarations.has_wide_pointers {
        return Err(WebError::WidePointers);
    }
    tail_calls::prepare(module)?;
    constructors::add_callers(module);
    narrow_pointers(module);
    Ok(Signatures::new(&mut module.declarations, format))
}

/// A function that is ready to be written. Its addresses are `i32`s, so it is not valid IR.
pub struct Lowered {
    pub(crate) function: Function,
    pub(crate) frame: Frame,
    pub(crate) references: Vec<Reference>,
    pub(crate) features: Features,
}

/// Lowers optimized functions on one thread, with memory that is reused between them.
#[derive(Default)]
pub struct Legalizer {
    cfg: Cfg,
    addresses: addresses::Narrower,
}

impl Legalizer {
    /// Lowers a function that has come through [`Signatures::lower`].
    pub fn run(
        &mut self,
        mut function: Function,
        declarations: &Declarations,
        settings: Settings,
        observer: &mut dyn Observer,
    ) -> Result<Lowered, WebError> {
        observer.begin("legalize");
        operations::expand(&mut function, declarations, settings)?;
        observer.changed(&function);
        observer.begin("narrow-addresses");
        self.cfg.compute(&function);
        let order = self.cfg.reverse_postorder();
        calls::use_carriers(&mut function, order, declarations, settings)?;
        self.addresses.run(&mut function, &self.cfg);
        needs::survey(function, order, declarations)
    }
}
