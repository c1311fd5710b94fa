//! Prints a stream as text for GNU as.

use super::bytes::MOST_PADDING;
use super::{Encoder, Finished, Reach};
use crate::assembly::Names;
use crate::literals::Literal;
use crate::output::{AssemblyCode, Unwind};
use crate::stream::{Item, Label};
use crate::{Syntax, Target};
use tinsmith_graph::BitSet;
use tinsmith_ir::{SourceLocation, Symbol};

/// What a target prints its instructions into.
pub struct Printer<'a> {
    /// The dialect.
    pub syntax: Syntax,
    /// The spellings of symbols.
    pub names: &'a Names,
    /// The reach of the branch in hand, unless [`Target::ASSEMBLER_RELAXES`].
    pub reach: Reach,
    text: String,
    /// What this function's labels start with.
    label_prefix: String,
}

impl<'a> Printer<'a> {
    /// A printer for the function with this symbol.
    pub fn new(names: &'a Names, syntax: Syntax, function: Symbol) -> Self {
        let label_prefix = format!("{}{}_", names.label_prefix(), function.0);
        Self { syntax, names, reach: Reach::default(), text: String::new(), label_prefix }
    }

    /// Takes what has been printed.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    /// Prints text as it is.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    /// Prints a number in decimal.
    #[inline]
    pub fn number(&mut self, number: impl Into<i64>) -> &mut Self {
        self.text(itoa::Buffer::new().format(number.into()))
    }

    /// Prints a number with its sign, or nothing for zero.
    #[inline]
    pub fn offset(&mut self, offset: impl Into<i64>) -> &mut Self {
        match offset.into() {
            0 => self,
            offset => self.text(if offset > 0 { "+" } else { "" }).number(offset),
        }
    }

    /// Prints a symbol.
    #[inline]
    pub fn symbol(&mut self, symbol: Symbol) -> &mut Self {
        self.text(self.names.symbol(symbol))
    }

    /// Prints a label.
    #[inline]
    pub fn label(&mut self, label: Label) -> &mut Self {
        self.text.push_str(&self.label_prefix);
        self.number(label.0)
    }

    /// Prints the address of the literal at an offset.
    pub fn literal(&mut self, offset: i32) -> &mut Self {
        self.text.push_str(&self.label_prefix);
        self.text("data").offset(offset)
    }

    pub(crate) fn print<T: Target>(mut self, finished: &Finished<'_, T>) -> AssemblyCode {
        const BYTES_PER_ITEM: usize = 24;
        let (items, [enter_syntax, leave_syntax]) = (&finished.stream.items, T::syntax_directives(self.syntax));
        let mut is_target = BitSet::new(finished.stream.label_count);
        let literals = self.print_literals(finished, &mut is_target);
        for item in items {
            if let Item::Branch(_, label) = item {
                is_target.insert(*label);
            }
        }
        finished.points.iter().for_each(|&label| _ = is_target.insert(Label(label)));
        let reaches = if T::ASSEMBLER_RELAXES { Vec::new() } else { Encoder::default().reaches(finished.stream) };
        let mut reaches = reaches.into_iter();
        self.text.reserve(BYTES_PER_ITEM * items.len());
        self.text("\t.cfi_startproc\n").text(enter_syntax);
        for item in items {
            match *item {
                Item::Inst(ref inst) => T::print(inst, None, &mut self),
                Item::Branch(index, label) => {
                    self.reach = reaches.next().unwrap_or_default();
                    T::print(&finished.stream.branches[index as usize], Some(label), &mut self);
                }
                Item::Label(label) if is_target.contains(label) => _ = self.label(label).text(":\n"),
                Item::Label(_) | Item::TrapStart(..) | Item::TrapEnd => {}
                Item::Align(power) => {
                    _ = self.text("\t.p2align ").number(power).text(",,").number(MOST_PADDING).text("\n")
                }
                Item::Unwind(rule) => self.print_unwind(rule),
                Item::Location(location) => {
                    let SourceLocation { file, line, column } = finished.function.locations[location];
                    let start = self.text.len();
                    self.text("\t.loc ").number(file.0 + 1).text(" ").number(line).text(" ").number(column).text("\n");
                    // Hare's backtraces see a row only if it is a `DW_LNS_copy`, as a repeated one is.
                    self.text.extend_from_within(start..);
                }
            }
        }
        self.text(leave_syntax).text("\t.cfi_endproc\n");
        AssemblyCode { code: self.text, literals, debug: None }
    }

    fn print_literals<T: Target>(&mut self, finished: &Finished<'_, T>, is_target: &mut BitSet<Label>) -> String {
        if !finished.literals.entries.is_empty() {
            self.text("\t.balign 8\n").literal(0).text(":\n");
        }
        let mut offset = 0;
        for literal in &finished.literals.entries {
            match literal {
                Literal::Word(bits) => {
                    self.text("\t.8byte ").number(*bits as i64).text("\n");
                    offset += 8;
                }
                Literal::Table { owner, edges } => {
                    for label in finished.table_labels(*owner, edges) {
                        self.text("\t.4byte ").label(label).text("-(").literal(offset).text(")\n");
                        is_target.insert(label);
                    }
                    offset += 4 * edges.len() as i32;
                }
            }
        }
        self.take()
    }

    fn print_unwind(&mut self, rule: Unwind) {
        match rule {
            Unwind::FrameAddress { register, offset } => {
                self.text("\t.cfi_def_cfa ").number(register).text(", ").number(offset)
            }
            Unwind::Saved { register, offset } => {
                self.text("\t.cfi_offset ").number(register).text(", ").number(offset)
            }
            Unwind::Restored { register } => self.text("\t.cfi_restore ").number(register),
            Unwind::Remember => self.text("\t.cfi_remember_state"),
            Unwind::Recall => self.text("\t.cfi_restore_state"),
        }
        .text("\n");
    }
}
