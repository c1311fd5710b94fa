//! Reads `block_addr` and `jump_indirect`, which stand for a number and a `switch` as they do in the builder.

use super::body::BodyParser;
use super::lexer::{Kind, Lexer, Parsed, Token};
use super::operand::Operand;
use super::scope::read_symbol;
use crate::{Case, DataItem, Declarations, Node, Opcode, Symbol, Type};
use rustc_hash::FxHashMap;

/// The labels whose addresses are mentioned, in any body or data.
#[derive(Default)]
pub struct BlockNumbers<'a> {
    labels: FxHashMap<(Symbol, &'a [u8]), Numbered<'a>>,
    counts: FxHashMap<Symbol, u64>,
}

struct Numbered<'a> {
    number: u64,
    first_mention: Token<'a>,
    is_listed: bool,
}

impl<'a> BlockNumbers<'a> {
    fn number(&mut self, function: Symbol, label: Token<'a>, is_listed: bool) -> u64 {
        let entry = self.labels.entry((function, label.text)).or_insert_with(|| {
            let count = self.counts.entry(function).or_default();
            *count += 1;
            Numbered { number: *count, first_mention: label, is_listed }
        });
        entry.is_listed |= is_listed;
        entry.number
    }

    /// What follows `block_addr` in data: `(@function, label)`.
    pub fn data_item(&mut self, lexer: &mut Lexer<'a>, declarations: &Declarations) -> Parsed<DataItem> {
        lexer.parenthesized(|lexer| {
            let function = read_symbol(lexer, declarations)?;
            lexer.expect(",")?;
            let number = self.number(function, lexer.take(Kind::Word, "a label")?, false);
            Ok(DataItem::Bytes(number.to_le_bytes().into()))
        })
    }

    /// Finds the first address that nothing can jump to, once the whole text is read.
    pub fn check(&self, declarations: &Declarations) -> Parsed {
        let unlisted = self.labels.iter().filter(|(_, each)| !each.is_listed);
        let Some((&(function, _), each)) = unlisted.min_by_key(|(_, each)| each.first_mention.start) else {
            return Ok(());
        };
        let (label, name) = (each.first_mention, declarations.symbols[function].name());
        Err(label.error(format!("no `jump_indirect` in `{name}` lists `{}`", label.as_str())))
    }
}

impl BodyParser<'_, '_> {
    /// What follows `block_addr`.
    pub fn block_address(&mut self) -> Parsed<Node> {
        let label = self.lexer.take(Kind::Word, "a label")?;
        let number = self.scratch.block_numbers.number(self.function.symbol, label, false);
        let ty = self.stated_type().filter(|&ty| ty == Type::I64).unwrap_or(Type::Ptr);
        Ok(Node::constant(ty, number))
    }

    /// What follows `jump_indirect`, which is the word given.
    pub fn indirect_jump(&mut self, word: Token<'_>) -> Parsed<Node> {
        let operand = self.operand()?;
        let mut number = self.value_of(operand, Some(Type::I64))?;
        if self.known_type(Operand::Value(number)) != Some(Type::I64) {
            number =
                self.function.append(self.block, Node::unary(Opcode::Bitcast, Type::I64, number), Default::default());
            self.spans.push((number, self.lexer.span_from(word.start)));
        }
        let stray = self.add_unnamed_block(word.start);
        self.function.append(stray, Node::trap(), Default::default());
        let (default, mut cases) = (self.function.create_edge(stray, &[]), Vec::new());
        while self.lexer.eat(",") {
            let label = self.lexer.token;
            self.edge()?;
            let number = self.scratch.block_numbers.number(self.function.symbol, label, true);
            cases.push(Case { low: number, high: number, edge: cases.len() as u32 + 1 });
        }
        cases.sort_by_key(|case| case.low);
        cases.dedup_by_key(|case| case.low);
        Ok(self.function.switch_node(number, default, &cases))
    }
}
