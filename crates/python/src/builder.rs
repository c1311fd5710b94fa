//! The builder, less the instructions that come from the opcode table.

use crate::errors::{choose, error, value_error};
use crate::instructions::{Operand, Request};
use crate::module::{Module, Text};
use crate::options;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tinsmith::{FunctionBuilder, Inlining, Signature, SourceLocation, Symbol, Type};
use tinsmith_typeless::{Dynamic, Op, TypelessBuilder};

/// Tells one function's ids from another's, and whether it is still being built.
#[derive(Clone)]
pub struct Owner(Arc<AtomicBool>);

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[pyclass(module = "tinsmith", frozen, from_py_object)]
        #[derive(Clone)]
        pub struct $name {
            id: tinsmith::$name,
            owner: Owner,
        }

        impl $name {
            pub fn id(&self, owner: &Owner) -> PyResult<tinsmith::$name> {
                let is_own = Arc::ptr_eq(&self.owner.0, &owner.0);
                is_own.then_some(self.id).ok_or_else(|| error(format!("`{}` belongs to another function", self.id)))
            }
        }

        #[pymethods]
        impl $name {
            fn __repr__(&self) -> String {
                self.id.to_string()
            }
        }
    )*};
}

handles! {
    /// A value of the function that is being built.
    Value,
    /// A block of the function that is being built.
    Block,
    /// A name that can be assigned many times, and is zero at first.
    Variable,
    /// Memory in the function's frame.
    Slot,
}

/// A block, alone or with its arguments.
#[derive(FromPyObject)]
enum Edge {
    Plain(Block),
    WithArguments(Block, Vec<Operand>),
}

/// Builds one function. Each opcode is a method, as in `builder.iadd(x, 1)`.
#[pyclass(module = "tinsmith", frozen)]
pub struct Builder {
    module: Py<Module>,
    owner: Owner,
    /// The function's parameters.
    #[pyo3(get)]
    params: Vec<Value>,
    results: Vec<Type>,
}

impl Builder {
    pub fn start(
        module: Bound<'_, Module>,
        name: &str,
        signature: &Signature,
        export: bool,
        inline: Option<bool>,
    ) -> PyResult<Self> {
        module.try_borrow_mut()?.start_function(name)?;
        let params = module.try_borrow_mut()?.build(|builder| {
            if export {
                builder.export();
            }
            builder.set_inlining(
                inline.map_or(Inlining::Auto, |inline| if inline { Inlining::Always } else { Inlining::Never }),
            );
            let entry = builder.create_block();
            builder.switch_to_block(entry);
            Ok(builder.add_signature(signature))
        })?;
        let (owner, results) = (Owner(Arc::new(true.into())), signature.results.iter().map(|each| each.ty).collect());
        let params = params.into_iter().map(|id| Value { id, owner: owner.clone() }).collect();
        Ok(Self { module: module.unbind(), owner, params, results })
    }

    /// Takes a step, and raises the first misuse at once.
    fn build<T>(&self, py: Python<'_>, step: impl FnOnce(&mut FunctionBuilder) -> PyResult<T>) -> PyResult<T> {
        if !self.owner.0.load(Ordering::Relaxed) {
            return Err(error("the function is finished"));
        }
        self.module.try_borrow_mut(py)?.build(|builder| {
            let outcome = step(builder)?;
            builder.error().map_or(Ok(outcome), |misuse| Err(error(misuse)))
        })
    }

    /// Adds an instruction, and gives its result if it has one.
    pub fn add(&self, py: Python<'_>, request: &Request) -> PyResult<Option<Value>> {
        Ok(self.build(py, |builder| request.add(builder, &self.owner))?.map(|id| self.value(id)))
    }

    fn value(&self, id: tinsmith::Value) -> Value {
        Value { id, owner: self.owner.clone() }
    }

    /// Numbers among the operands get these types.
    fn operands(
        &self,
        builder: &mut FunctionBuilder,
        operands: &[Operand],
        types: &[Type],
    ) -> PyResult<Vec<tinsmith::Value>> {
        let value =
            |(position, operand): (usize, &Operand)| operand.value(builder, &self.owner, types.get(position).copied());
        operands.iter().enumerate().map(value).collect()
    }

    fn edge(&self, builder: &mut FunctionBuilder, edge: &Edge) -> PyResult<(tinsmith::Block, Vec<tinsmith::Value>)> {
        let (block, args) = match edge {
            Edge::Plain(block) => (block.id(&self.owner)?, &[][..]),
            Edge::WithArguments(block, args) => (block.id(&self.owner)?, &args[..]),
        };
        let types: Vec<_> = builder.function().params(block).iter().map(|&param| builder.type_of(param)).collect();
        Ok((block, self.operands(builder, args, &types)?))
    }

    fn end(&self, py: Python<'_>, is_kept: bool) -> PyResult<()> {
        let mut module = self.module.try_borrow_mut(py)?;
        if self.owner.0.swap(false, Ordering::Relaxed) { module.end_function(is_kept) } else { Ok(()) }
    }
}

/// A builder that is dropped unfinished gives its module back.
impl Drop for Builder {
    fn drop(&mut self) {
        Python::attach(|py| _ = self.end(py, false));
    }
}

pub fn symbol(builder: &mut FunctionBuilder, name: &str) -> PyResult<Symbol> {
    builder
        .module()
        .declarations
        .find_symbol(name)
        .ok_or_else(|| error(format!("`{name}` is neither defined nor declared")))
}

#[pymethods]
impl Builder {
    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __exit__(
        &self,
        py: Python<'_>,
        kind: &Bound<'_, PyAny>,
        _value: Py<PyAny>,
        _traceback: Py<PyAny>,
    ) -> PyResult<()> {
        self.end(py, kind.is_none())
    }

    /// Verifies the function and adds it to its module, as the end of a `with` statement does.
    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        self.end(py, true)
    }

    /// Adds an empty block with parameters of these types.
    #[pyo3(signature = (*params, cold = false))]
    fn block(&self, py: Python<'_>, params: Vec<String>, cold: bool) -> PyResult<Block> {
        let types = options::signature(&[], &params)?.results;
        self.build(py, |builder| {
            let id = builder.create_block();
            types.iter().for_each(|param| _ = builder.add_block_param(id, param.ty));
            if cold {
                builder.set_cold(id);
            }
            Ok(Block { id, owner: self.owner.clone() })
        })
    }

    /// Makes a block the one that instructions are added to, and gives its parameters.
    fn switch_to(&self, py: Python<'_>, block: Block) -> PyResult<Vec<Value>> {
        let block = block.id(&self.owner)?;
        self.build(py, |builder| {
            builder.switch_to_block(block);
            Ok(builder.function().params(block).iter().map(|&param| self.value(param)).collect())
        })
    }

    /// Whether the current block has its terminator.
    #[getter]
    fn is_terminated(&self, py: Python<'_>) -> PyResult<bool> {
        self.build(py, |builder| Ok(builder.is_terminated()))
    }

    /// The name of a value's type.
    fn type_of(&self, py: Python<'_>, value: Value) -> PyResult<&'static str> {
        self.build(py, |builder| Ok(builder.type_of(value.id(&self.owner)?).name()))
    }

    /// Says where in the source the instructions that follow come from.
    #[pyo3(signature = (file, line, column = 0))]
    fn at(&self, py: Python<'_>, file: &str, line: u32, column: u32) -> PyResult<()> {
        self.build(py, |builder| {
            let file = builder.module().declarations.file(file);
            builder.set_location(Some(SourceLocation { file, line, column }));
            Ok(())
        })
    }

    /// Adds memory to the function's frame, for `slot_addr`.
    #[pyo3(signature = (size, align = 8))]
    fn slot(&self, py: Python<'_>, size: u32, align: u32) -> PyResult<Slot> {
        self.build(py, |builder| Ok(Slot { id: builder.create_slot(size, align), owner: self.owner.clone() }))
    }

    /// Adds a variable of a type.
    fn variable(&self, py: Python<'_>, ty: &str) -> PyResult<Variable> {
        self.build(py, |builder| {
            Ok(Variable { id: builder.create_variable(options::ty(ty)?), owner: self.owner.clone() })
        })
    }

    /// The value that a variable has here.
    fn get(&self, py: Python<'_>, variable: Variable) -> PyResult<Value> {
        self.build(py, |builder| Ok(self.value(builder.get_variable(variable.id(&self.owner)?))))
    }

    /// Assigns a variable.
    fn set(&self, py: Python<'_>, variable: Variable, value: Operand) -> PyResult<()> {
        let variable = variable.id(&self.owner)?;
        self.build(py, |builder| {
            let value = value.value(builder, &self.owner, builder.type_of_variable(variable))?;
            builder.set_variable(variable, value);
            Ok(())
        })
    }

    /// The address of read-only data with this text and a zero after it.
    fn string(&self, py: Python<'_>, text: Text) -> PyResult<Value> {
        self.build(py, |builder| Ok(self.value(builder.string(text.bytes()))))
    }

    /// Adds an operation on typeless values, whose type is "i128".
    #[pyo3(signature = (name, *operands))]
    fn typeless(&self, py: Python<'_>, name: &str, operands: Vec<Operand>) -> PyResult<Value> {
        let op = choose("typeless operation", name, Op::ALL, Op::name)?;
        self.build(py, |builder| {
            let types: Vec<_> = op.params().iter().copied().take_while(|&ty| ty != tinsmith_typeless::VALUE).collect();
            let operands = self.operands(builder, &operands, &types)?;
            Ok(self.value(builder.typeless(op, &operands)))
        })
    }

    /// A typeless constant.
    fn constant(&self, py: Python<'_>, value: Option<Constant>) -> PyResult<Value> {
        let constant = match value {
            None => Dynamic::None,
            Some(Constant::Bool(value)) => Dynamic::Bool(value),
            Some(Constant::Number(Operand::Int(value))) => Dynamic::Int(value.try_into()?),
            Some(Constant::Number(Operand::Float(value))) => Dynamic::Float(value),
            Some(_) => return Err(PyTypeError::new_err("a typeless constant is None, a bool, an int or a float")),
        };
        self.build(py, |builder| Ok(self.value(builder.typeless_constant(constant))))
    }

    /// Calls a function by its name, and gives its results. With `tail`, it ends the block and gives none.
    #[pyo3(signature = (callee, *args, tail = false))]
    fn call(&self, py: Python<'_>, callee: &str, args: Vec<Operand>, tail: bool) -> PyResult<Vec<Value>> {
        self.build(py, |builder| {
            let callee = symbol(builder, callee)?;
            let types: Vec<_> = if callee == builder.symbol() {
                self.params.iter().map(|param| builder.type_of(param.id)).collect()
            } else {
                let declarations = &builder.module().declarations;
                let declared = declarations.symbols[callee].signature.map(|id| &declarations.signatures[id].params);
                declared.into_iter().flatten().map(|param| param.ty).collect()
            };
            let args = self.operands(builder, &args, &types)?;
            if tail {
                builder.tail_call(callee, &args);
                return Ok(Vec::new());
            }
            Ok(builder.call(callee, &args).iter().map(|&result| self.value(result)).collect())
        })
    }

    /// As `call`, for an address. The arguments' types and `results` make the signature.
    #[pyo3(signature = (callee, *args, results = Vec::new(), tail = false))]
    fn call_indirect(
        &self,
        py: Python<'_>,
        callee: Operand,
        args: Vec<Operand>,
        results: Vec<String>,
        tail: bool,
    ) -> PyResult<Vec<Value>> {
        self.build(py, |builder| {
            let (callee, args) =
                (callee.value(builder, &self.owner, Some(Type::Ptr))?, self.operands(builder, &args, &[])?);
            let params = args.iter().map(|&arg| builder.type_of(arg).into()).collect();
            let signature = Signature { params, ..options::signature(&[], &results)? };
            if tail {
                builder.tail_call_indirect(callee, &signature, &args);
                return Ok(Vec::new());
            }
            Ok(builder.call_indirect(callee, &signature, &args).iter().map(|&result| self.value(result)).collect())
        })
    }

    /// Ends the block with a jump.
    #[pyo3(signature = (block, *args))]
    fn jump(&self, py: Python<'_>, block: Block, args: Vec<Operand>) -> PyResult<()> {
        self.build(py, |builder| {
            let (target, args) = self.edge(builder, &Edge::WithArguments(block, args))?;
            builder.jump(target, &args);
            Ok(())
        })
    }

    /// Ends the block with a branch. An edge is a block, or a pair of a block and its arguments.
    #[pyo3(signature = (condition, nonzero, zero, *, weights = None))]
    fn brnz(
        &self,
        py: Python<'_>,
        condition: Operand,
        nonzero: Edge,
        zero: Edge,
        weights: Option<[u32; 2]>,
    ) -> PyResult<()> {
        self.build(py, |builder| {
            let condition = condition.value(builder, &self.owner, Some(Type::I32))?;
            let (nonzero, zero) = (self.edge(builder, &nonzero)?, self.edge(builder, &zero)?);
            builder.brnz(condition, nonzero.0, &nonzero.1, zero.0, &zero.1);
            weights.inspect(|weights| builder.set_weights(weights));
            Ok(())
        })
    }

    /// Ends the block with a branch to the block for an integer's value, or else to `default`.
    fn switch(&self, py: Python<'_>, value: Value, default: Block, cases: BTreeMap<i128, Block>) -> PyResult<()> {
        let case = |(&number, block): (&i128, &Block)| {
            let bits = i64::try_from(number).or_else(|_| u64::try_from(number).map(u64::cast_signed));
            Ok((
                bits.map_err(|_| value_error(format!("the case {number} does not fit 64 bits")))?,
                block.id(&self.owner)?,
            ))
        };
        let cases = cases.iter().map(case).collect::<PyResult<Vec<_>>>()?;
        let (value, default) = (value.id(&self.owner)?, default.id(&self.owner)?);
        self.build(py, |builder| {
            builder.switch(value, default, &cases);
            Ok(())
        })
    }

    /// Ends the block by leaving the function with its results.
    #[pyo3(signature = (*results))]
    fn return_(&self, py: Python<'_>, results: Vec<Operand>) -> PyResult<()> {
        self.build(py, |builder| {
            let results = self.operands(builder, &results, &self.results)?;
            builder.return_(&results);
            Ok(())
        })
    }
}

#[derive(FromPyObject)]
enum Constant {
    Bool(bool),
    Number(Operand),
}
