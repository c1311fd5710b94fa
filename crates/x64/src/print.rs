//! Prints instructions in AT&T or Intel syntax.

use crate::instructions::{Address, Base, Encoding, Format, Inst, Op, Rm, Shape, Size};
use crate::registers::{self, RCX};
use tinsmith_ir::Symbol;
use tinsmith_machine::emit::Printer;
use tinsmith_machine::stream::Label;
use tinsmith_machine::{Register, Syntax};

const INTEL_DIRECTIVES: [&str; 2] = ["\t.intel_syntax noprefix\n", "\t.att_syntax\n"];

#[derive(Clone, Copy)]
enum Operand {
    Rm(Rm, Size),
    Immediate(i64),
}

pub fn syntax_directives(syntax: Syntax) -> [&'static str; 2] {
    if syntax == Syntax::Intel { INTEL_DIRECTIVES } else { ["", ""] }
}

pub fn instruction(inst: &Inst, label: Option<Label>, printer: &mut Printer<'_>) {
    if let Rm::Memory(Address { base: Base::Got(symbol), .. }) = inst.rm
        && !printer.names.symbol(symbol).starts_with(".L")
    {
        // For `@GOTPCREL` the assembler picks a relocation that the linker turns into a 32-bit address, even where that
        // does not fit. `.reloc` is no use for a label, whose name the assembler drops.
        let [enter, leave] = syntax_directives(printer.syntax);
        printer.text(leave).text("\tmovq 0(%rip), %").text(whole(inst.reg));
        printer.text("\n\t.reloc .-4, R_X86_64_GOTPCREL, ").symbol(symbol).text("-4\n").text(enter);
    } else if printer.syntax == Syntax::Intel
        && symbol_of(inst).is_some_and(|symbol| may_be_reserved(printer.names.symbol(symbol)))
    {
        line(inst, label, Syntax::Att, printer.text(INTEL_DIRECTIVES[1]));
        printer.text(INTEL_DIRECTIVES[0]);
    } else {
        line(inst, label, printer.syntax, printer);
    }
}

fn symbol_of(inst: &Inst) -> Option<Symbol> {
    let Rm::Memory(address) = inst.rm else { return None };
    match address.base {
        Base::Symbol(symbol) | Base::Got(symbol) | Base::ThreadOffset(symbol, _) => Some(symbol),
        Base::GotThreadOffset(symbol) | Base::ThreadDescriptor(symbol) => Some(symbol),
        _ => None,
    }
}

/// Intel syntax has no way to name a symbol that is spelled like a register or an operator, not even in quotes.
fn may_be_reserved(name: &str) -> bool {
    const WORDS: &str = "and or xor not mod shl shr eq ne lt le gt ge ptr offset flat short near far byte word dword \
        fword qword mmword tbyte oword xmmword ymmword zmmword bcst";
    const REGISTER_STEMS: &str = "r k mm xmm ymm zmm tmm bnd cr dr db tr st";
    let is_among = |words: &str, name: &str| words.split(' ').any(|word| word.eq_ignore_ascii_case(name));
    let is_numbered =
        name.split_once(|each: char| each.is_ascii_digit()).is_some_and(|(stem, _)| is_among(REGISTER_STEMS, stem));
    name.starts_with('"') || name.len() <= 3 || name.len() <= 7 && (is_numbered || is_among(WORDS, name))
}

fn line(inst: &Inst, label: Option<Label>, syntax: Syntax, printer: &mut Printer<'_>) {
    mnemonic(inst, syntax, printer.text("\t"));
    match (inst.op.row().format, label, symbol_of(inst)) {
        (_, Some(label), _) => _ = printer.text(" ").label(label),
        (Format::ToSymbol { .. }, _, Some(symbol)) => _ = printer.text(" ").symbol(symbol).text("@PLT"),
        (format, ..) => {
            let mut operands = operands(inst);
            if syntax == Syntax::Att {
                operands.reverse();
            }
            for (index, operand) in operands.into_iter().flatten().enumerate() {
                printer.text(if index == 0 { " " } else { ", " });
                match syntax {
                    Syntax::Att => {
                        att_operand(operand, printer.text(if let Format::Indirect { .. } = format { "*" } else { "" }))
                    }
                    Syntax::Intel => intel_operand(operand, inst.op != Op::Lea, printer),
                }
            }
        }
    }
    printer.text("\n");
}

fn mnemonic(inst: &Inst, syntax: Syntax, printer: &mut Printer<'_>) {
    let row = inst.op.row();
    let suffix = if syntax == Syntax::Att { ["b", "w", "l", "q", "", ""][inst.size as usize] } else { "" };
    printer.text(if inst.is_vex && inst.op.is_sse() { "v" } else { "" });
    printer.text(if syntax == Syntax::Att { row.att_name } else { row.name }).text(match row.format {
        _ if matches!(inst.op, Op::MovToFloat | Op::MovFromFloat) => ["d", "q"][usize::from(inst.size == Size::Quad)],
        Format::ConditionalMove | Format::SetFromCondition | Format::ToLabel { is_conditional: true } => {
            inst.condition.name()
        }
        Format::Indirect { .. } | Format::ToSymbol { .. } | Format::ToLabel { .. } => "",
        Format::Sse { .. } | Format::Extended(_) | Format::Bytes(_) | Format::Pseudo => "",
        _ => suffix,
    });
}

/// The operands, destination first.
fn operands(inst: &Inst) -> [Option<Operand>; 4] {
    let format = inst.op.row().format;
    let rm_size = match format {
        Format::Sse { .. } if inst.size == Size::WideVector => inst.size,
        Format::Extend { from: size, .. }
        | Format::Extended(Encoding { source: Some(size), .. })
        | Format::Sse { memory: size, .. }
        | Format::SseWithInt { memory: Some(size), .. } => size,
        _ => inst.size,
    };
    let reg_size =
        if let Format::Extended(Encoding { has_int_reg: true, .. }) = format { Size::Long } else { inst.size };
    let (reg, rm) = (Some(Operand::Rm(inst.reg.into(), reg_size)), Some(Operand::Rm(inst.rm, rm_size)));
    let immediate = Some(Operand::Immediate(inst.immediate));
    let [first, second, third] = match inst.shape {
        Shape::Nothing => [None; 3],
        Shape::Rm => [rm, matches!(format, Format::Shift { .. }).then_some(Operand::Rm(RCX.into(), Size::Byte)), None],
        Shape::RegRm => [reg, rm, None],
        Shape::RmReg => [rm, reg, None],
        Shape::RmImmediate => [rm, immediate, None],
        Shape::RegRmImmediate => [reg, rm, immediate],
        Shape::RmRegImmediate => [rm, reg, immediate],
    };
    let mut all = [first, second, third, None];
    if let Some(position) = inst.is_vex.then(|| inst.op.extra_position()).flatten() {
        all[3] = Some(Operand::Rm(inst.extra.into(), inst.size));
        all[position.into()..].rotate_right(1);
    }
    all
}

/// Prints the symbolic part of an address with its offset, if it has one. Returns the name of its base register.
fn symbolic_part(address: Address, printer: &mut Printer<'_>) -> Option<&'static str> {
    let (symbol, decoration, base) = match address.base {
        Base::Symbol(symbol) => (symbol, "", "rip"),
        Base::Got(symbol) => (symbol, "@GOTPCREL", "rip"),
        Base::GotThreadOffset(symbol) => (symbol, "@GOTTPOFF", "rip"),
        Base::ThreadDescriptor(symbol) => (symbol, "@TLSGD", "rip"),
        Base::ThreadOffset(symbol, register) => (symbol, "@TPOFF", whole(register)),
        Base::Literals => {
            printer.literal(address.offset);
            return Some("rip");
        }
        _ => return None,
    };
    printer.symbol(symbol).text(decoration).offset(address.offset);
    Some(base)
}

fn whole(register: Register) -> &'static str {
    registers::name(register, Size::Quad)
}

fn att_operand(operand: Operand, printer: &mut Printer<'_>) {
    let address = match operand {
        Operand::Immediate(value) => {
            printer.text("$").number(value);
            return;
        }
        Operand::Rm(Rm::Register(register), size) => {
            printer.text("%").text(registers::name(register, size));
            return;
        }
        Operand::Rm(Rm::Memory(address), _) => address,
    };
    let base = symbolic_part(address, printer).or_else(|| {
        let base = if let Base::Register(register) = address.base { Some(whole(register)) } else { None };
        if address.offset != 0 || base.is_none() {
            printer.text(if address.base == Base::ThreadSegment { "%fs:" } else { "" }).number(address.offset);
        }
        base
    });
    if base.is_some() || address.index.is_some() {
        printer.text(if base.is_some() { "(%" } else { "(" }).text(base.unwrap_or(""));
        if let Some(index) = address.index {
            printer.text(",%").text(whole(index)).text(",").number(1 << address.scale);
        }
        printer.text(")");
    }
}

fn intel_operand(operand: Operand, is_sized: bool, printer: &mut Printer<'_>) {
    let (address, size) = match operand {
        Operand::Immediate(value) => {
            printer.number(value);
            return;
        }
        Operand::Rm(Rm::Register(register), size) => {
            printer.text(registers::name(register, size));
            return;
        }
        Operand::Rm(Rm::Memory(address), size) => (address, size),
    };
    if is_sized {
        printer.text(["BYTE", "WORD", "DWORD", "QWORD", "XMMWORD", "YMMWORD"][size as usize]).text(" PTR ");
    }
    if let Some(base) = symbolic_part(address, printer) {
        printer.text("[").text(base).text("]");
        return;
    }
    match (address.base, address.index) {
        (Base::Register(base), _) => {
            printer.text("[").text(whole(base)).text(if address.index.is_some() { "+" } else { "" })
        }
        (_, Some(_)) => printer.text("["),
        (base, None) => {
            printer.text(if base == Base::ThreadSegment { "fs:" } else { "ds:" }).number(address.offset);
            return;
        }
    };
    if let Some(index) = address.index {
        printer.text(whole(index)).text("*").number(1 << address.scale);
    }
    printer.offset(address.offset).text("]");
}
