//! Tinsmith's intermediate representation: typed SSA with block parameters.
//!
//! A [`Module`] holds [`Function`]s and [`Data`]. A function is an array of [`Node`]s, and a [`Value`] is the index of
//! the node that computes it. [`Opcode`] declares every operation once, and [`eval`] says what each computes.

pub mod analysis;
mod atomic;
mod builder;
mod composed;
mod condition;
mod data;
pub mod debug;
mod dialect;
mod editor;
pub mod eval;
mod function;
mod lanes;
mod lines;
mod link;
mod linkage;
mod module;
mod named;
mod node;
mod observer;
mod opcode;
mod signature;
mod source_error;
pub mod ssa;
pub mod text;
mod trap;
mod type_rule;
mod types;
mod vector_support;
pub mod verify;
mod wide;

pub use atomic::{AtomicUpdate, MemoryOrder};
pub use builder::{Access, BuildError, FunctionBuilder, Results, SwitchArm};
pub use condition::{FloatCondition, IntCondition};
pub use data::{Data, DataItem, Section};
pub use dialect::{
    ContextField, Dialect, Dialects, FieldId, Instance, Literal, LiteralKind, Mutability, Operation, OperationId,
};
pub use editor::{Editor, Values};
pub use function::{Case, Function, Inlining, Location, Slot, SlotData, SourceLocation, Variable};
pub use lines::Lines;
pub use link::{LinkError, OmittedEnv};
pub use linkage::{Behaviour, Linkage};
pub use module::{DataId, Declarations, Definition, FileId, FunctionId, Module, Symbol, SymbolData};
pub use node::{Flags, Node, Value};
pub use observer::Observer;
pub use opcode::{Effects, Immediate, Opcode, OpcodeRow, TypeRule};
pub use signature::{
    AbiType, Aggregate, AggregateId, AggregateShape, Field, FieldType, Leaf, Passing, Signature, SignatureId,
};
pub use source_error::SourceError;
pub use tinsmith_graph::{Block, Edge, Graph, Id, IdRange, IdVec};
pub use trap::TrapCode;
pub use types::Type;
pub use vector_support::{VectorCost, VectorSupport};
pub use verify::VerifyError;
