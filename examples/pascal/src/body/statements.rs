//! Statements, as blocks and branches.

use super::{Body, Operand};
use crate::Result;
use crate::scopes::Meaning;
use crate::tokens::{Kind, Token};
use crate::types::Ty;
use std::collections::BTreeMap;
use tinsmith::{Block, IntCondition};

impl<'s> Body<'s, '_> {
    /// Statements with semicolons between them. Returns the keyword that ends them.
    pub(super) fn statements(&mut self, end: &str) -> Result<Token<'s>> {
        self.statement()?;
        while self.context.tokens.eat(";") {
            self.statement()?;
        }
        let tokens = &mut self.context.tokens;
        tokens.take_any(&[end]).ok_or_else(|| tokens.unexpected(&format!("`;` or `{end}`")))
    }

    fn statement(&mut self) -> Result {
        self.context.tokens.descend()?;
        let (first, outer) = (self.context.tokens.peek(), self.statement);
        self.locate(first);
        let tokens = &mut self.context.tokens;
        match () {
            () if first.kind == Kind::Name => self.assignment_or_call()?,
            () if tokens.eat("begin") => _ = self.statements("end")?,
            () if tokens.eat("if") => self.if_()?,
            () if tokens.eat("while") => self.while_()?,
            () if tokens.eat("repeat") => self.repeat()?,
            () if tokens.eat("for") => self.for_()?,
            () if tokens.eat("case") => self.case()?,
            () => {}
        }
        self.locate(outer);
        self.context.tokens.ascend();
        Ok(())
    }

    fn assignment_or_call(&mut self) -> Result {
        let name = self.context.tokens.take();
        let scopes = &self.context.scopes;
        let variable = match scopes.find(name)? {
            Meaning::Variable(variable) => variable,
            Meaning::Routine(routine) => match scopes.routines[routine].result {
                None => return self.call(name, routine).map(drop),
                // Within a function, its name stands for its result.
                Some(result) if scopes.open.iter().any(|scope| scope.routine == Some(routine)) => result,
                Some(_) => return Err(name.error(format!("`{}` is a function, so its result must be used", name.text))),
            },
            Meaning::Standard(procedure) => return self.standard_procedure(name, procedure),
            _ => return Err(name.error(format!("`{}` is neither a variable nor a procedure", name.text))),
        };
        let whole = self.variable(variable);
        let (place, _) = (self.selectors(whole)?, self.context.tokens.expect(":=")?);
        let value = self.expression_for(place.ty)?;
        self.store(place, value);
        Ok(())
    }

    fn blocks<const COUNT: usize>(&mut self) -> [Block; COUNT] {
        [(); COUNT].map(|()| self.builder.create_block())
    }

    /// Ends the current block with a jump to `target`, and goes on in `next`.
    fn jump(&mut self, target: Block, next: Block) {
        self.builder.jump(target, &[]);
        self.builder.switch_to_block(next);
    }

    /// Reads a condition, and branches on it.
    fn branch(&mut self, yes: Block, no: Block) -> Result {
        let condition = self.expression_for(Ty::BOOLEAN)?;
        self.builder.brnz(condition, yes, &[], no, &[]);
        self.builder.switch_to_block(yes);
        Ok(())
    }

    /// Reads a statement, and leaves it by a jump that belongs to no line, so that a debugger does not stop there.
    fn arm(&mut self, target: Block, next: Block) -> Result {
        self.statement()?;
        self.builder.set_location(None);
        self.jump(target, next);
        self.locate(self.statement);
        Ok(())
    }

    fn if_(&mut self) -> Result {
        let [yes, no, done] = self.blocks();
        self.branch(yes, no)?;
        self.context.tokens.expect("then")?;
        self.arm(done, no)?;
        if self.context.tokens.eat("else") {
            return self.arm(done, done);
        }
        self.builder.set_location(None);
        self.jump(done, done);
        Ok(())
    }

    fn while_(&mut self) -> Result {
        let [test, turn, done] = self.blocks();
        self.jump(test, test);
        self.branch(turn, done)?;
        self.context.tokens.expect("do")?;
        self.arm(test, done)
    }

    fn repeat(&mut self) -> Result {
        let [turn, done] = self.blocks();
        self.jump(turn, turn);
        let until = self.statements("until")?;
        self.locate(until);
        self.branch(done, turn)
    }

    /// The counter is tested before it steps, so that it never passes the last value of its type.
    fn for_(&mut self) -> Result {
        let (name, counter) = (self.context.tokens.peek(), self.place()?);
        let base = self.context.types.base(counter.ty);
        self.require_ordinal(name, counter.ty)?;
        let (_, first) = (self.context.tokens.expect(":=")?, self.expression_for(base)?);
        let tokens = &mut self.context.tokens;
        let is_up = tokens.take_any(&["to", "downto"]).ok_or_else(|| tokens.unexpected("`to` or `downto`"))?.is("to");
        let (last, _) = (self.expression_for(base)?, self.context.tokens.expect("do")?);
        let (before, step) = if is_up { (IntCondition::Slt, 1) } else { (IntCondition::Sgt, -1) };

        let [start, turn, next, done] = self.blocks();
        let is_empty = self.builder.icmp(before, last, first);
        self.builder.brnz(is_empty, done, &[], start, &[]);
        self.builder.switch_to_block(start);
        self.check_fits(first, counter.ty);
        self.check_fits(last, counter.ty);
        self.store(counter, first);
        self.jump(turn, turn);

        self.statement()?;
        let (current, step) = (self.load(counter).value, self.integer(step));
        let has_more = self.builder.icmp(before, current, last);
        self.builder.brnz(has_more, next, &[], done, &[]);
        self.builder.switch_to_block(next);
        let stepped = self.builder.iadd(current, step);
        self.store(counter, stepped);
        self.jump(turn, done);
        Ok(())
    }

    /// The first block gets its `switch` last, when all the labels are known.
    fn case(&mut self) -> Result {
        let (first, Operand { value, ty }) = (self.context.tokens.peek(), self.expression()?);
        self.require_ordinal(first, ty)?;
        self.context.tokens.expect("of")?;
        let (head, [otherwise, done]) = (self.builder.current_block().expect("a block is open"), self.blocks());
        let mut cases = BTreeMap::new();
        while !self.context.tokens.peek().is("else") && !self.context.tokens.peek().is("end") {
            let [arm] = self.blocks();
            loop {
                let (label, (label_type, number)) = (self.context.tokens.peek(), self.context.constant()?);
                self.require_agreement(label, ty, label_type)?;
                if cases.insert(number, arm).is_some() {
                    return Err(label.error("this case is listed twice"));
                }
                if !self.context.tokens.eat(",") {
                    break;
                }
            }
            self.context.tokens.expect(":")?;
            self.builder.switch_to_block(arm);
            self.arm(done, head)?;
            if !self.context.tokens.eat(";") {
                break;
            }
        }
        self.builder.switch(value, otherwise, &Vec::from_iter(cases));
        self.builder.switch_to_block(otherwise);
        if self.context.tokens.eat("else") {
            self.statements("end")?;
            self.builder.set_location(None);
            self.jump(done, done);
        } else {
            self.context.tokens.expect("end")?;
            self.fail("no case matches");
            self.builder.switch_to_block(done);
        }
        Ok(())
    }
}
