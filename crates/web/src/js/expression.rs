//! Writes statements and expressions in JavaScript.

use super::body::Body;
use super::templates::{self, Form};
use crate::Class;
use crate::layout::Address;
use crate::lower::MEMORY_END;
use crate::plan::Rules;
use crate::plan::frame::STACK_ALIGNMENT;
use std::fmt::Write;
use tinsmith_ir::Type::{F32, F64, I8, I16, I64};
use tinsmith_ir::{Node, Opcode, TrapCode, Type, Value};

/// The depth keeps lines short, and a sum that has not wrapped exact. `?:` evaluates only one side, and a store reads
/// `$view` before its operands, which a call may replace.
pub const RULES: Rules = Rules { depth: 5, takes_no_effects: |op| matches!(op, Opcode::Select | Opcode::Store) };
/// An offset up to this size is added to a base without wrapping around, since no address is that close to 2^31.
const LARGEST_PLAIN_OFFSET: u32 = 1 << 16;

/// How an operand has to be written. The marks of [`templates`] stand for these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Bare,
    Atom,
    LowAtom,
    LowBare,
}

impl Body<'_> {
    /// With `is_last`, the function ends after the statement's block.
    pub fn statement(&mut self, inst: Value, is_last: bool) {
        let (plan, node) = (self.plan, self.plan.function[inst]);
        if is_last && node.op == Opcode::Return && plan.function.operands(inst).is_empty() {
            return;
        }
        self.indent();
        if self.has_several_results(node) {
            return self.call_for_several(inst);
        }
        match plan.local(inst) {
            Some(local) => {
                self.local(local);
                self.text += " = ";
                self.computed(inst, Need::Bare);
            }
            None if node.op.is_call() => self.call(inst),
            None => _ = self.compute(inst),
        }
        self.text += ";\n";
    }

    pub fn operand(&mut self, value: Value, need: Need) {
        match self.plan.local(value) {
            Some(local) => self.local(local),
            None => self.computed(value, need),
        }
    }

    fn computed(&mut self, value: Value, need: Need) {
        let (start, ty) = (self.text.len(), self.plan.function.ty(value));
        let form = self.compute(value);
        let (is_low, is_bare) =
            (matches!(need, Need::LowAtom | Need::LowBare), matches!(need, Need::Bare | Need::LowBare));
        let (before, after) = match form {
            Form::Atom => return,
            Form::Unwrapped if !is_low && ty == I64 => ("BigInt.asIntN(64, ", ")"),
            Form::Unwrapped if !is_low && is_bare => ("(", ") | 0"),
            Form::Unwrapped if !is_low => ("((", ") | 0)"),
            Form::Unrounded if ty == F32 => ("Math.fround(", ")"),
            _ if is_bare => return,
            _ => ("(", ")"),
        };
        self.text.insert_str(start, before);
        self.text += after;
    }

    /// Writes a test that is true if the value is not zero, or with `holds` false if it is.
    pub fn condition(&mut self, value: Value, holds: bool) {
        match self.plan.inline(value, Opcode::Icmp).or(self.plan.inline(value, Opcode::Fcmp)) {
            Some(node) => self.comparison(node, holds),
            None => self.fill_in(if holds { "#0 !== 0" } else { "#0 === 0" }, &[value]),
        }
    }

    fn comparison(&mut self, node: Node, holds: bool) {
        let template = match node.op {
            Opcode::Icmp if holds => templates::int_comparison(node.int_condition()),
            Opcode::Icmp => templates::int_comparison(node.int_condition().negated()),
            _ if holds => templates::float_comparison(node.float_condition()),
            _ => templates::float_comparison(node.float_condition().negated()),
        };
        self.fill_in(template, node.operands());
    }

    fn fill_in(&mut self, template: &str, operands: &[Value]) {
        let (bytes, mut start) = (template.as_bytes(), 0);
        for position in 1..bytes.len() {
            let (mark @ (b'@' | b'#' | b'~' | b'^' | b'%' | b'?'), digit @ b'0'..=b'2') =
                (bytes[position - 1], bytes[position])
            else {
                continue;
            };
            self.text += &template[start..position - 1];
            start = position + 1;
            let operand = operands[usize::from(digit - b'0')];
            match mark {
                b'@' => self.operand(operand, Need::Bare),
                b'#' => self.operand(operand, Need::Atom),
                b'~' => self.operand(operand, Need::LowAtom),
                b'^' => self.operand(operand, Need::LowBare),
                b'%' => self.unsigned(operand),
                _ => self.long_count(operand),
            }
        }
        self.text += &template[start..];
    }

    fn unsigned(&mut self, value: Value) {
        let ty = self.plan.function.ty(value);
        match self.plan.function.as_int(value) {
            Some(bits) => self.integer(ty, bits.into()),
            None => self.fill_in(if ty == I64 { "BigInt.asUintN(64, ^0)" } else { "(~0 >>> 0)" }, &[value]),
        }
    }

    fn long_count(&mut self, count: Value) {
        match self.plan.function.as_int(count) {
            Some(count) => self.integer(I64, (count % 64).into()),
            None => self
                .fill_in(if self.plan.function.ty(count) == I64 { "(~0 & 63n)" } else { "BigInt(~0 & 63)" }, &[count]),
        }
    }

    pub fn integer(&mut self, ty: Type, number: i128) {
        self.number(number);
        self.text += if ty == I64 { "n" } else { "" };
    }

    fn float(&mut self, ty: Type, bits: u64) {
        let number = if ty == F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        _ = match ty {
            F32 if number.is_nan() && self.layout.features.float_bits => {
                write!(self.text, "$f32FromBits({bits:#x} | 0)")
            }
            F64 if number.is_nan() && self.layout.features.float_bits => write!(self.text, "$f64FromBits({bits:#x}n)"),
            _ if number.is_infinite() => write!(self.text, "{}Infinity", if number < 0.0 { "-" } else { "" }),
            _ => write!(self.text, "{number:?}"),
        };
    }

    /// Writes an operation, and tells what is left to do with it.
    fn compute(&mut self, value: Value) -> Form {
        use Opcode::*;
        let (function, node) = (self.plan.function, self.plan.function[value]);
        let subtracted = (node.op == Iadd).then(|| function.as_signed(node.second())).flatten();
        match node.op {
            Iconst => self.integer(node.ty, node.ty.signed(node.bits()).into()),
            Fconst => self.float(node.ty, node.bits()),
            SymbolAddr | SlotAddr => return self.address(node),
            Iadd if let Some(negative @ ..0) = subtracted => {
                self.fill_in("~0 - ", node.operands());
                self.integer(node.ty, -i128::from(negative));
                return Form::Unwrapped;
            }
            Icmp | Fcmp => {
                self.comparison(node, true);
                self.text += " ? 1 : 0";
                return Form::Operator;
            }
            Select => {
                self.condition(node.first(), true);
                self.fill_in(" ? #1 : #2", node.operands());
                return Form::Operator;
            }
            Sext | Zext if let Some(load) = self.plan.inline(node.first(), Load) => {
                self.text += if node.ty == I64 { "BigInt(" } else { "" };
                self.access(load, load.ty, node.op == Sext);
                self.text += if node.ty == I64 { ")" } else { "" };
            }
            // A narrow load fills with zeros.
            Zext if function[node.first()].op == Load && function.ty(node.first()).bytes() < 4 => {
                self.fill_in(if node.ty == I64 { "BigInt(@0)" } else { "#0" }, node.operands());
            }
            Load => self.access(node, node.ty, node.ty.bytes() >= 4),
            Store => self.access(node, function.ty(node.second()), true),
            Copy => {
                self.fill_in("$move(@0, @1, ", node.operands());
                _ = write!(self.text, "{})", node.length());
            }
            Alloca => {
                self.fill_in("BigInt($allocate(@0, ", node.operands());
                _ = write!(self.text, "{}))", node.alignment().max(STACK_ALIGNMENT));
            }
            Call | CallIndirect if self.may_call_host(value) => {
                self.coerce(Class::of(node.ty), |body| body.call(value));
                return if matches!(node.ty, I64 | F32) { Form::Atom } else { Form::Operator };
            }
            Call | CallIndirect => self.call(value),
            Return => self.return_(function.operands(value)),
            Trap | TrapIf => self.trap(node),
            op => {
                let keeps_nans = self.layout.features.float_bits;
                let template = templates::arithmetic(op, function.ty(node.first()), node.ty, keeps_nans);
                let (template, form) = template.unwrap_or_else(|| panic!("`{}` is not expanded", op.name()));
                self.fill_in(template, node.operands());
                return form;
            }
        }
        Form::Atom
    }

    fn address(&mut self, node: Node) -> Form {
        self.text += if node.ty == I64 { "BigInt(" } else { "" };
        let offset = if node.op == Opcode::SlotAddr {
            self.text += "$frame";
            self.frame.offset(&node)
        } else {
            match self.layout.addresses.get(node.symbol()) {
                _ if node.symbol() == MEMORY_END => self.text += "$bytes.length",
                Some(Address::Fixed(index)) if !self.layout.is_data(node.symbol()) => {
                    _ = write!(self.text, "{index} /* {} */", &self.names[node.symbol()]);
                }
                _ => self.text += &self.names[node.symbol()],
            }
            node.offset()
        };
        self.offset(offset);
        self.text += if node.ty == I64 { ")" } else { "" };
        match offset.unsigned_abs() {
            size if size == 0 || node.ty == I64 => Form::Atom,
            ..=LARGEST_PLAIN_OFFSET => Form::Operator,
            _ => Form::Unwrapped,
        }
    }

    fn offset(&mut self, offset: i32) {
        if offset != 0 {
            self.text += if offset < 0 { " - " } else { " + " };
            self.number(offset.unsigned_abs());
        }
    }

    /// A load or a store.
    fn access(&mut self, node: Node, ty: Type, is_signed: bool) {
        let (is_store, is_exact_single) = (node.op == Opcode::Store, ty == F32 && self.layout.features.float_bits);
        let [unsigned, signed] = match ty {
            I8 => ["Uint8(", "Int8("],
            I16 => ["Uint16(", "Int16("],
            I64 => ["BigInt64("; 2],
            F32 => [if is_exact_single { "F32(" } else { "Float32(" }; 2],
            F64 => ["Float64("; 2],
            _ => ["Uint32(", "Int32("],
        };
        let [get, set] = if is_exact_single { ["$load", "$store"] } else { ["$view.get", "$view.set"] };
        self.text.extend([if is_store { set } else { get }, if is_signed { signed } else { unsigned }]);
        let (base, offset) = (self.plan.function[node.first()], node.offset());
        if matches!(base.op, Opcode::SlotAddr | Opcode::SymbolAddr) {
            self.address(base.with_offset(base.offset().wrapping_add(offset)));
        } else if offset.unsigned_abs() <= LARGEST_PLAIN_OFFSET {
            self.operand(node.first(), if offset == 0 { Need::Bare } else { Need::Atom });
            self.offset(offset);
        } else {
            self.fill_in("(~0", node.operands());
            self.offset(offset);
            self.text += ") | 0";
        }
        if is_store {
            self.fill_in(", ^1", node.operands());
        }
        self.text += if ty == I8 || is_exact_single { ")" } else { ", true)" };
    }

    fn list(&mut self, values: &[Value]) {
        for (position, &value) in values.iter().enumerate() {
            self.text += if position > 0 { ", " } else { "" };
            self.operand(value, Need::Bare);
        }
    }

    fn call(&mut self, inst: Value) {
        let (function, operands) = (self.plan.function, self.plan.function.operands(inst));
        let op = function[inst].op;
        self.text += if op.is_tail_call() { "return $jump(" } else { "" };
        match op.is_direct_call() {
            true => self.text += &self.names[function[operands[0]].symbol()],
            false => self.fill_in("$table[@0]", operands),
        }
        self.text += match op.is_tail_call() {
            false => "(",
            true if operands.len() > 1 => ", ",
            true => "",
        };
        self.list(&operands[1..]);
        self.text.push(')');
    }

    fn may_call_host(&self, call: Value) -> bool {
        let callee = self.plan.function.callee(call).filter(|_| self.plan.function[call].op == Opcode::Call);
        callee.is_none_or(|callee| !self.declarations.symbols[callee].is_defined())
    }

    fn has_several_results(&self, node: Node) -> bool {
        matches!(node.op, Opcode::Call | Opcode::CallIndirect)
            && self.declarations.signatures[node.signature()].results.len() > 1
    }

    /// Several results come as an array.
    fn call_for_several(&mut self, inst: Value) {
        self.text += "var $all = ";
        self.call(inst);
        self.text += ";\n";
        for (index, local) in self.plan.results(inst) {
            self.indent();
            self.local(local);
            self.text += " = ";
            let element = |body: &mut Self| _ = write!(body.text, "$all[{index}]");
            if self.may_call_host(inst) {
                self.coerce(self.plan.locals()[local], element)
            } else {
                element(self)
            }
            self.text += ";\n";
        }
    }

    fn return_(&mut self, values: &[Value]) {
        let has_float = || values.iter().any(|&value| self.plan.function.ty(value).is_float());
        let (before, after) = match values.len() {
            0 => ("return", ""),
            1 => ("return ", ""),
            _ if self.layout.features.float_bits && has_float() => ("return $results(", ")"),
            _ => ("return [", "]"),
        };
        self.text += before;
        self.list(values);
        self.text += after;
    }

    fn trap(&mut self, node: Node) {
        if node.op == Opcode::TrapIf {
            self.text += "if (";
            self.condition(node.first(), true);
            self.text += ") ";
        }
        let code = node.trap_code().unwrap_or(TrapCode::Unreachable);
        _ = write!(self.text, "throw $trap(\"{code}\", {})", code.number());
    }
}
