//! Expressions: one function for each level of precedence, which checks types and emits as it reads.

use super::{Body, Operand, Place};
use crate::Result;
use crate::scopes::Meaning;
use crate::tokens::{Kind as TokenKind, Token};
use crate::types::{Kind, LAST_IN_SET, Ty};
use tinsmith::{FloatCondition, IntCondition, SourceError, Type, Value};

const COMPARISONS: [(&str, IntCondition, FloatCondition); 6] = [
    ("=", IntCondition::Eq, FloatCondition::Eq),
    ("<>", IntCondition::Ne, FloatCondition::Ne),
    ("<", IntCondition::Slt, FloatCondition::Lt),
    ("<=", IntCondition::Sle, FloatCondition::Le),
    (">", IntCondition::Sgt, FloatCondition::Gt),
    (">=", IntCondition::Sge, FloatCondition::Ge),
];

impl Body<'_, '_> {
    /// An expression whose value is to be one of a type.
    pub(super) fn expression_for(&mut self, ty: Ty) -> Result<Value> {
        let (first, operand) = (self.context.tokens.peek(), self.expression()?);
        let operand = if ty == Ty::REAL { self.as_real(operand) } else { operand };
        self.require_agreement(first, ty, operand.ty)?;
        self.check_fits(operand.value, ty);
        Ok(operand.value)
    }

    pub(super) fn require_agreement(&self, first: Token<'_>, wanted: Ty, found: Ty) -> Result {
        let mismatch = || self.context.mismatch(first, &format!("`{}`", self.context.types[wanted].name), found);
        self.context.types.agree(wanted, found).then_some(()).ok_or_else(mismatch)
    }

    /// The bounds of the type of what was read from `first` on.
    pub(super) fn require_ordinal(&self, first: Token<'_>, ty: Ty) -> Result<(i64, i64)> {
        self.context.types.bounds(ty).ok_or_else(|| self.context.mismatch(first, "an ordinal", ty))
    }

    /// `sum`, or `sum < sum` and the like
    pub(super) fn expression(&mut self) -> Result<Operand> {
        let left = self.sum()?;
        let Some(operator) = self.context.tokens.take_any(&["=", "<>", "<", "<=", ">", ">=", "in"]) else {
            return Ok(left);
        };
        let right = self.sum()?;
        let value = self.compare(operator.text, left, right).ok_or_else(|| self.misfit(operator, left, right))?;
        Ok(Operand { value, ty: Ty::BOOLEAN })
    }

    /// `-term + term or term`
    fn sum(&mut self) -> Result<Operand> {
        let mut left = match self.context.tokens.take_any(&["+", "-"]) {
            Some(sign) => self.signed_term(sign)?,
            None => self.term()?,
        };
        while let Some(operator) = self.context.tokens.take_any(&["+", "-", "or"]) {
            left = self.operation(operator, left, Self::term)?;
        }
        Ok(left)
    }

    fn signed_term(&mut self, sign: Token<'_>) -> Result<Operand> {
        let (first, Operand { value, ty }, zero) = (self.context.tokens.peek(), self.term()?, self.integer(0));
        let ty = self.context.types.base(ty);
        let value = match ty {
            Ty::INTEGER if sign.is("-") => self.builder.isub_no_wrap(zero, value),
            Ty::REAL if sign.is("-") => self.builder.fneg(value),
            Ty::INTEGER | Ty::REAL => value,
            _ => return Err(self.context.mismatch(first, "a number", ty)),
        };
        Ok(Operand { value, ty })
    }

    /// `factor * factor and factor`
    fn term(&mut self) -> Result<Operand> {
        let mut left = self.factor()?;
        while let Some(operator) = self.context.tokens.take_any(&["*", "/", "div", "mod", "and"]) {
            left = self.operation(operator, left, Self::factor)?;
        }
        Ok(left)
    }

    fn factor(&mut self) -> Result<Operand> {
        self.context.tokens.descend()?;
        let first = self.context.tokens.peek();
        let operand = match first.kind {
            TokenKind::Name => self.named(first)?,
            TokenKind::Integer | TokenKind::Quoted => self.constant()?,
            TokenKind::Real => {
                let number = self.context.tokens.take().text.parse().map_err(|error| first.error(error))?;
                Operand { value: self.builder.fconst_f64(number), ty: Ty::REAL }
            }
            _ if self.context.tokens.eat("nil") => Operand { value: self.builder.iconst(Type::Ptr, 0), ty: Ty::NIL },
            _ if self.context.tokens.eat("[") => self.set()?,
            _ if self.context.tokens.eat("(") => (self.expression()?, self.context.tokens.expect(")")?).0,
            _ if self.context.tokens.eat("not") => {
                let (start, operand, one) = (self.context.tokens.peek(), self.factor()?, self.integer(1));
                self.require_agreement(start, Ty::BOOLEAN, operand.ty)?;
                Operand { value: self.builder.xor(operand.value, one), ty: Ty::BOOLEAN }
            }
            _ => return Err(self.context.tokens.unexpected("an expression")),
        };
        self.context.tokens.ascend();
        Ok(operand)
    }

    fn constant(&mut self) -> Result<Operand> {
        let (ty, number) = self.context.constant()?;
        Ok(Operand { value: self.integer(number), ty })
    }

    fn named(&mut self, name: Token<'_>) -> Result<Operand> {
        match self.context.scopes.find(name)? {
            Meaning::Constant(..) => self.constant(),
            Meaning::Variable(_) => self.place().map(|place| self.load(place)),
            Meaning::Type(_) => Err(name.error(format!("`{}` is a type, and has no value", name.text))),
            Meaning::Routine(routine) => {
                self.context.tokens.take();
                self.call(name, routine)?.ok_or_else(|| no_result(name))
            }
            Meaning::Standard(function) => {
                self.context.tokens.take();
                self.standard_function(name, function)
            }
        }
    }

    /// `variable.field[index]^`
    pub(super) fn place(&mut self) -> Result<Place> {
        let name = self.context.tokens.name()?;
        let Meaning::Variable(variable) = self.context.scopes.find(name)? else {
            return Err(name.error(format!("`{}` is not a variable", name.text)));
        };
        let whole = self.variable(variable);
        self.selectors(whole)
    }

    pub(super) fn selectors(&mut self, mut place: Place) -> Result<Place> {
        let mut is_in_brackets = false;
        while let Some(mark) = self.context.tokens.take_any(if is_in_brackets { &[","] } else { &[".", "[", "^"] }) {
            let data = &self.context.types[place.ty];
            place = match (mark.text, &data.kind) {
                ("[" | ",", &Kind::Array { index, element }) => {
                    let address = self.element(place.address, index, element)?;
                    is_in_brackets =
                        self.context.tokens.peek().is(",") || self.context.tokens.expect("]").map(|_| false)?;
                    Place { address, ty: element }
                }
                (".", Kind::Record(fields)) => {
                    let name = self.context.tokens.name()?;
                    let Some(position) = fields.iter().position(|field| name.is(&field.0)) else {
                        let error = name.error(format!("`{}` has no field `{}`", data.name, name.text));
                        return Err(error.suggesting(name.text, fields.iter().map(|field| field.0.as_str())));
                    };
                    let (ty, offset) = (fields[position].1, data.offsets[position]);
                    Place { address: self.displace(place.address, offset), ty }
                }
                ("^", &Kind::Pointer(Some(target))) => {
                    let address = self.load(place).value;
                    self.check_not_nil(address, "nil has no target");
                    Place { address, ty: target }
                }
                _ => return Err(mark.error(format!("`{}` cannot follow a value of type `{}`", mark.text, data.name))),
            };
        }
        Ok(place)
    }

    pub(super) fn check_not_nil(&mut self, address: Value, cause: &str) {
        let nil = self.builder.iconst(Type::Ptr, 0);
        let has_target = self.builder.icmp_ne(address, nil);
        self.check(has_target, cause);
    }

    /// Reads an index, and gives the address of its element.
    fn element(&mut self, array: Value, index: Ty, element: Ty) -> Result<Value> {
        let bounds = self.context.types.bounds(index).expect("an index is ordinal");
        let index = self.expression_for(self.context.types.base(index))?;
        let position = self.check_range(index, bounds, "index out of range");
        let position = self.builder.zext(Type::I64, position);
        let size = self.builder.iconst_i64(self.context.types[element].size.into());
        let offset = self.builder.imul(position, size);
        Ok(self.builder.ptr_add(array, offset))
    }

    /// `a, b..c]`
    fn set(&mut self) -> Result<Operand> {
        let (mut value, first) = (self.builder.iconst_i64(0), self.context.tokens.peek());
        if self.context.tokens.eat("]") {
            return Ok(Operand { value, ty: Ty::EMPTY_SET });
        }
        let Operand { value: mut low, ty } = self.expression()?;
        self.require_ordinal(first, ty)?;
        let base = self.context.types.base(ty);
        loop {
            let high = if self.context.tokens.eat("..") { self.expression_for(base)? } else { low };
            for end in [low, high] {
                self.check_range(end, (0, LAST_IN_SET), "set element out of range");
            }
            let (all, last) = (self.builder.iconst_i64(-1), self.integer(LAST_IN_SET));
            let above = self.builder.isub(last, high);
            let (from_low, to_high) = (self.builder.shl(all, low), self.builder.ushr(all, above));
            let range = self.builder.and(from_low, to_high);
            value = self.builder.or(value, range);
            if !self.context.tokens.eat(",") {
                break;
            }
            low = self.expression_for(base)?;
        }
        self.context.tokens.expect("]")?;
        let name = format!("set of {}", self.context.types[base].name);
        let ty = self.context.types.add(self.builder.module(), &name, Kind::Set(Some(base)));
        Ok(Operand { value, ty: ty.map_err(|error| first.error(error))? })
    }

    /// An integer as a real, and anything else as it is.
    fn as_real(&mut self, operand: Operand) -> Operand {
        match self.context.types.base(operand.ty) {
            Ty::INTEGER => Operand { value: self.builder.sint_to_float(Type::F64, operand.value), ty: Ty::REAL },
            _ => operand,
        }
    }

    /// The values of two operands, and the type that they share. Beside a real, an integer becomes one.
    fn unify(&mut self, mut operands: [Operand; 2]) -> Option<([Value; 2], Ty)> {
        if operands.iter().any(|operand| operand.ty == Ty::REAL) {
            operands = operands.map(|operand| self.as_real(operand));
        }
        let ([left, right], types) = (operands, &self.context.types);
        let ty = if left.ty == Ty::EMPTY_SET { right.ty } else { types.base(left.ty) };
        types.agree(left.ty, right.ty).then_some(([left.value, right.value], ty))
    }

    fn misfit(&self, operator: Token<'_>, left: Operand, right: Operand) -> SourceError {
        let [left, right] = [left, right].map(|operand| &self.context.types[operand.ty].name);
        operator.error(format!("`{}` does not apply to `{left}` and `{right}`", operator.text))
    }

    /// Reads the right operand with `read`, and applies the operator.
    fn operation(
        &mut self,
        operator: Token<'_>,
        left: Operand,
        read: fn(&mut Self) -> Result<Operand>,
    ) -> Result<Operand> {
        if operator.is("and") || operator.is("or") {
            return self.short_circuit(operator, left, read);
        }
        let right = read(self)?;
        self.arithmetic(&operator.text.to_ascii_lowercase(), left, right)
            .ok_or_else(|| self.misfit(operator, left, right))
    }

    /// The right operand runs only if the left does not decide. The block after them takes the result as a parameter.
    fn short_circuit(
        &mut self,
        operator: Token<'_>,
        left: Operand,
        read: fn(&mut Self) -> Result<Operand>,
    ) -> Result<Operand> {
        let [undecided, done] = [(); 2].map(|()| self.builder.create_block());
        let value = self.builder.add_block_param(done, Type::I32);
        match operator.is("and") {
            true => self.builder.brnz(left.value, undecided, &[], done, &[left.value]),
            false => self.builder.brnz(left.value, done, &[left.value], undecided, &[]),
        }
        self.builder.switch_to_block(undecided);
        let right = read(self)?;
        if [left, right].iter().any(|operand| self.context.types.base(operand.ty) != Ty::BOOLEAN) {
            return Err(self.misfit(operator, left, right).with_hint("comparisons need parentheses here"));
        }
        self.builder.jump(done, &[right.value]);
        self.builder.switch_to_block(done);
        Ok(Operand { value, ty: Ty::BOOLEAN })
    }

    /// Integers promise not to wrap, which is what `Options::checked` guards.
    fn arithmetic(&mut self, operator: &str, left: Operand, right: Operand) -> Option<Operand> {
        let left = if operator == "/" { self.as_real(left) } else { left };
        let ([a, b], ty) = self.unify([left, right])?;
        let builder = &mut self.builder;
        let value = match (&self.context.types[ty].kind, operator) {
            (Kind::Integer, "+") => builder.iadd_no_wrap(a, b),
            (Kind::Integer, "-") => builder.isub_no_wrap(a, b),
            (Kind::Integer, "*") => builder.imul_no_wrap(a, b),
            (Kind::Integer, "div") => builder.sdiv(a, b),
            (Kind::Integer, "mod") => builder.srem(a, b),
            (Kind::Real, "+") => builder.fadd(a, b),
            (Kind::Real, "-") => builder.fsub(a, b),
            (Kind::Real, "*") => builder.fmul(a, b),
            (Kind::Real, "/") => builder.fdiv(a, b),
            (Kind::Set(_), "+") => builder.or(a, b),
            (Kind::Set(_), "*") => builder.and(a, b),
            (Kind::Set(_), "-") => {
                let shared = builder.and(a, b);
                builder.xor(a, shared)
            }
            _ => return None,
        };
        Some(Operand { value, ty })
    }

    fn compare(&mut self, operator: &str, left: Operand, right: Operand) -> Option<Value> {
        let Some(&(_, of_integers, of_reals)) = COMPARISONS.iter().find(|each| each.0 == operator) else {
            return self.membership(left, right);
        };
        let ([a, b], ty) = self.unify([left, right])?;
        match (&self.context.types[ty].kind, operator) {
            (Kind::Real, _) => Some(self.builder.fcmp(of_reals, a, b)),
            (Kind::Set(_), "<=" | ">=") => {
                let union = self.builder.or(a, b);
                Some(self.builder.icmp_eq(union, if operator == "<=" { b } else { a }))
            }
            (Kind::Set(_) | Kind::Pointer(_), "=" | "<>") => Some(self.builder.icmp(of_integers, a, b)),
            _ => self.context.types.bounds(ty).map(|_| self.builder.icmp(of_integers, a, b)),
        }
    }

    /// `element in set`
    fn membership(&mut self, element: Operand, set: Operand) -> Option<Value> {
        let types = &self.context.types;
        let Kind::Set(declared) = types[set.ty].kind else { return None };
        types.bounds(element.ty).filter(|_| declared.is_none_or(|declared| types.agree(declared, element.ty)))?;
        let (last, shifted) = (self.integer(LAST_IN_SET), self.builder.ushr(set.value, element.value));
        let (has_bit, bits) = (self.builder.icmp_ule(element.value, last), self.builder.trunc(Type::I32, shifted));
        Some(self.builder.and(has_bit, bits))
    }
}

pub(super) fn no_result(procedure: Token<'_>) -> SourceError {
    procedure.error(format!("`{}` is a procedure, and has no value", procedure.text))
}
