//! Prints instructions for GNU as.

use crate::encode;
use crate::instructions::{FlagUse, Format, Inst, LaneField, Op, Size, Tail, View, field};
use crate::registers::{self, SP};
use tinsmith_machine::emit::Printer;
use tinsmith_machine::output::{Referent, RelocationKind};
use tinsmith_machine::stream::Label;
use tinsmith_machine::{Class, Register};

pub fn instruction(inst: &Inst, label: Option<Label>, printer: &mut Printer<'_>) {
    let Some(label) = label else {
        // The linker needs to find this call, though it has no field to fill in.
        if let Tail::Linked(RelocationKind::Arm64DescriptorCall, Referent::Symbol(symbol), _) = inst.tail {
            printer.text("\t.tlsdesccall ").symbol(symbol).text("\n");
        }
        line(inst, printer).text("\n");
        return;
    };
    let steps = encode::branch_steps(inst, printer.reach);
    for (index, (step, distance)) in steps.iter().enumerate() {
        line(step, printer);
        if let Format::ToLabel { .. } = step.op.row().format {
            printer.text(if step.op.row().slots.is_empty() { " " } else { ", " });
            if index + 1 == steps.len() {
                printer.label(label)
            } else {
                printer.text(".").offset(*distance)
            };
        }
        printer.text("\n");
    }
}

/// Prints all of an instruction but its label.
fn line<'a, 'b>(inst: &Inst, printer: &'a mut Printer<'b>) -> &'a mut Printer<'b> {
    let row = inst.op.row();
    printer.text("\t").text(row.name).text(if inst.op == Op::Branch { inst.condition.name() } else { "" });
    if let (Format::Ordered, Tail::Immediate(scale)) = (row.format, inst.tail) {
        printer.text(["b", "h", "", ""][scale as usize]);
    }
    let mut separator = " ";
    for slot in row.slots {
        let (each, size) = (inst.register(slot.field), slot.size.unwrap_or(inst.size));
        printer.text(std::mem::replace(&mut separator, ", "));
        match (row.format, inst.tail) {
            (_, Tail::Lanes { width, number }) => vector_register(each, slot.view, width, number, printer),
            (Format::WholeCopy, _) => printer.text("v").number(each.number()).text(".16b"),
            _ => register(each, size, may_be_stack_pointer(inst, slot.field), printer),
        };
    }
    match (row.format, inst.tail) {
        (Format::Text(text), _) => printer.text(separator).text(text),
        (Format::Select | Format::Set, _) => printer.text(separator).text(inst.condition.name()),
        (Format::Access { .. } | Format::Pair, _) => address(inst, printer.text(separator)),
        (Format::Ordered, _) => address(&Inst { tail: Tail::Immediate(0), ..*inst }, printer.text(separator)),
        (Format::FloatImmediate, Tail::Immediate(bits)) => {
            printer.text(&format!(", #{:?}", f64::from_bits(bits as u64)))
        }
        (Format::Logical { .. }, Tail::Immediate(bits)) => printer.text(&format!(", #{bits:#x}")),
        (Format::Lanes(LaneField::Left { .. } | LaneField::Right | LaneField::Window), Tail::Lanes { number, .. }) => {
            printer.text(", #").number(number)
        }
        (Format::Plain | Format::Lanes(_), _) | (_, Tail::None) => printer,
        _ => tail(inst, inst.size, printer.text(separator)),
    }
}

fn vector_register<'a, 'b>(
    each: Register,
    view: View,
    width: u8,
    position: u8,
    printer: &'a mut Printer<'b>,
) -> &'a mut Printer<'b> {
    let width = width + u8::from(view == View::Wider);
    let letter = ["b", "h", "s", "d"][usize::from(width)];
    if each.class() == Class::Int {
        return register(each, if width == 3 { Size::Double } else { Size::Word }, false, printer);
    }
    printer.text(if view == View::Table { "{" } else { "" });
    printer.text(if view == View::Scalar { letter } else { "v" }).number(each.number());
    match view {
        View::Scalar => printer,
        View::Table => printer.text(".16b}"),
        View::Whole | View::Wider => printer.text(".").number(16u8 >> width).text(letter),
        View::LowHalf => printer.text(".").number(8u8 >> width).text(letter),
        View::Lane => printer.text(".").text(letter).text("[").number(position).text("]"),
        View::FirstLane => printer.text(".").text(letter).text("[0]"),
    }
}

/// Whether the last register number stands for the stack pointer in this field, and not for zero.
fn may_be_stack_pointer(inst: &Inst, field: u8) -> bool {
    let row = inst.op.row();
    let is_plain_result = field == field::D && row.flags == FlagUse::Keeps;
    match (row.format, inst.tail) {
        (_, Tail::Shifted(..)) => false,
        (Format::Arithmetic, _) => is_plain_result || field == field::N,
        (Format::Logical { .. }, _) => is_plain_result,
        _ => inst.op == Op::MovStack,
    }
}

fn register<'a, 'b>(
    register: Register,
    size: Size,
    may_be_stack_pointer: bool,
    printer: &'a mut Printer<'b>,
) -> &'a mut Printer<'b> {
    match register {
        SP if may_be_stack_pointer => printer.text(if size == Size::Word { "wsp" } else { "sp" }),
        SP => printer.text(registers::name(register, size)).text("zr"),
        _ => printer.text(registers::name(register, size)).number(register.number()),
    }
}

fn address<'a, 'b>(inst: &Inst, printer: &'a mut Printer<'b>) -> &'a mut Printer<'b> {
    register(inst.register(field::N), Size::Double, true, printer.text("["));
    match inst.tail {
        Tail::Immediate(0) => printer.text("]"),
        Tail::Before(offset) => printer.text(", #").number(offset).text("]!"),
        Tail::After(offset) => printer.text("], #").number(offset),
        _ => tail(inst, Size::Double, printer.text(", ")).text("]"),
    }
}

/// `size` is that of a register which is not extended.
fn tail<'a, 'b>(inst: &Inst, size: Size, printer: &'a mut Printer<'b>) -> &'a mut Printer<'b> {
    const SHIFTS: [&str; 4] = [", lsl #", ", lsr #", ", asr #", ", ror #"];
    const EXTENSIONS: [&str; 8] = [", uxtb", ", uxth", ", uxtw", ", uxtx", ", sxtb", ", sxth", ", sxtw", ", sxtx"];
    if inst.tail.has_register() {
        let size = if let Tail::Extended(extension, _) = inst.tail { Size::of(extension.from) } else { size };
        register(inst.register(field::M), size, false, printer);
    }
    match inst.tail {
        Tail::REGISTER => printer,
        Tail::Immediate(value) => printer.text("#").number(value),
        Tail::Shifted(shift, count) => printer.text(SHIFTS[shift as usize]).number(count),
        Tail::Extended(extension, 0) => printer.text(EXTENSIONS[extension.number() as usize]),
        Tail::Extended(extension, count) => {
            printer.text(EXTENSIONS[extension.number() as usize]).text(" #").number(count)
        }
        Tail::Linked(kind, Referent::Symbol(symbol), offset) => {
            printer.text(operator(kind)).symbol(symbol).offset(offset)
        }
        Tail::Linked(kind, Referent::Own(_), offset) => printer.text(operator(kind)).literal(offset),
        Tail::Field { low, width } => printer.text("#").number(low).text(", #").number(width),
        Tail::Half { bits, shift: 0 } => printer.text("#").number(bits),
        Tail::Half { bits, shift } => printer.text("#").number(bits).text(SHIFTS[0]).number(shift),
        Tail::Conditional { immediate, flags } => {
            if let Some(value) = immediate {
                printer.text("#").number(value);
            }
            printer.text(", #").number(flags).text(", ").text(inst.condition.name())
        }
        Tail::None | Tail::Atomic { .. } | Tail::Lanes { .. } | Tail::Before(_) | Tail::After(_) | Tail::Frame(..) => {
            unreachable!("{inst:?} has no text")
        }
    }
}

/// What comes before a symbol to ask for a relocation.
fn operator(kind: RelocationKind) -> &'static str {
    match kind {
        RelocationKind::Arm64AddLow | RelocationKind::Arm64LoadLow => ":lo12:",
        RelocationKind::Arm64GotPage => ":got:",
        RelocationKind::Arm64GotLow => ":got_lo12:",
        RelocationKind::Arm64ThreadOffsetHigh => ":tprel_g1:",
        RelocationKind::Arm64ThreadOffsetLow => ":tprel_g0_nc:",
        RelocationKind::Arm64GotThreadOffsetPage => ":gottprel:",
        RelocationKind::Arm64GotThreadOffsetLow => ":gottprel_lo12:",
        RelocationKind::Arm64DescriptorPage => ":tlsdesc:",
        RelocationKind::Arm64DescriptorLoadLow | RelocationKind::Arm64DescriptorAddLow => ":tlsdesc_lo12:",
        _ => "",
    }
}
