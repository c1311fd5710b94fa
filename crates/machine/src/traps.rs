//! Follows the instructions that trap on purpose from selection to the trap table.
//!
//! A marked access traps by faulting. A `trap_if` is a branch in the middle of its block, to a trap instruction after
//! the function's last block, so it costs the allocator and the layout nothing.

use crate::Target;
use crate::frame::Frame;
use crate::stream::{Item, Label, Stream};
use tinsmith_ir::{Location, SourceLocation, TrapCode};

/// Instructions that trap on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrapSite {
    /// Where they start in the function's code.
    pub offset: u32,
    /// How many bytes they take. An access may come with the instructions that compute its address.
    pub length: u32,
    /// Why they trap.
    pub code: TrapCode,
    /// Where in the source they come from.
    pub location: Option<SourceLocation>,
}

/// How an instruction traps on purpose, if it does. It fits in the padding beside an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hazard(u32);

impl Hazard {
    /// It does not.
    pub const NONE: Self = Self(0);
    const FAULTS: u32 = 1 << 30;
    const BRANCHES: u32 = 1 << 31;

    /// The instruction itself raises a signal.
    pub(crate) fn faulting(code: TrapCode) -> Self {
        Self(Self::FAULTS | code.number())
    }

    /// The instruction is a conditional branch to a trap.
    pub(crate) fn branching(code: TrapCode) -> Self {
        Self(Self::BRANCHES | code.number())
    }

    fn code(self) -> TrapCode {
        TrapCode::from_number(self.0 & !(Self::FAULTS | Self::BRANCHES)).expect("a hazard is made from a code")
    }
}

/// A trap instruction that branches lead to.
#[derive(Clone, Copy)]
pub(crate) struct Stub {
    label: Label,
    code: TrapCode,
    location: Location,
    is_framed: bool,
}

impl<T: Target> Stream<T> {
    /// Appends an instruction that has a hazard.
    pub(crate) fn hazardous(&mut self, inst: T::Inst, hazard: Hazard, at: Location, is_framed: bool, frame: &Frame) {
        let code = hazard.code();
        if hazard.0 & Hazard::BRANCHES == 0 {
            return self.trap_site(inst, code, at, frame);
        }
        // Sharing a stub among branches with one location would make the code depend on debug information.
        let label = self.new_label();
        self.stubs.push(Stub { label, code, location: at, is_framed });
        T::branch(self, inst, false, label);
    }

    fn trap_site(&mut self, inst: T::Inst, code: TrapCode, location: Location, frame: &Frame) {
        self.items.push(Item::TrapStart(code, location));
        T::expand(self, inst, frame);
        self.items.push(Item::TrapEnd);
    }

    /// Appends the stubs, each under the unwinding rules of its branches.
    pub(crate) fn place_stubs(&mut self, mut has_frame_rules: bool, frame: &Frame) {
        let mut stubs = std::mem::take(&mut self.stubs);
        for Stub { label, code, location, is_framed } in stubs.drain(..) {
            self.place(label);
            if std::mem::replace(&mut has_frame_rules, is_framed) != is_framed {
                self.switch_rules(frame, is_framed);
            }
            self.locate(location);
            self.trap_site(T::trap(), code, location, frame);
        }
        self.stubs = stubs;
    }
}
