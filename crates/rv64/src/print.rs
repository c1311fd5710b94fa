//! Prints instructions for GNU as, which compresses them itself.

use crate::encode;
use crate::instructions::{Base, Format, Inst, Op};
use crate::registers::{self, RA, SCRATCH, ZERO};
use tinsmith_machine::Register;
use tinsmith_machine::emit::Printer;
use tinsmith_machine::stream::Label;

/// The linker must not shorten the code, which then is the same as in an object that Tinsmith writes.
pub const DIRECTIVES: [&str; 2] = ["\t.option push\n\t.option rvc\n\t.option norelax\n", "\t.option pop\n"];

pub fn instruction(inst: &Inst, label: Option<Label>, printer: &mut Printer<'_>) {
    if let Some(label) = label {
        return branch(inst, label, printer);
    }
    let Inst { op, rd, rs1, rs2, base, immediate, .. } = *inst;
    if let (Op::Jalr, Base::Symbol(symbol)) = (op, base) {
        printer.text(if rd == ZERO { "\ttail " } else { "\tcall " }).symbol(symbol).text("\n");
        return;
    }
    upper_part(inst, printer);
    let name = op.row().name;
    match op.row().format {
        Format::Immediate if op == Op::Addi && base == Base::Register && rs1 == ZERO && rd != ZERO => {
            start("li", &[rd], printer).text(", ").number(immediate)
        }
        _ if op == Op::Addi && base == Base::Register && immediate == 0 => start("mv", &[rd, rs1], printer),
        _ if op == Op::FsgnjD && rs1 == rs2 => start("fmv.d", &[rd, rs1], printer),
        Format::Registers => start(name, &[rd, rs1, rs2], printer),
        Format::Fused => start(name, &[rd, rs1, rs2, inst.rs3], printer),
        Format::Unary => start(name, &[rd, rs1], printer),
        Format::Truncating => start(name, &[rd, rs1], printer).text(", rtz"),
        Format::Immediate | Format::Shift { .. } => lower_part(inst, start(name, &[rd, rs1], printer).text(", ")),
        Format::Upper => start(name, &[rd], printer).text(", ").number(immediate >> 12 & 0xfffff),
        Format::Indirect if (rd, rs1, immediate) == (ZERO, RA, 0) => start("ret", &[], printer),
        Format::Indirect if (rd, immediate) == (ZERO, 0) => start("jr", &[rs1], printer),
        Format::Indirect if (rd, immediate) == (RA, 0) => start(name, &[rs1], printer),
        format @ (Format::Load | Format::Store | Format::Indirect) => {
            start(name, &[if format == Format::Store { rs2 } else { rd }], printer).text(", ");
            lower_part(inst, printer).text("(").text(registers::name(rs1)).text(")")
        }
        Format::Atomic { has_operand } => {
            start(name, &[], printer).text(["", ".rl", ".aq", ".aqrl"][immediate as usize]);
            operands(&[rd, rs2][..1 + usize::from(has_operand)], printer)
                .text(", (")
                .text(registers::name(rs1))
                .text(")")
        }
        Format::Plain => start(name, &[], printer),
        Format::ToLabel { .. } | Format::Pseudo => unreachable!("{inst:?} is not printed on its own"),
    }
    .text("\n");
}

/// GNU as stretches a branch up to the reach of a `j`, and no further.
fn branch(inst: &Inst, label: Label, printer: &mut Printer<'_>) {
    let is_far = encode::is_far(inst, printer.reach.size);
    if inst.op == Op::Branch {
        let condition = if is_far { inst.condition.negated() } else { inst.condition };
        operands(&[inst.rs1, inst.rs2], printer.text("\tb").text(condition.name())).text(", ");
    }
    match (inst.op, is_far) {
        (Op::Branch, false) => printer.label(label).text("\n"),
        (_, false) => printer.text("\tj ").label(label).text("\n"),
        (op, true) => {
            let [before, after] = if op == Op::Branch { ["1f\n", "\n1:\n"] } else { ["", "\n"] };
            printer.text(before).text("\tjump ").label(label).text(", ").text(registers::name(SCRATCH)).text(after)
        }
    };
}

fn start<'a, 'b>(mnemonic: &str, list: &[Register], printer: &'a mut Printer<'b>) -> &'a mut Printer<'b> {
    operands(list, printer.text("\t").text(mnemonic))
}

fn operands<'a, 'b>(list: &[Register], printer: &'a mut Printer<'b>) -> &'a mut Printer<'b> {
    for (index, &register) in list.iter().enumerate() {
        printer.text(if index == 0 { " " } else { ", " }).text(registers::name(register));
    }
    printer
}

/// Prints the instruction that puts the upper bits of a symbolic address in `rs1`.
fn upper_part(inst: &Inst, printer: &mut Printer<'_>) {
    let (mnemonic, operator, symbol) = match inst.base {
        Base::Register | Base::Frame(_) => return,
        Base::Literals => ("1:\tauipc", "pcrel_hi", None),
        Base::Symbol(symbol) => ("1:\tauipc", "pcrel_hi", Some(symbol)),
        Base::Got(symbol) => ("1:\tauipc", "got_pcrel_hi", Some(symbol)),
        Base::ThreadOffset(symbol) => ("\tlui", "tprel_hi", Some(symbol)),
        Base::GotThreadOffset(symbol) => ("1:\tauipc", "tls_ie_pcrel_hi", Some(symbol)),
        Base::ThreadDescriptor(symbol) => ("1:\tauipc", "tls_gd_pcrel_hi", Some(symbol)),
    };
    operands(&[inst.rs1], printer.text(mnemonic)).text(", %").text(operator).text("(");
    match symbol {
        Some(symbol) => printer.symbol(symbol).offset(inst.immediate),
        None => printer.literal(inst.immediate as i32),
    }
    .text(")\n");
}

/// The rest of a distance is named by the label of its `auipc`.
fn lower_part<'a, 'b>(inst: &Inst, printer: &'a mut Printer<'b>) -> &'a mut Printer<'b> {
    match inst.base {
        Base::Register => printer.number(inst.immediate),
        Base::ThreadOffset(symbol) => printer.text("%tprel_lo(").symbol(symbol).offset(inst.immediate).text(")"),
        _ => printer.text("%pcrel_lo(1b)"),
    }
}
