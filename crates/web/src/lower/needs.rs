//! Finds what a lowered function needs of its module: symbols, a frame, memory and the table.

use super::{Lowered, MEMORY_END};
use crate::WebError;
use crate::plan::frame::Frame;
use tinsmith_ir::{Block, Declarations, Function, Opcode, SignatureId, Symbol};

/// A use of a symbol.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    Call(Symbol, SignatureId),
    Address(Symbol),
}

/// The parts of a module that only some code needs.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub memory: bool,
    pub table: bool,
    pub traps: bool,
    /// Whether it looks at the bits of floats, and so can tell one NaN from another.
    pub float_bits: bool,
}

impl Features {
    pub fn with(self, other: Self) -> Self {
        Self {
            memory: self.memory || other.memory,
            table: self.table || other.table,
            traps: self.traps || other.traps,
            float_bits: self.float_bits || other.float_bits,
        }
    }
}

pub fn survey(function: Function, order: &[Block], declarations: &Declarations) -> Result<Lowered, WebError> {
    use Opcode::*;
    let (mut frame, mut references, mut features) = (Frame::default(), Vec::new(), Features::default());
    for inst in order.iter().flat_map(|&block| function.insts(block)) {
        let node = &function[inst];
        features.memory |= matches!(node.op, Load | Store | Copy | Move | Fill);
        match node.op {
            Call | TailCall => {
                references.push(Reference::Call(function[function.operands(inst)[0]].symbol(), node.signature()))
            }
            CallIndirect | TailCallIndirect => features.table = true,
            Alloca | Release => frame.is_dynamic = true,
            Trap | TrapIf => features.traps = true,
            Store | Copysign => features.float_bits |= function.ty(node.second()).is_float(),
            Bitcast => features.float_bits |= function.ty(node.first()).is_float(),
            _ => {}
        }
        let mut is_callee = node.op.is_direct_call();
        function.for_each_use(inst, |value| match &function[value] {
            _ if std::mem::take(&mut is_callee) => {}
            used if used.op == SymbolAddr && used.symbol() != MEMORY_END => {
                references.push(Reference::Address(used.symbol()));
            }
            used if used.op == SlotAddr => frame.place(&function, used.slot()),
            _ => {}
        });
    }
    let name = || declarations.symbols[function.symbol].name();
    WebError::check_size(frame.size, Function::MAX_FRAME_SIZE, "bytes", || format!("the frame of `{}`", name()))?;
    references.sort_unstable();
    references.dedup();
    for &(Reference::Call(symbol, _) | Reference::Address(symbol)) in &references {
        let callee = &declarations.symbols[symbol];
        if callee.returns_twice && !callee.is_defined() {
            return Err(WebError::ReturnsTwice { function: name().into(), callee: callee.name().into() });
        }
    }
    Ok(Lowered { function, frame, references, features })
}
