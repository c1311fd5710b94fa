//! Hides globals where the optimizer has dropped or delayed a store.
//!
//! A global's own entry has one location for the whole program. So a function with such code lists the globals that it
//! refers to once more, each with a location list that leaves that code out.

use super::Compiled;
use super::instances::Instance;
use super::unit::{UnitWriter, string};
use gimli::write::UnitEntryId;
use tinsmith_machine::debug::{Piece, Site, Span};

/// A function lists at most this many globals.
const MOST_GLOBALS: usize = 64;

impl UnitWriter<'_> {
    /// `entry` is that of a function or an inlined call, and has all its other variables.
    pub fn hide_stale_globals(&mut self, entry: UnitEntryId, function: Compiled<'_>, instance: &Instance) {
        let code = function.code;
        let is_in_instance = |&(start, end): &(u32, u32)| {
            let next = instance.stretches.partition_point(|stretch| stretch.1 <= start);
            instance.stretches.get(next).is_some_and(|stretch| stretch.0 < end)
        };
        let gaps: Vec<_> = code.stale.iter().copied().filter(is_in_instance).collect();
        if gaps.is_empty() {
            return;
        }
        let program = self.program;
        let globals =
            code.symbols.iter().flat_map(|&symbol| program.globals[symbol].iter().map(move |&id| (symbol, id)));
        for (symbol, id) in globals.take(MOST_GLOBALS) {
            if !self.has_child_named(entry, &self.info.variable(id).name) {
                let address = Piece::whole(Site::SymbolAddress(symbol, 0));
                let spans = Span::around(gaps.iter().copied(), code.end().point, address);
                let child = self.artificial_variable(entry, id);
                self.set_spans(child, function, &spans, &[0], 0);
            }
        }
    }

    fn has_child_named(&self, entry: UnitEntryId, name: &str) -> bool {
        let name = string(name);
        self.unit.get(entry).children().any(|&child| self.unit.get(child).get(gimli::DW_AT_name) == Some(&name))
    }
}
