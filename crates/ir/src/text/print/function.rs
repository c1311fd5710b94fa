//! Prints functions. An instruction's form follows from the kind of its immediate.

use super::debug::DebugPrinter;
use super::schedule::{self, Line, Numbers, names_callee};
use super::writer::Writer;
use super::{Numbering, dialect, print_behaviour, print_definition_start};
use crate::{
    Block, Declarations, Edge, Flags, FloatCondition, Function, Graph, Immediate, Inlining, IntCondition, Location,
    Opcode, Signature, Type, Value,
};

pub struct FunctionPrinter<'a> {
    out: &'a mut Writer,
    declarations: &'a Declarations,
    function: &'a Function,
    /// `None` where values and blocks keep their ids.
    numbers: Option<Numbers>,
}

/// Writes a value's name. One that is defined nowhere in the text has a `?` before its id.
fn write_value(out: &mut Writer, numbers: Option<&Numbers>, value: Value) {
    match numbers.map_or(Some(value), |numbers| numbers.values.get(value)?.some()) {
        Some(number) => out.text("v").number(number.0),
        None => out.text("v?").number(value.0),
    };
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(out: &'a mut Writer, declarations: &'a Declarations, function: &'a Function) -> Self {
        Self { out, declarations, function, numbers: None }
    }

    pub fn print(&mut self, numbering: Numbering) {
        let lines = schedule::lines(self.declarations, self.function, numbering);
        self.numbers = (numbering == Numbering::PrintOrder).then(|| Numbers::in_order(self.function, &lines));
        self.out.reserve_lines(lines.len() + self.function.slots.len());
        self.header();
        self.describe(|printer| printer.lines());
        let mut printed_results = 0;
        for line in lines {
            match line {
                Line::Label(block) => self.label(block),
                Line::Instruction(_) if printed_results > 0 => printed_results -= 1,
                Line::Instruction(inst) => {
                    self.out.text("    ");
                    printed_results = self.instruction(inst);
                    if self.function.location(inst) != Location::NONE {
                        self.describe(|printer| printer.location(inst));
                    }
                    self.out.end_attributes().text("\n");
                }
            }
        }
        self.out.text("}\n");
    }

    fn header(&mut self) {
        let function = self.function;
        print_definition_start(self.out, self.declarations, "function", function.symbol);
        let unknown = Signature::default();
        let signature = self.declarations.signatures.get(function.signature).unwrap_or(&unknown);
        let params = if function.block_count() > 0 { function.params(Block::ENTRY) } else { &[] };
        self.out.signature_with(signature, |out, position| {
            let (declared, param) = (signature.params[position], params.get(position));
            if let Some(&param) = param {
                write_value(out, self.numbers.as_ref(), param);
            }
            out.text(":").abi_type(declared);
            if let Some(ty) = param.map(|&param| function.ty(param)).filter(|&ty| ty != declared.ty) {
                out.text(" as ").text(ty.name());
            }
        });
        self.out.flag("inline(always)", function.inlining == Inlining::Always);
        self.out.flag("inline(never)", function.inlining == Inlining::Never);
        if let Some(symbol) = self.declarations.symbols.get(function.symbol) {
            print_behaviour(self.out, symbol);
        }
        self.out.section(function.section.as_ref()).end_attributes().text(" {\n");
        for (slot, data) in function.slots.entries() {
            self.out.text("    slot slot").number(slot.0).text(" = ").number(data.size);
            self.out.numeric_attribute("align", data.alignment).end_attributes().text("\n");
        }
    }

    fn label(&mut self, block: Block) {
        self.block(block);
        let params = self.function.params(block);
        if block != Block::ENTRY && !params.is_empty() {
            self.out.text("(").list(params, |out, &param| {
                write_value(out, self.numbers.as_ref(), param);
                out.text(":").text(self.function.ty(param).name());
            });
            self.out.text(")");
        }
        self.out.flag("cold", self.function.is_cold(block)).end_attributes().text(":\n");
    }

    fn block(&mut self, block: Block) {
        match self.numbers.as_ref().map_or(Some(block), |numbers| numbers.blocks.get(block)?.some()) {
            Some(number) => self.out.text("block").number(number.0),
            None => self.out.text("block?").number(block.0),
        };
    }

    fn values(&mut self, values: &[Value]) -> &mut Writer {
        self.out.list(values, |out, &value| write_value(out, self.numbers.as_ref(), value))
    }

    /// Prints an instruction, and leaves its attributes open. Returns how many `result` nodes were printed with it.
    pub fn instruction(&mut self, inst: Value) -> usize {
        let (function, node) = (self.function, &self.function[inst]);
        let later_results = if node.ty == Type::Void { 0 } else { self.results(inst) };
        self.out.text(node.op.name());
        if function.is_intact(inst) {
            self.operands(inst);
        }
        if node.flags != Flags::NONE {
            self.flags(node.flags);
        }
        later_results
    }

    fn flags(&mut self, flags: Flags) {
        self.out.flag("no_wrap", flags.has(Flags::NO_WRAP)).flag("volatile", flags.has(Flags::VOLATILE));
        self.out.flag("read_only", flags.has(Flags::READ_ONLY));
        self.out.flag("traps(null_reference)", flags.has(Flags::TRAPS_NULL));
        self.out.flag("traps", flags.has(Flags::TRAPS_OUT_OF_BOUNDS));
        self.out.flag("stable", flags.has(Flags::STABLE)).flag("readable", flags.has(Flags::READABLE));
    }

    fn describe(&mut self, print: impl FnOnce(&mut DebugPrinter<'_>)) {
        let number_of = |value| self.numbers.as_ref().map_or(Some(value), |numbers| numbers.values.get(value)?.some());
        let (declarations, function) = (self.declarations, self.function);
        print(&mut DebugPrinter { out: self.out, declarations, function, number_of: &number_of });
    }

    fn results(&mut self, inst: Value) -> usize {
        let function = self.function;
        self.values(&[inst]).text(":").text(function.ty(inst).name());
        let printed = if function[inst].op.has_list() { self.later_results(inst) } else { 0 };
        self.out.text(" = ");
        printed
    }

    fn later_results(&mut self, inst: Value) -> usize {
        let function = self.function;
        let signature = self.declarations.signatures.get(function[inst].signature());
        let total = signature.filter(|_| function[inst].op.is_call()).map_or(0, |signature| signature.results.len());
        let operation = self.declarations.dialects.operations().get(function[inst].operation());
        let total = operation.filter(|_| function[inst].op == Opcode::Dialect).map_or(total, |each| each.results.len());
        let (mut printed, mut next_index) = (0, 1);
        for result in function.later_results(inst) {
            let index = function[result].result_index();
            if function[result].first() != inst || !(next_index..total).contains(&index) {
                break;
            }
            (next_index..index).fold(&mut *self.out, |out, _| out.text(", _")).text(", ");
            self.values(&[result]).text(":").text(function.ty(result).name());
            (printed, next_index) = (printed + 1, index + 1);
        }
        printed
    }

    fn operands(&mut self, inst: Value) {
        let (node, operands) = (&self.function[inst], self.function.operands(inst));
        let immediate = node.op.row().immediate;
        if !operands.is_empty() || !matches!(immediate, Immediate::Empty | Immediate::List | Immediate::TrapCode) {
            self.out.text(" ");
        }
        let (detail, separator) = (usize::from(node.detail), if operands.is_empty() { "" } else { ", " });
        match immediate {
            Immediate::Empty if node.op == Opcode::LaneIndices => self.out.text(" ()"),
            Immediate::Empty | Immediate::Wrapping | Immediate::List => self.values(operands),
            Immediate::TrapCode => match node.trap_code().filter(|&code| code != crate::TrapCode::Unreachable) {
                Some(code) => {
                    self.values(operands).text(if operands.is_empty() { " " } else { ", " }).text(&code.to_string())
                }
                None => self.values(operands),
            },
            Immediate::Lane => self.values(operands).text(separator).number(detail),
            Immediate::Bits if let Some(bits) = self.function.bits_of_i128(node) => self.out.number(bits as i128),
            Immediate::Bits => self.out.constant(node.ty.lane(), node.bits()),
            Immediate::SymbolOffset => {
                self.out.text("@").symbol_name(self.declarations, node.symbol()).offset(node.offset().into())
            }
            Immediate::SlotOffset => self.out.text("&slot").number(node.slot().0).offset(node.offset().into()),
            Immediate::IntCondition => {
                self.out.text(IntCondition::ALL.get(detail).map_or("?", |condition| condition.name())).text(" ");
                self.values(operands)
            }
            Immediate::FloatCondition => {
                self.out.text(FloatCondition::ALL.get(detail).map_or("?", |condition| condition.name())).text(" ");
                self.values(operands)
            }
            Immediate::Access => {
                self.values(&operands[..1]).offset(node.offset().into());
                self.out.text_if(operands.len() > 1, ", ");
                let out = self.values(&operands[1..]);
                if node.region() == 0 { out } else { out.numeric_attribute("region", node.region().into()) }
            }
            Immediate::Atomic => {
                if let Some((update, order)) = node.atomic_details() {
                    if node.op == Opcode::AtomicRmw {
                        self.out.text(update.name()).text(" ");
                    }
                    self.out.text(order.name()).text(if operands.is_empty() { "" } else { " " });
                }
                self.values(operands)
            }
            Immediate::Length => self.values(operands).text(separator).number(node.length()),
            Immediate::Alignment => self.values(operands).numeric_attribute("align", 1u32.unbounded_shl(detail as u32)),
            Immediate::ResultIndex => self.values(operands).text(separator).number(node.result_index()),
            Immediate::Variable => self.values(operands).text(separator).text("variable").number(node.variable().0),
            Immediate::Call => self.call(inst),
            Immediate::Declared => {
                let operands = dialect::print_name(self.out, self.declarations, self.function, inst);
                self.out.text("(");
                self.values(operands).text(")")
            }
            Immediate::Edges => {
                self.values(operands).text(separator);
                self.edges(inst)
            }
        };
    }

    fn call(&mut self, inst: Value) -> &mut Writer {
        let (function, declarations) = (self.function, self.declarations);
        let (callee, args) = function.operands(inst).split_at(1);
        let symbol = names_callee(function, inst).then(|| function[callee[0]].symbol());
        match symbol {
            Some(symbol) => self.out.text("@").symbol_name(declarations, symbol).text("("),
            None => self.values(callee).text("("),
        };
        self.values(args).text(")");
        let declared = symbol.and_then(|symbol| declarations.symbols.get(symbol)?.signature);
        let Some(signature) = declarations.signatures.get(function[inst].signature()) else { return self.out };
        let is_implied = |declared: &Signature| match declared.fixed_params {
            None => declared == signature,
            Some(_) => {
                let types = args.iter().filter(|&&arg| function.has_value(arg)).map(|&arg| function.ty(arg));
                declared.for_call(types) == *signature
            }
        };
        if !declared.and_then(|id| declarations.signatures.get(id)).is_some_and(is_implied) {
            self.out.text(": ").signature(signature);
        }
        self.out
    }

    fn edges(&mut self, inst: Value) -> &mut Writer {
        let function = self.function;
        let is_switch = function[inst].op == Opcode::Switch;
        let block = function.block_of(inst).filter(|&block| is_switch && function.last(block) == Some(inst));
        let mut cases = block.map_or_else(Vec::new, |block| function.cases(block).to_vec());
        cases.sort_by_key(|case| case.edge);
        let mut cases = cases.into_iter().peekable();
        for (position, edge) in function.edges_of(inst).enumerate() {
            self.out.text_if(position > 0, ", ");
            if is_switch {
                let mut is_first = position != 0;
                self.out.text(if position == 0 { "default" } else { "" });
                while let Some(case) = cases.next_if(|case| case.edge as usize == position) {
                    self.out.text(if std::mem::take(&mut is_first) { "" } else { " | " }).number(case.low);
                    if case.high != case.low {
                        self.out.text("..").number(case.high);
                    }
                }
                self.out.text(if is_first { "none: " } else { ": " });
            }
            self.edge(edge);
        }
        self.out
    }

    fn edge(&mut self, edge: Edge) {
        let function = self.function;
        self.block(function.target(edge));
        if !function.args(edge).is_empty() {
            self.out.text("(");
            self.values(function.args(edge)).text(")");
        }
        if function.weight(edge) != 0 {
            self.out.text(" weight ").number(function.weight(edge));
        }
    }
}
