//! Typeless values: none, booleans, integers and floats that get their types at run time, with Python's arithmetic.
//!
//! A front end gives every such value the type [`VALUE`], and works on it with an [`Op`]. Before the module is lowered,
//! `infer` finds the kinds that each value can have, in one version of a function for each way in which it is called.
//! `split` then replaces each value by the parts that its kinds need, and `lower` computes on those.
//!
//! ```
//! use tinsmith::interpreter::Interpreter;
//! use tinsmith::{FunctionBuilder, Module};
//! use tinsmith_typeless::{Dynamic, Kind, Op, TypelessBuilder, VALUE, specialize};
//!
//! let mut module = Module::new();
//! let mut builder = FunctionBuilder::new(&mut module, "half");
//! let x = builder.add_param(VALUE);
//! builder.add_result(VALUE);
//! let entry = builder.create_block();
//! builder.switch_to_block(entry);
//! let two = builder.typeless_constant(Dynamic::Int(2));
//! let half = builder.typeless(Op::Divide, &[x, two]);
//! builder.return_(&[half]);
//! builder.finalize()?;
//!
//! specialize(&mut module, "half", &[Some(Kind::Int)], "half_of_int")?;
//! module.lower_dialects()?;
//! let results = Interpreter::new(&module, Default::default(), &mut Vec::new())?.call("half_of_int", &[7])?;
//! assert_eq!(Dynamic::from_words([results[0], results[1]]), Some(Dynamic::Float(3.5)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod dialect;
mod infer;
mod kinds;
mod lower;
mod operations;
mod reason;
mod runtime;
mod split;

pub use build::{TypelessBuilder, specialize};
pub use dialect::add_to;
pub use kinds::{Dynamic, Kind};
pub use operations::Op;
pub use reason::Reason;

use tinsmith::Type;

/// The dialect's name.
pub const NAME: &str = "typeless";

/// The type of every typeless value. Its two halves are [`Dynamic::to_words`], so zero is none.
pub const VALUE: Type = Type::I128;
