//! The patterns that improve a block once its registers are known.

use crate::instructions::{FlagUse, Format, Inst, Op, Size, Tail, field};
use crate::registers::{ENVIRONMENT, FLOAT_ARGUMENTS, INT_ARGUMENTS, RESULT_BUFFER, SP};
use crate::{Arm64, frame, immediates, moves, pseudo};
use tinsmith_machine::RegisterSet;
use tinsmith_machine::peephole::{Footprint, Inspect, Pattern, repeated_comparison};

type Window<'a> = tinsmith_machine::peephole::Window<'a, Inst>;

/// How far apart two instructions that become one may be.
const FARTHEST_PARTNER: usize = 4;
const COMPARISONS: &[u16] = &[Op::Cmp as u16, Op::Cmn as u16, Op::Tst as u16, Op::Fcmp as u16, Op::FcmpZero as u16];
const PAIRABLE: &[u16] = &[
    Op::Ldr as u16,
    Op::Str as u16,
    Op::LdrFloat as u16,
    Op::StrFloat as u16,
    Op::LdrVector as u16,
    Op::StrVector as u16,
];

pub const PATTERNS: &[Pattern<Inst>] = &[
    Pattern { name: "repeated-comparison", opcodes: COMPARISONS, apply: repeated_comparison },
    Pattern { name: "forward-result", opcodes: &[Op::Mov as u16], apply: forward_result },
    Pattern { name: "pair-accesses", opcodes: PAIRABLE, apply: pair_accesses },
    Pattern { name: "step-in-access", opcodes: &[Op::Add as u16, Op::Sub as u16], apply: step_in_access },
];

/// `add a, b, c; mov d, a` → `add d, b, c`
fn forward_result(window: &mut Window<'_>) -> Option<()> {
    let Inst { size: Size::Double, registers: [to, _, from, _], .. } = window.current() else { return None };
    let maker = window.before(1).filter(|maker| maker.register(field::D) == from)?;
    let (row, result) = (maker.op.row(), maker.op.row().slots.first()?);
    let is_plain = result.is_written && !result.is_read && !matches!(row.format, Format::Pair | Format::Pseudo);
    (is_plain && !steps_base(&maker) && window.is_dead(from))
        .then(|| window.replace_before(1, maker.on([to])).remove())?
}

/// `ldr a, [p]; ldr b, [p, 8]` → `ldp a, b, [p]`, and likewise for stores
fn pair_accesses(window: &mut Window<'_>) -> Option<()> {
    let second = window.current();
    let is_alike = |first: &Inst| (first.op, first.size) == (second.op, second.size) && !first.is_volatile;
    let (distance, first, pair) = (1..=FARTHEST_PARTNER).find_map(|distance| {
        let first = frame::resolved(window.frame, window.before(distance).filter(is_alike)?);
        Some((distance, first, as_pair(first, frame::resolved(window.frame, second))?))
    })?;
    // The first load must leave the second its base and its destination.
    if second.is_volatile
        || !(first.footprint().writes & (pair.footprint().reads | second.footprint().writes)).is_empty()
    {
        None
    } else if window.can_cross(&first, distance) {
        window.remove_before(distance).replace(pair)
    } else {
        window.can_cross(&second, distance).then(|| window.replace_before(distance, pair).remove())?
    }
}

/// The one access that does what two of the same kind do.
#[inline]
fn as_pair(first: Inst, second: Inst) -> Option<Inst> {
    let (Tail::Immediate(one), Tail::Immediate(other)) = (first.tail, second.tail) else { return None };
    let (lower, upper) = if one < other { (first, second) } else { (second, first) };
    let is_adjacent =
        first.register(field::N) == second.register(field::N) && one.abs_diff(other) == 1 << first.scale();
    moves::paired(lower, upper.register(field::D)).filter(|pair| is_adjacent && pseudo::reaches(pair, one.min(other)))
}

/// `ldr a, [p]; add p, p, 8` → `ldr a, [p], 8`, and `ldr a, [p, 8]; add p, p, 8` → `ldr a, [p, 8]!`
fn step_in_access(window: &mut Window<'_>) -> Option<()> {
    let add @ Inst { size: Size::Double, registers: [to, base, ..], tail: Tail::Immediate(amount), .. } =
        window.current()
    else {
        return None;
    };
    let step = Some(if add.op == Op::Add { amount } else { -amount }).filter(|_| to == base)?;
    let mut earlier = (1..=FARTHEST_PARTNER).map_while(|distance| Some((distance, window.before(distance)?)));
    let (distance, access) = earlier.find(|(_, inst)| !inst.footprint().commutes_with(add.footprint()))?;
    let fits = match access.op.row().format {
        Format::Access { .. } => immediates::unscaled_offset(step).is_some(),
        format => format == Format::Pair && pseudo::reaches(&access, step),
    };
    let tail = match access.tail {
        Tail::Immediate(0) => Tail::After(step as i32),
        Tail::Immediate(offset) if offset == step => Tail::Before(step as i32),
        _ => return None,
    };
    // The result is not defined if the base register is also loaded or stored.
    let is_moved = access.op.row().slots.iter().any(|slot| access.register(slot.field) == base);
    (fits && !is_moved).then(|| window.replace_before(distance, Inst { tail, ..access }).remove())?
}

fn steps_base(inst: &Inst) -> bool {
    matches!(inst.tail, Tail::Before(_) | Tail::After(_))
}

impl Inspect for Inst {
    fn footprint(&self) -> Footprint {
        let (row, base, mut footprint) = (self.op.row(), self.register(field::N), Footprint::default());
        for slot in row.slots {
            footprint.reads |= if slot.is_read { self.register(slot.field).into() } else { RegisterSet::EMPTY };
            footprint.writes |= if slot.is_written { self.register(slot.field).into() } else { RegisterSet::EMPTY };
        }
        footprint.reads |= if self.tail.has_register() { self.register(field::M).into() } else { RegisterSet::EMPTY };
        match (self.op, row.format) {
            (Op::Bl | Op::Blr, _) => {
                let arguments = RegisterSet::of(&INT_ARGUMENTS) | RegisterSet::of(&FLOAT_ARGUMENTS);
                Footprint::of_call::<Arm64>(arguments | RESULT_BUFFER | ENVIRONMENT | SP | footprint.reads)
            }
            (Op::Ret | Op::Br | Op::JumpToSymbol | Op::Brk, _) => Footprint::ANYTHING,
            (Op::ThreadOffset | Op::CopyLoop | Op::Allocate | Op::Release, _) => Footprint::ANYTHING,
            (Op::UpdateLoop | Op::CompareExchangeLoop | Op::DmbAll | Op::DmbLoads, _) | (_, Format::Ordered) => {
                Footprint::ANYTHING
            }
            (Op::Address, _) => Footprint { reads: base.into(), ..footprint },
            (_, Format::Access { .. } | Format::Pair) => Footprint {
                reads: footprint.reads | base,
                writes: if steps_base(self) { footprint.writes | base } else { footprint.writes },
                reads_memory: true,
                writes_memory: footprint.writes.is_empty() || self.is_volatile,
            },
            _ => footprint,
        }
    }

    #[inline]
    fn reads_flags(&self) -> bool {
        matches!(self.op.row().flags, FlagUse::Reads | FlagUse::Updates)
    }

    #[inline]
    fn writes_flags(&self) -> bool {
        matches!(self.op.row().flags, FlagUse::Writes | FlagUse::Updates)
    }
}
