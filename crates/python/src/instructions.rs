//! Adds an instruction as its row of the opcode table says, so that a new opcode needs nothing here.
//!
//! Strings among the arguments are the result's type and the words of the text form. The rest are the operands, and
//! then any immediate number: `icmp("slt", x, 0)`, `sext("i64", x)`, `extract_lane(vector, 1)`.

use crate::builder::{Builder, Owner, Slot, Value, symbol};
use crate::errors::{choose, value_error};
use crate::options;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyFloat, PyString, PyTuple};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::collections::BTreeMap;
use tinsmith::{Access, FunctionBuilder, Immediate, Opcode, TrapCode, Type, TypeRule};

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

/// Whether the opcode gets an [`Instruction`]. The others are internal, or have methods of their own.
fn is_offered(op: Opcode) -> bool {
    use Immediate::{Call, Declared, Edges, List, ResultIndex, Variable};
    let is_special = matches!(op.row().immediate, Call | Declared | Edges | List | ResultIndex | Variable);
    !is_special && !matches!(op, Opcode::Param | Opcode::Forward)
}

/// The method of `Builder` that adds an opcode.
#[pyclass(module = "tinsmith", frozen)]
struct Instruction {
    op: Opcode,
    /// It has one once it is read from a builder, and not from the class.
    builder: Option<Py<Builder>>,
}

#[pymethods]
impl Instruction {
    fn __get__(&self, builder: Option<Py<Builder>>, _class: Option<Py<PyAny>>) -> Self {
        Self { op: self.op, builder }
    }

    #[pyo3(signature = (*args, **keywords))]
    fn __call__(&self, args: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Option<Value>> {
        let builder = self.builder.as_ref().ok_or_else(|| PyTypeError::new_err("call it on a builder"))?;
        builder.get().add(args.py(), &Request::new(self.op, args, keywords)?)
    }
}

/// Gives `Builder` a method for each opcode. One that is a keyword of Python also gets an underscore after it.
pub fn add_methods(py: Python<'_>) -> PyResult<()> {
    let (class, keywords) = (py.get_type::<Builder>(), py.import("keyword")?.getattr("kwlist")?);
    for &op in Opcode::ALL.iter().filter(|&&op| is_offered(op)) {
        let method = Py::new(py, Instruction { op, builder: None })?;
        class.setattr(op.name(), &method)?;
        if keywords.contains(op.name())? {
            class.setattr(format!("{}_", op.name()), method)?;
        }
    }
    Ok(())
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
    words: SmallVec<[PyBackedStr; 2]>,
    operands: SmallVec<[Operand; 3]>,
    /// What follows the operands.
    immediate: Option<Operand>,
    access: Access,
    /// The code with which an access traps.
    fault: Option<TrapCode>,
    /// The word that a keyword adds to the instruction.
    mark: Option<&'static str>,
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
        let (mut words, mut operands) = (SmallVec::<[PyBackedStr; 2]>::new(), SmallVec::<[Operand; 3]>::new());
        for arg in args.iter_borrowed() {
            if arg.is_instance_of::<PyString>() { words.push(arg.extract()?) } else { operands.push(arg.extract()?) }
        }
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
        let immediate = (operands.len() > row.operands.len()).then(|| operands.pop()).flatten();
        let mut request =
            Self { op, ty, words, operands, immediate, access: Access::default(), fault: None, mark: None, align: 16 };
        for (key, value) in keywords.into_iter().flatten() {
            match (key.extract::<&str>()?, row.immediate) {
                ("offset", Immediate::Access | SymbolOffset | SlotOffset) => request.access.offset = value.extract()?,
                ("region", Immediate::Access) => request.access.region = value.extract()?,
                ("volatile", Immediate::Access) => request.access.volatile = value.extract()?,
                ("traps", Immediate::Access) => request.fault = Some(trap_code(value.extract()?)?),
                ("traps", Immediate::Empty) => request.mark = value.extract::<bool>()?.then_some("traps"),
                ("no_wrap", Wrapping) => request.mark = value.extract::<bool>()?.then_some("no_wrap"),
                ("align", Alignment) => request.align = value.extract()?,
                (key, _) => return Err(PyTypeError::new_err(format!("`{name}` takes no keyword `{key}`"))),
            }
        }
        Ok(request)
    }

    /// Numbers get the type of the operands or the result that the table ties them to.
    fn values(&self, builder: &mut FunctionBuilder, owner: &Owner) -> PyResult<SmallVec<[tinsmith::Value; 3]>> {
        let row = self.op.row();
        let mut known = [None; 3];
        for (ty, operand) in known.iter_mut().zip(&self.operands) {
            if let Operand::Value(value) = operand {
                *ty = Some(builder.type_of(value.id(owner)?));
            }
        }
        let value = |(position, operand): (usize, &Operand)| {
            let ty = known[position].or_else(|| row.literal_type(position, |other| known[other], self.ty));
            operand.value(builder, owner, ty.or(self.ty.filter(|_| row.result == TypeRule::Nothing)))
        };
        self.operands.iter().enumerate().map(value).collect()
    }

    /// The name and the words of an operation, as [`FunctionBuilder::named_operation`] takes them.
    fn phrase(&self) -> PyResult<Cow<'static, str>> {
        let mut phrase = Cow::from(self.op.name());
        let number = match self.immediate {
            Some(Operand::Int(number)) => Some(number.to_string()),
            Some(_) => return Err(PyTypeError::new_err(format!("the last argument of `{phrase}` is no integer"))),
            None => (self.op == Opcode::Alloca).then(|| self.align.to_string()),
        };
        for word in self.words.iter().map(|word| &**word).chain(number.as_deref()).chain(self.mark) {
            phrase.to_mut().extend([" ", word]);
        }
        Ok(phrase)
    }

    /// Gives the result, if there is one.
    pub fn add(&self, builder: &mut FunctionBuilder, owner: &Owner) -> PyResult<Option<tinsmith::Value>> {
        use Opcode::*;
        let (values, &Self { op, access, .. }) = (self.values(builder, owner)?, self);
        let word = self.words.last().map_or("unreachable", |word| word);
        let ty = || {
            self.ty.ok_or_else(|| PyTypeError::new_err(format!("`{}` needs the type of its result first", op.name())))
        };
        let result = match (op, &values[..], &self.immediate) {
            (Iconst | Fconst | Vconst, _, Some(number @ (Operand::Int(_) | Operand::Float(_)))) => {
                number.value(builder, owner, Some(ty()?))?
            }
            (SlotAddr, _, Some(Operand::Slot(slot))) => builder.slot_addr(slot.id(owner)?, access.offset),
            (SymbolAddr, ..) => symbol(builder, word).map(|symbol| builder.symbol_addr(symbol, access.offset))?,
            (ThreadAddr, ..) => symbol(builder, word).map(|symbol| builder.thread_addr(symbol, access.offset))?,
            (Load, &[address], _) if let Some(code) = self.fault => builder.load_trapping(ty()?, address, access, code),
            (Load, &[address], _) => builder.load(ty()?, address, access),
            _ if op.row().result != TypeRule::Nothing => builder.named_operation(&self.phrase()?, self.ty, &values),
            _ => {
                match (op, &values[..]) {
                    (Store, &[address, value]) if let Some(code) = self.fault => {
                        builder.store_trapping(address, access, value, code)
                    }
                    (Store, &[address, value]) => builder.store(address, access, value),
                    (Trap, _) => builder.trap_with(trap_code(word)?),
                    (TrapIf, &[condition]) => builder.trap_if(condition, trap_code(word)?),
                    _ => _ = builder.named_operation(&self.phrase()?, None, &values),
                }
                return Ok(None);
            }
        };
        Ok(Some(result))
    }
}
