//! Says where variables are, as expressions and lists of them.

use super::instances::Instance;
use super::unit::UnitWriter;
use super::{Base, Compiled};
use gimli::Register;
use gimli::write::{AttributeValue, Expression, Location, LocationList, UnitEntryId};
use tinsmith_ir::Opcode;
use tinsmith_ir::debug::Local;
use tinsmith_machine::debug::{Mark, Piece, Site, Span};

/// The way from a local to a variable: for each step, the offset that is added to the address that has been found.
pub type Route<'a> = &'a [i64];

impl UnitWriter<'_> {
    /// Places an entry of `size` bytes, which belongs to an instance, at a local or where `route` leads from it.
    pub fn set_location(
        &mut self,
        entry: UnitEntryId,
        (function, instance): (Compiled<'_>, &Instance),
        local: Local,
        route: Route<'_>,
        size: u64,
    ) {
        let is_indirect = function.code.locals[local].is_indirect;
        let route: smallvec::SmallVec<[i64; 4]> =
            is_indirect.then_some(0).into_iter().chain(route.iter().copied()).collect();
        self.set_spans(entry, function, instance.overlapping(&function.code.spans[local]), &route, size);
    }

    /// Places an entry of `size` bytes at what some spans give, or where `route` leads from that.
    pub fn set_spans<'s>(
        &mut self,
        entry: UnitEntryId,
        function: Compiled<'_>,
        spans: impl IntoIterator<Item = &'s Span>,
        route: Route<'_>,
        size: u64,
    ) {
        let mut list = Vec::new();
        for span in spans {
            let data =
                if route.is_empty() { self.pieces(&span.pieces, size) } else { self.follow(&span.pieces, route) };
            let Some(data) = data else { continue };
            if (span.start, span.end) == (Mark::at(0), function.code.end()) {
                return self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(data));
            }
            let addresses = &mut *self.addresses;
            match addresses.offset(function, span.start).zip(addresses.offset(function, span.end)) {
                // What starts inside an instruction of one byte never holds.
                Some((begin, end)) if begin == end => {}
                Some((begin, end)) => {
                    if list.is_empty() {
                        list.push(Location::BaseAddress { address: addresses.of(function, Mark::at(0)) });
                    }
                    list.push(Location::OffsetPair { begin, end, data });
                }
                None => {
                    let (begin, end) = (addresses.of(function, span.start), addresses.of(function, span.end));
                    list.push(Location::StartEnd { begin, end, data });
                }
            }
        }
        if !list.is_empty() {
            let list = self.unit.locations.add(LocationList(list));
            self.set(entry, gimli::DW_AT_location, AttributeValue::LocationListRef(list));
        }
    }

    /// A variable of `size` bytes, of which these pieces are known.
    fn pieces(&mut self, pieces: &[Piece], size: u64) -> Option<Expression> {
        let (mut expression, mut done) = (Expression::new(), 0);
        if let [only] = *pieces
            && (only.size == Piece::WHOLE || only.offset == 0 && u64::from(only.size) >= size)
        {
            return self.piece(&mut expression, only).map(|()| expression);
        }
        for piece in pieces {
            let (start, end) = (u64::from(piece.offset), size.min(u64::from(piece.offset) + u64::from(piece.size)));
            if start < done || end <= start || !self.is_known(piece.site) {
                continue;
            } else if start > done {
                expression.op_piece(start - done);
            }
            self.piece(&mut expression, *piece);
            expression.op_piece(end - start);
            done = end;
        }
        if (1..size).contains(&done) {
            expression.op_piece(size - done);
        }
        (done > 0).then_some(expression)
    }

    /// The memory that a route leads to from the address in these pieces.
    pub fn follow(&mut self, pieces: &[Piece], route: Route<'_>) -> Option<Expression> {
        let [piece @ Piece { offset: 0, size: 8 | Piece::WHOLE, .. }] = *pieces else { return None };
        let mut expression = Expression::new();
        self.push_value(&mut expression, piece)?;
        for (&offset, step) in route.iter().zip(0..) {
            if step > 0 {
                expression.op_deref();
            }
            if offset > 0 {
                expression.op_plus_uconst(offset as u64);
            } else if offset < 0 {
                expression.op_consts(offset);
                expression.op(gimli::DW_OP_plus);
            }
        }
        Some(expression)
    }

    fn piece(&mut self, expression: &mut Expression, piece: Piece) -> Option<()> {
        match (piece.site, piece.step) {
            (Site::Register(register), None) => expression.op_reg(Register(register.into())),
            (Site::Frame(offset), None) => expression.op_fbreg(offset.into()),
            _ => {
                self.push_value(expression, piece)?;
                expression.op(gimli::DW_OP_stack_value);
            }
        }
        Some(())
    }

    /// A symbol that only debug information refers to may have been dropped, or be defined nowhere.
    fn is_known(&self, site: Site) -> bool {
        let Site::SymbolAddress(symbol, _) = site else { return true };
        self.program.module.declarations.symbols[symbol].is_defined()
    }

    /// Pushes 8 bytes, of which a piece is the lowest.
    fn push_value(&mut self, expression: &mut Expression, Piece { site, step, .. }: Piece) -> Option<()> {
        match site {
            _ if !self.is_known(site) => return None,
            Site::Register(register) => expression.op_breg(Register(register.into()), 0),
            Site::Frame(offset) => {
                expression.op_fbreg(offset.into());
                expression.op_deref();
            }
            Site::Bits(bits) => expression.op_constu(bits),
            Site::SymbolAddress(symbol, offset) => {
                expression.op_addr(self.addresses.relative_to(Base::Symbol(symbol), offset.into()));
            }
            Site::FrameAddress(offset) => expression.op_fbreg(offset.into()),
        }
        if let Some((op, operand)) = step {
            expression.op_constu(operand);
            expression.op(match op {
                Opcode::Iadd => gimli::DW_OP_plus,
                Opcode::Isub => gimli::DW_OP_minus,
                Opcode::Imul => gimli::DW_OP_mul,
                Opcode::Shl => gimli::DW_OP_shl,
                Opcode::And => gimli::DW_OP_and,
                Opcode::Or => gimli::DW_OP_or,
                Opcode::Xor => gimli::DW_OP_xor,
                _ => unreachable!("no other operation is a step"),
            });
        }
        Some(())
    }
}
