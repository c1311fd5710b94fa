//! Adds an instruction as its row of the opcode table says, so that a new opcode needs nothing here.
//!
//! Strings among the arguments are the result's type and the words of the text form. The rest are the operands, and
//! then any immediate number: `icmp("slt", x, 0)`, `sext("i64", x)`, `extract_lane(vector, 1)`.

use crate::builder::{Owner, Slot, Value, symbol};
use crate::errors::{choose, value_error};
use crate::options;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString, PyTuple};
use std::collections::BTreeMap;
use tinsmith::{
    Access, AtomicUpdate, FloatCondition, FunctionBuilder, Immediate, IntCondition, MemoryOrder, Opcode, TrapCode,
    Type, TypeRule,
};

/// A value, or a number that takes its type from where it stands.
pub enum Operand {
    Value(Value),
    Slot(Slot),
    Int(i128),
    Float(f64),
}

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match () {
            () if let Ok(value) = object.cast::<Value>() => Ok(Self::Value(value.get().clone())),
            () if let Ok(slot) = object.cast::<Slot>() => Ok(Self::Slot(slot.get().clone())),
            () if object.is_instance_of::<PyFloat>() => object.extract().map(Self::Float),
            () => object.extract().map(Self::Int),
        }
    }
}

/// The bits of an integer that may be given as signed or as unsigned.
pub fn fitted(number: i128, ty: Type) -> PyResult<i128> {
    let bits = ty.lane().bits();
    let fits = bits == 128 || (-(1 << (bits - 1))..1 << bits).contains(&number);
    if fits { Ok(number) } else { Err(PyOverflowError::new_err(format!("{number} does not fit `{ty}`"))) }
}

impl Operand {
    pub fn value(&self, builder: &mut FunctionBuilder, owner: &Owner, ty: Option<Type>) -> PyResult<tinsmith::Value> {
        let float = |builder: &mut FunctionBuilder, ty, number| {
            builder.constant(ty, tinsmith::eval::float_bits(Type::lane(ty), number))
        };
        match (self, ty) {
            (Self::Value(value), _) => value.id(owner),
            (Self::Slot(slot), _) => Ok(builder.slot_addr(slot.id(owner)?, 0)),
            (&Self::Int(number), Some(Type::I128)) => Ok(builder.iconst_i128(number)),
            (&Self::Int(number), Some(ty)) if ty.lane().is_float() => Ok(float(builder, ty, number as f64)),
            (&Self::Int(number), Some(ty)) => Ok(builder.constant(ty, fitted(number, ty)? as u64)),
            (&Self::Float(number), Some(ty)) if ty.lane().is_float() => Ok(float(builder, ty, number)),
            (Self::Float(number), Some(ty)) => Err(PyTypeError::new_err(format!("{number:?} is no `{ty}`"))),
            (_, None) => Err(PyTypeError::new_err("nothing says which type this number has: make a constant of it")),
        }
    }
}

/// Whether `Builder.__getattr__` gives the opcode. The others are internal, or have methods of their own.
fn is_offered(op: Opcode) -> bool {
    use Immediate::{Call, Declared, Edges, List, ResultIndex, Variable};
    let is_special = matches!(op.row().immediate, Call | Declared | Edges | List | ResultIndex | Variable);
    !is_special && !matches!(op, Opcode::Param | Opcode::Forward)
}

/// The opcode of a method. One that is a keyword of Python has an underscore after it.
pub fn named(method: &str) -> Option<Opcode> {
    let name = method.strip_suffix('_').unwrap_or(method);
    Opcode::ALL.iter().copied().find(|&op| op.name() == name && is_offered(op))
}

/// The opcodes that are methods of `Builder`, each with the number of its operands.
#[pyfunction]
pub fn opcodes() -> BTreeMap<&'static str, usize> {
    Opcode::ALL.iter().filter(|&&op| is_offered(op)).map(|op| (op.name(), op.row().operands.len())).collect()
}

/// The arguments of one call of an opcode's method.
pub struct Request {
    op: Opcode,
    ty: Option<Type>,
    words: Vec<String>,
    operands: Vec<Operand>,
    /// What follows the operands.
    immediate: Option<Operand>,
    access: Access,
    traps: Option<TrapCode>,
    no_wrap: bool,
    align: u32,
}

fn trap_code(name: &str) -> PyResult<TrapCode> {
    match name.strip_prefix("user(").and_then(|rest| rest.strip_suffix(')')) {
        Some(number) => {
            number.parse().map(TrapCode::User).map_err(|_| value_error(format!("`{name}` is no trap code")))
        }
        None => Ok(choose("trap code", name, TrapCode::STANDARD, |each| each.1)?.0),
    }
}

impl Request {
    pub fn new(op: Opcode, args: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        use Immediate::{Alignment, Atomic, Bits, Lane, Length, SlotOffset, SymbolOffset, Wrapping};
        let (row, name) = (op.row(), op.name());
        let (words, operands): (Vec<_>, Vec<_>) = args.iter().partition(|arg| arg.is_instance_of::<PyString>());
        let mut words = words.iter().map(|word| word.extract()).collect::<PyResult<Vec<String>>>()?;
        let mut operands = operands.iter().map(|operand| operand.extract()).collect::<PyResult<Vec<Operand>>>()?;
        let needed = row.operands.len() + usize::from(matches!(row.immediate, Bits | Lane | Length | SlotOffset));
        if operands.len() != needed {
            return Err(PyTypeError::new_err(format!(
                "`{name}` takes {needed} besides its strings, not {}",
                operands.len()
            )));
        }
        let word_count = match row.immediate {
            Atomic => 1 + usize::from(op == Opcode::AtomicRmw),
            Immediate::IntCondition | Immediate::FloatCondition | SymbolOffset => 1,
            Immediate::TrapCode => words.len().min(1),
            _ => 0,
        };
        let ty = (words.len() == word_count + 1).then(|| options::ty(&words.remove(0))).transpose()?;
        if words.len() != word_count {
            return Err(PyTypeError::new_err(format!(
                "`{name}` takes {word_count} strings besides a type, not {}",
                words.len()
            )));
        }
        let immediate = operands.split_off(row.operands.len()).pop();
        let mut request = Self {
            op,
            ty,
            words,
            operands,
            immediate,
            access: Access::default(),
            traps: None,
            no_wrap: false,
            align: 16,
        };
        for (key, value) in keywords.into_iter().flatten() {
            match (key.extract::<&str>()?, row.immediate) {
                ("offset", Immediate::Access | SymbolOffset | SlotOffset) => request.access.offset = value.extract()?,
                ("region", Immediate::Access) => request.access.region = value.extract()?,
                ("volatile", Immediate::Access) => request.access.volatile = value.extract()?,
                ("traps", Immediate::Access) => request.traps = Some(trap_code(value.extract()?)?),
                ("no_wrap", Wrapping) => request.no_wrap = value.extract()?,
                ("align", Alignment) => request.align = value.extract()?,
                (key, _) => return Err(PyTypeError::new_err(format!("`{name}` takes no keyword `{key}`"))),
            }
        }
        Ok(request)
    }

    /// Numbers get the type of the operands or the result that the table ties them to.
    fn values(&self, builder: &mut FunctionBuilder, owner: &Owner) -> PyResult<Vec<tinsmith::Value>> {
        let row = self.op.row();
        let known = |operand: &Operand| match operand {
            Operand::Value(value) => value.id(owner).map(|id| Some(builder.type_of(id))),
            _ => Ok(None),
        };
        let known = self.operands.iter().map(known).collect::<PyResult<Vec<_>>>()?;
        let value = |(position, operand): (usize, &Operand)| {
            let ty = row.literal_type(position, |other| known[other], self.ty);
            operand.value(builder, owner, ty.or(self.ty.filter(|_| row.result == TypeRule::Nothing)))
        };
        self.operands.iter().enumerate().map(value).collect()
    }

    fn number<T: TryFrom<i128>>(&self) -> PyResult<T> {
        let number = if let Some(Operand::Int(number)) = self.immediate { T::try_from(number).ok() } else { None };
        number.ok_or_else(|| {
            value_error(format!("the last argument of `{}` is not an integer in its range", self.op.name()))
        })
    }

    /// Gives the result, if there is one.
    pub fn add(&self, builder: &mut FunctionBuilder, owner: &Owner) -> PyResult<Option<tinsmith::Value>> {
        use Opcode::*;
        let (values, &Self { op, access, .. }) = (self.values(builder, owner)?, self);
        let word = self.words.last().map_or("unreachable", String::as_str);
        let ty = || {
            self.ty.ok_or_else(|| PyTypeError::new_err(format!("`{}` needs the type of its result first", op.name())))
        };
        let order = || choose("order", word, MemoryOrder::ALL, MemoryOrder::name);
        let int_condition = || choose("condition", word, IntCondition::ALL, IntCondition::name);
        let float_condition = || choose("condition", word, FloatCondition::ALL, FloatCondition::name);
        let result = match (op, &values[..], &self.immediate) {
            (Iconst | Fconst | Vconst, _, Some(number @ (Operand::Int(_) | Operand::Float(_)))) => {
                number.value(builder, owner, Some(ty()?))?
            }
            (SlotAddr, _, Some(Operand::Slot(slot))) => builder.slot_addr(slot.id(owner)?, access.offset),
            (SymbolAddr, ..) => symbol(builder, word).map(|symbol| builder.symbol_addr(symbol, access.offset))?,
            (ThreadAddr, ..) => symbol(builder, word).map(|symbol| builder.thread_addr(symbol, access.offset))?,
            (Iadd, &[a, b], _) if self.no_wrap => builder.iadd_no_wrap(a, b),
            (Isub, &[a, b], _) if self.no_wrap => builder.isub_no_wrap(a, b),
            (Imul, &[a, b], _) if self.no_wrap => builder.imul_no_wrap(a, b),
            (Icmp, &[a, b], _) => builder.icmp(int_condition()?, a, b),
            (IcmpMask, &[a, b], _) => builder.icmp_mask(int_condition()?, a, b),
            (Fcmp, &[a, b], _) => builder.fcmp(float_condition()?, a, b),
            (FcmpMask, &[a, b], _) => builder.fcmp_mask(float_condition()?, a, b),
            (ExtractLane, &[vector], _) => builder.extract_lane(vector, self.number()?),
            (InsertLane, &[vector, lane], _) => builder.insert_lane(vector, self.number()?, lane),
            (Load, &[address], _) if let Some(code) = self.traps => builder.load_trapping(ty()?, address, access, code),
            (Load, &[address], _) => builder.load(ty()?, address, access),
            (Alloca, &[size], _) => builder.alloca(size, self.align),
            (AtomicLoad, &[address], _) => builder.atomic_load(ty()?, order()?, address),
            (AtomicCas, &[address, expected, new], _) => builder.atomic_cas(order()?, address, expected, new),
            (AtomicRmw, &[address, operand], _) => builder.atomic_rmw(
                choose("update", &self.words[0], AtomicUpdate::ALL, AtomicUpdate::name)?,
                order()?,
                address,
                operand,
            ),
            _ if op.row().result != TypeRule::Nothing => builder.operation(op, self.ty, &values),
            _ => {
                match (op, &values[..]) {
                    (Store, &[address, value]) if let Some(code) = self.traps => {
                        builder.store_trapping(address, access, value, code)
                    }
                    (Store, &[address, value]) => builder.store(address, access, value),
                    (Copy, &[to, from]) => builder.copy(to, from, self.number()?),
                    (AtomicStore, &[address, value]) => builder.atomic_store(order()?, address, value),
                    (Fence, _) => builder.fence(order()?),
                    (Trap, _) => builder.trap_with(trap_code(word)?),
                    (TrapIf, &[condition]) => builder.trap_if(condition, trap_code(word)?),
                    _ => _ = builder.operation(op, None, &values),
                }
                return Ok(None);
            }
        };
        Ok(Some(result))
    }
}
