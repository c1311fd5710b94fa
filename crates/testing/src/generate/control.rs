//! Branches: conditions, early exits, switches and trees of comparisons.

use super::body::Body;
use super::{Choose, constants};
use std::ops::RangeInclusive;
use tinsmith::{Access, Block, IntCondition, Opcode, SwitchArm, Type, Value};

/// Values, and the block that they lead to.
type Case = (RangeInclusive<u64>, Block);

impl Body<'_> {
    pub fn blocks<const COUNT: usize>(&mut self) -> [Block; COUNT] {
        std::array::from_fn(|_| {
            let block = self.builder.create_block();
            if self.random.one_in(24) {
                self.builder.set_cold(block);
            }
            block
        })
    }

    pub fn brnz(&mut self, condition: Value, nonzero: Block, zero: Block) {
        self.builder.brnz(condition, nonzero, &[], zero, &[]);
        if self.random.one_in(12) {
            self.builder.set_weights(&[(); 2].map(|()| self.random.pick(&[0, 1, 1, 9, 1000, u32::MAX])));
        }
    }

    /// Ends the current block with a jump, and goes on in its target.
    pub fn continue_in(&mut self, block: Block) {
        self.builder.jump(block, &[]);
        self.builder.switch_to_block(block);
    }

    /// Ends the current block with a branch on some condition.
    pub fn branch(&mut self, yes: Block, no: Block) {
        let condition = match self.random.u32(..10) {
            // `a && b` and `a || b`, as branches.
            0 => {
                let [second] = self.blocks();
                if self.random.bool() {
                    self.branch(second, no)
                } else {
                    self.branch(yes, second)
                }
                self.builder.switch_to_block(second);
                return self.scoped(|body| body.branch(yes, no));
            }
            1..3 => self.short_circuit_value(),
            3 => {
                let ty = self.integer_type();
                self.expression(ty)
            }
            _ => {
                let depth = self.random.u32(..2);
                self.comparison(depth)
            }
        };
        self.brnz(condition, yes, no);
    }

    /// `a && b` or `a || b` as C front ends write it: a parameter that is given a constant or a comparison.
    fn short_circuit_value(&mut self) -> Value {
        let ([second, join], is_or) = (self.blocks(), self.random.bool());
        let (first, decided) = (self.comparison(0), self.builder.iconst_i32(is_or.into()));
        let result = self.builder.add_block_param(join, Type::I32);
        match is_or {
            true => self.builder.brnz(first, join, &[decided], second, &[]),
            false => self.builder.brnz(first, second, &[], join, &[decided]),
        }
        self.builder.switch_to_block(second);
        let other =
            self.scoped(|body| if body.random.one_in(4) { body.short_circuit_value() } else { body.comparison(1) });
        self.builder.jump(join, &[other]);
        self.builder.switch_to_block(join);
        self.values.push(result);
        let zero = self.builder.iconst_i32(0);
        if self.random.bool() {
            result
        } else {
            self.builder.icmp(self.random.pick(&[IntCondition::Eq, IntCondition::Ne]), result, zero)
        }
    }

    pub fn if_else(&mut self) {
        let [yes, no, join] = self.blocks();
        let arms = if self.random.bool() { vec![yes, no] } else { vec![yes] };
        self.branch(yes, *arms.get(1).unwrap_or(&join));
        for arm in arms {
            self.builder.switch_to_block(arm);
            self.statements();
            self.builder.jump(join, &[]);
        }
        self.builder.switch_to_block(join);
    }

    /// A division or a load that would fault if it ran where its guard does not hold.
    pub fn guarded_operation(&mut self) {
        let ([guarded, join], ty) = (self.blocks(), self.integer_type());
        let op = self.random.pick(&[Opcode::Sdiv, Opcode::Udiv, Opcode::Srem, Opcode::Urem, Opcode::Load]);
        let (left, mut right) = (self.leaf(ty), self.leaf(ty));
        let is_defined = if op == Opcode::Load {
            let (choice, pointer, null) = (self.comparison(0), self.pointer(), self.builder.iconst(Type::Ptr, 0));
            right = self.builder.select(choice, pointer, null);
            self.builder.icmp_ne(right, null)
        } else {
            let mask = self.random.pick(&[1, 3, u64::MAX]);
            right = self.with_constant(Opcode::And, right, mask);
            self.can_divide(op, left, right)
        };
        let result = self.builder.add_block_param(join, ty);
        self.builder.brnz(is_defined, guarded, &[], join, &[left]);
        self.builder.switch_to_block(guarded);
        let value = if op == Opcode::Load {
            self.builder.load(ty, right, 0)
        } else {
            self.builder.operation(op, None, &[left, right])
        };
        self.builder.jump(join, &[value]);
        self.builder.switch_to_block(join);
        self.observe(result);
    }

    /// A `break`, a `continue`, a `return`, or a dead end that is never taken.
    pub fn early_exit(&mut self) {
        let [exit, after] = self.blocks();
        let target = self.random.choice(&self.loop_exits).copied().filter(|_| !self.random.one_in(5));
        if let Some(target) = target {
            self.branch(target, after);
        } else if !self.is_main && !self.random.one_in(3) {
            self.branch(exit, after);
            self.builder.switch_to_block(exit);
            self.scoped(Self::return_);
        } else {
            let address = self.builder.symbol_addr(self.program.zero, 0);
            let zero = self.builder.load(Type::I32, address, Access { volatile: true, ..Access::default() });
            self.brnz(zero, exit, after);
            self.builder.switch_to_block(exit);
            if self.random.one_in(4) { self.builder.jump(exit, &[]) } else { self.builder.trap() }
        }
        self.builder.switch_to_block(after);
    }

    pub fn switch(&mut self) {
        let ty = self.integer_type();
        let (first, stride) = (
            if self.random.bool() { 0 } else { constants::bits(self.random, ty) },
            self.random.pick(&[1, 1, 1, 1, 2, 7, 1 << (ty.bits() - 6)]),
        );
        let count = self.random.pick(&[2, 4, 8, 8, 16, 32]);
        let mut value = self.expression(ty);
        if !self.random.one_in(8) {
            let narrowing = self.random.pick(&[Opcode::And, Opcode::And, Opcode::Urem]);
            value = self.with_constant(narrowing, value, count - 1);
            value = self.with_constant(Opcode::Imul, value, stride);
            value = self.with_constant(Opcode::Iadd, value, first);
        }
        let [join] = self.blocks();
        let arms: Vec<Block> = (0..self.random.u64(1..=count.min(8))).map(|_| self.blocks::<1>()[0]).collect();
        let default = self.random.pick(&[join, arms[0]]);
        let mut cases: Vec<Case> = Vec::new();
        for step in 0..count + self.random.u64(..2) - 1 {
            let low = first.wrapping_add(step.wrapping_mul(stride)) & ty.mask();
            let high = if self.random.one_in(8) { low.saturating_add(stride - 1).min(ty.mask()) } else { low };
            cases.extend((!self.random.one_in(6)).then(|| (low..=high, self.random.pick(&arms))));
        }
        cases.sort_by_key(|(range, _)| *range.start());
        if self.random.bool() {
            self.comparison_tree(value, &cases, default)
        } else {
            self.switch_instruction(value, &cases, default)
        }
        // Arms that only give a local a constant make a table.
        let table_result = self.random.choice(&self.locals).copied().filter(|_| self.random.one_in(3));
        for (position, &arm) in arms.iter().enumerate() {
            self.builder.switch_to_block(arm);
            match table_result {
                Some(local) => {
                    let constant = self.constant(local.ty());
                    self.set(local, constant);
                }
                None => self.statements(),
            }
            let next = arms.get(position + 1).filter(|_| self.random.one_in(5));
            self.builder.jump(*next.unwrap_or(&join), &[]);
        }
        self.builder.switch_to_block(join);
    }

    fn switch_instruction(&mut self, value: Value, cases: &[Case], default: Block) {
        let mut groups: Vec<(Vec<RangeInclusive<u64>>, Block)> = Vec::new();
        let shares_edges = !self.random.one_in(4);
        for (range, target) in cases.iter().cloned() {
            match groups.iter_mut().find(|group| shares_edges && group.1 == target) {
                Some(group) => group.0.push(range),
                None => groups.push((vec![range], target)),
            }
        }
        let arms: Vec<SwitchArm> =
            groups.iter().map(|(cases, target)| SwitchArm { cases, target: *target, args: &[] }).collect();
        self.builder.switch_ranges(value, default, &[], &arms);
        if self.random.one_in(3) {
            let weights: Vec<u32> = (0..=arms.len()).map(|_| self.random.pick(&[0, 1, 1, 9, 1000, u32::MAX])).collect();
            self.builder.set_weights(&weights);
        }
    }

    /// A `switch` as C front ends write it.
    fn comparison_tree(&mut self, value: Value, cases: &[Case], default: Block) {
        if cases.is_empty() {
            return self.builder.jump(default, &[]);
        }
        let (ty, middle) = (self.builder.type_of(value), if self.random.one_in(4) { 0 } else { cases.len() / 2 });
        let ((range, target), [unequal, below, above]) = (&cases[middle], self.blocks());
        let low = self.constant_of(ty, *range.start());
        let matches = if range.start() == range.end() {
            self.builder.icmp_eq(value, low)
        } else {
            let (distance, width) = (self.builder.isub(value, low), self.constant_of(ty, range.end() - range.start()));
            self.builder.icmp_ule(distance, width)
        };
        self.brnz(matches, *target, unequal);
        self.builder.switch_to_block(unequal);
        if middle > 0 {
            // A signed comparison sends some values the wrong way, which a recovered `switch` must do too.
            let is_below = self.builder.icmp(
                if self.random.one_in(6) { IntCondition::Slt } else { IntCondition::Ult },
                value,
                low,
            );
            self.brnz(is_below, below, above);
            self.builder.switch_to_block(below);
            self.comparison_tree(value, &cases[..middle], default);
            self.builder.switch_to_block(above);
        }
        self.comparison_tree(value, &cases[middle + 1..], default);
    }
}
