//! Calling conventions: what a target's classifier answers, and the signatures that follow from it.
//!
//! Each signature is classified once, and replaced by one whose every parameter and result has a single location.
//! [`lower`] then rewrites functions to match, early enough that the optimizer sees an aggregate's pieces.

mod lower;
pub(crate) mod tail_calls;

pub use lower::lower;
pub use tail_calls::prepare_tail_calls;

use crate::select::class_of;
use crate::{Class, Register, Target};
use smallvec::SmallVec;
use tinsmith_ir::{AbiType, Declarations, IdVec, Passing, Signature, SignatureId, Type};

/// Where a value is at the moment of the call or the return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In a register.
    Register(Register),
    /// On the stack, this many bytes into the arguments.
    Stack(u32),
}

/// Some bytes of an aggregate that travel together.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// Where they start in the aggregate.
    pub offset: u32,
    /// How many there are.
    pub bytes: u32,
    /// The type that carries them, which is at least as wide.
    pub ty: Type,
    /// Where they travel.
    pub location: Location,
}

/// How one argument or result travels.
#[derive(Clone, Debug)]
pub enum Route {
    /// A scalar, carried in a type that may be wider or of the other class.
    Scalar {
        /// The type that carries it.
        ty: Type,
        /// Whether widening fills with its sign.
        signed: bool,
        /// Where it travels.
        location: Location,
    },
    /// A value of 16 bytes as two `i64`, the low one first.
    Halves([Location; 2]),
    /// An aggregate in pieces.
    Pieces(SmallVec<[Piece; 2]>),
    /// An aggregate that is copied to the stack, this many bytes into the arguments.
    OnStack(u32),
    /// An aggregate that the caller copies, passing the address of the copy.
    ByReference(Location),
}

impl Route {
    /// The route of a scalar. C compilers rely on a narrow one being extended to 32 bits.
    pub fn scalar(each: AbiType, location: Location) -> Self {
        let is_extended = matches!(each.passing, Passing::Signed | Passing::Unsigned) && each.ty.bytes() < 4;
        let ty = if is_extended { Type::I32 } else { each.ty };
        Self::Scalar { ty, signed: each.passing == Passing::Signed, location }
    }
}

/// How the results travel.
#[derive(Clone, Debug)]
pub enum Results {
    /// Each in registers.
    Direct(Vec<Route>),
    /// In a buffer of the caller's: an aggregate as it is, or values one after another, each in a multiple of 8 bytes.
    Indirect {
        /// The register that brings the buffer's address.
        address: Register,
        /// The register that has to hold that address again on return.
        returned_in: Option<Register>,
    },
}

/// How much of each resource the arguments of a signature take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Integer argument registers.
    pub int_registers: u8,
    /// Float argument registers.
    pub float_registers: u8,
    /// Bytes of stack.
    pub stack_bytes: u32,
    /// The largest alignment of an argument on the stack.
    pub stack_alignment: u32,
}

impl Usage {
    /// Takes room on the stack for a value, aligned to its size.
    pub fn take_stack_for(&mut self, ty: Type) -> Location {
        Location::Stack(self.take_stack(ty.bytes(), ty.bytes().max(8)))
    }

    /// Takes room on the stack, in whole words, and returns its offset.
    pub fn take_stack(&mut self, size: u32, alignment: u32) -> u32 {
        let round_up = |bytes: u32, multiple| bytes.checked_next_multiple_of(multiple).unwrap_or(u32::MAX);
        let offset = round_up(self.stack_bytes, alignment.max(8));
        self.stack_bytes = offset.saturating_add(round_up(size, 8));
        self.stack_alignment = self.stack_alignment.max(alignment);
        offset
    }
}

/// The registers of one direction, and how much is taken.
#[derive(Clone, Copy)]
pub struct Assigner {
    ints: &'static [Register],
    floats: &'static [Register],
    /// What is taken so far.
    pub usage: Usage,
}

impl Assigner {
    /// One that has given out none of these registers.
    pub fn new(ints: &'static [Register], floats: &'static [Register]) -> Self {
        Self { ints, floats, usage: Usage::default() }
    }

    /// Takes the next of the registers that can hold a type, if one is left.
    pub fn take(&mut self, ty: Type) -> Option<Location> {
        let (registers, taken) = match class_of(ty) {
            Class::Int => (self.ints, &mut self.usage.int_registers),
            Class::Float => (self.floats, &mut self.usage.float_registers),
        };
        registers.get(usize::from(*taken)).inspect(|_| *taken += 1).copied().map(Location::Register)
    }
}

/// A classifier's answer for one signature.
#[derive(Clone, Debug)]
pub struct Convention {
    /// The route of each parameter.
    pub params: Vec<Route>,
    /// The routes of the results.
    pub results: Results,
    /// What the arguments take.
    pub usage: Usage,
}

/// A signature as the front end wrote it, and where the parts of its lowered form travel.
#[derive(Clone)]
pub struct CallLayout {
    original: Signature,
    convention: Convention,
    /// Whether lowering changes anything.
    is_changed: bool,
    /// The location of each parameter of the lowered signature.
    pub params: Vec<Location>,
    /// The register of each result of the lowered signature.
    pub results: Vec<Register>,
}

impl CallLayout {
    /// What the arguments take.
    pub fn usage(&self) -> Usage {
        self.convention.usage
    }

    /// Whether the first argument is a closure's environment.
    #[inline]
    pub(crate) fn has_env(&self) -> bool {
        self.original.has_env()
    }

    /// Whether the lowered form hands the callee memory of the caller's to write.
    fn passes_buffers(&self) -> bool {
        matches!(self.convention.results, Results::Indirect { .. })
            || self.convention.params.iter().any(|route| matches!(route, Route::ByReference(_)))
    }
}

/// The layout of each signature of a module.
pub type CallLayouts = IdVec<SignatureId, CallLayout>;

/// Replaces every signature by its lowered form. Every function then has to go through [`lower`].
pub fn lower_signatures<T: Target>(declarations: &mut Declarations) -> CallLayouts {
    let ids = declarations.signatures.ids();
    let lower_one = |id| {
        let convention = T::classify(&declarations.signatures[id], declarations);
        let (lowered, params, results) = flatten(&declarations.signatures[id], &convention);
        let original = std::mem::replace(&mut declarations.signatures[id], lowered);
        let types = |list: &[AbiType]| list.iter().map(|each| each.ty.erased()).collect::<SmallVec<[Type; 16]>>();
        let lowered = &declarations.signatures[id];
        let is_changed = original.has_aggregates()
            || types(&original.params) != types(&lowered.params)
            || types(&original.results) != types(&lowered.results);
        CallLayout { original, convention, is_changed, params, results }
    };
    let layouts: CallLayouts = ids.map(lower_one).collect();
    declarations.withdraw_memory_promises(|id| layouts[id].passes_buffers());
    layouts
}

fn flatten(signature: &Signature, convention: &Convention) -> (Signature, Vec<Location>, Vec<Register>) {
    let (mut params, mut results) = (Vec::new(), Vec::new());
    match &convention.results {
        Results::Direct(routes) => {
            routes.iter().zip(&signature.results).for_each(|(route, &result)| add(route, result, &mut results))
        }
        &Results::Indirect { address, returned_in } => {
            params.push((Type::I64.into(), Location::Register(address)));
            results.extend(returned_in.map(|register| (Type::I64.into(), Location::Register(register))));
        }
    }
    let mut fixed_params = signature.fixed_params.map(|_| params.len() as u32);
    for (index, (route, &param)) in convention.params.iter().zip(&signature.params).enumerate() {
        add(route, param, &mut params);
        if signature.fixed_params.is_some_and(|count| index < count as usize) {
            fixed_params = Some(params.len() as u32);
        }
    }
    let register = |location| match location {
        Location::Register(register) => register,
        Location::Stack(_) => unreachable!("direct results travel in registers"),
    };
    let (params, locations) = params.into_iter().unzip();
    let (results, registers) = results.into_iter().map(|(ty, location)| (ty, register(location))).unzip();
    (Signature { params, results, fixed_params }, locations, registers)
}

fn add(route: &Route, original: AbiType, parts: &mut Vec<(AbiType, Location)>) {
    match *route {
        Route::Scalar { ty, location, .. } => parts.push((ty.erased().into(), location)),
        Route::Halves(locations) => parts.extend(locations.map(|location| (Type::I64.into(), location))),
        Route::Pieces(ref pieces) => parts.extend(pieces.iter().map(|piece| (piece.ty.into(), piece.location))),
        Route::OnStack(offset) => parts.push((AbiType { ty: Type::I64, ..original }, Location::Stack(offset))),
        Route::ByReference(location) => parts.push((Type::I64.into(), location)),
    }
}
