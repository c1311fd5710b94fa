//! Signatures that mean the same in every module, and the Rust types that have one.

use std::ffi::c_void;
use std::fmt;
use tinsmith_ir::{AbiType, Declarations, IdVec, Leaf, Passing, Signature, SignatureId, Symbol, Type};

/// A parameter or a result. An aggregate is known by its layout, since its id holds in one module only.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Scalar(AbiType),
    Aggregate { size: u32, alignment: u32, leaves: Option<Box<[Leaf]>> },
}

impl Part {
    /// Whether a value that is passed as this can be received as `receiver`.
    fn suits(&self, receiver: &Self, is_result: bool) -> bool {
        let (Self::Scalar(sent), Self::Scalar(received)) = (self, receiver) else { return self == receiver };
        // Only RISC-V's callers rely on a narrow result being extended.
        let extends_itself = is_result && sent.passing == Passing::Plain && !cfg!(target_arch = "riscv64");
        let ignores_extension = extends_itself || received.passing == Passing::Plain && sent.passing != Passing::Env;
        sent.ty.erased() == received.ty.erased() && (sent.passing == received.passing || ignores_extension)
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(AbiType { ty, passing: Passing::Signed }) => write!(f, "{ty} signed"),
            Self::Scalar(AbiType { ty, passing: Passing::Unsigned }) => write!(f, "{ty} unsigned"),
            Self::Scalar(AbiType { ty, passing: Passing::Env }) => write!(f, "{ty} env"),
            Self::Scalar(AbiType { ty, .. }) => write!(f, "{ty}"),
            Self::Aggregate { size, leaves, .. } => {
                let types: Vec<_> = leaves.iter().flatten().map(|leaf| leaf.ty.name()).collect();
                write!(f, "{size} bytes {{{}}} by value", types.join(", "))
            }
        }
    }
}

/// How a function is called, in terms that belong to no module. It prints as the text form does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionType {
    /// The parameters, then the results.
    parts: Vec<Part>,
    param_count: usize,
    is_variadic: bool,
}

impl FunctionType {
    /// The type of a signature whose aggregates are in `declarations`.
    pub fn new(signature: &Signature, declarations: &Declarations) -> Self {
        let part = |&each: &AbiType| match each.passing {
            Passing::Aggregate(id) if let Some(layout) = declarations.aggregates.get(id) => {
                let leaves = layout.leaves.as_deref().map(Box::from);
                Part::Aggregate { size: layout.size, alignment: layout.alignment, leaves }
            }
            _ => Part::Scalar(each),
        };
        let parts = signature.params.iter().chain(&signature.results).map(part).collect();
        Self { parts, param_count: signature.params.len(), is_variadic: signature.fixed_params.is_some() }
    }

    /// The type of a Rust function pointer.
    pub fn of<F: HostFunction>() -> Self {
        let parts = F::PARAMS.iter().copied().chain(F::RESULT).map(Part::Scalar).collect();
        Self { parts, param_count: F::PARAMS.len(), is_variadic: false }
    }

    /// Whether a call of this type suits a callee. `ptr` and `i64` count as the same.
    pub fn can_call(&self, callee: &Self) -> bool {
        let shape = |each: &Self| (each.parts.len(), each.param_count, each.is_variadic);
        let agree = |(position, (ours, theirs)): (usize, (&Part, &Part))| {
            if position < self.param_count { ours.suits(theirs, false) } else { theirs.suits(ours, true) }
        };
        shape(self) == shape(callee) && self.parts.iter().zip(&callee.parts).enumerate().all(agree)
    }
}

impl fmt::Display for FunctionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut params: Vec<_> = self.parts.iter().map(Part::to_string).collect();
        let results = params.split_off(self.param_count);
        params.extend(self.is_variadic.then(|| "...".into()));
        write!(f, "({}){}{}", params.join(", "), if results.is_empty() { "" } else { " -> " }, results.join(", "))
    }
}

/// The types of a module's functions, which outlast the compiler's changes to its signatures.
pub struct SymbolTypes {
    signatures: IdVec<Symbol, Option<SignatureId>>,
    types: IdVec<SignatureId, FunctionType>,
}

impl SymbolTypes {
    /// The types of the functions that a module defines or declares so far.
    pub fn new(declarations: &Declarations) -> Self {
        Self {
            signatures: declarations.symbols.iter().map(|symbol| symbol.signature).collect(),
            types: declarations.signatures.iter().map(|each| FunctionType::new(each, declarations)).collect(),
        }
    }

    pub(crate) fn get(&self, symbol: Symbol) -> Option<&FunctionType> {
        self.types.get((*self.signatures.get(symbol)?)?)
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that C passes as one value of the IR: an integer, a float or a raw pointer.
pub trait HostValue: sealed::Sealed {
    /// Its type in a signature.
    const TYPE: AbiType;
}

/// A [`HostValue`], or `()` for no result.
pub trait HostResult: sealed::Sealed {
    /// Its type in a signature.
    const RESULT: Option<AbiType>;
}

/// An `extern "C"` or `extern "C-unwind"` function pointer with up to 12 [`HostValue`]s and a [`HostResult`].
pub trait HostFunction: Copy + sealed::Sealed {
    /// The types of its parameters.
    const PARAMS: &[AbiType];
    /// The type of its result.
    const RESULT: Option<AbiType>;

    /// The address of its code.
    fn address(self) -> *const c_void;
}

/// A [`HostFunction`] that is `unsafe` to call, as all compiled code is.
pub trait CompiledFunction: HostFunction {
    /// The pointer to the code at an address.
    ///
    /// # Panics
    /// If the address is null.
    fn from_address(address: *const c_void) -> Self;
}

macro_rules! host_values {
    ($($(<$pointee:ident>)? $passing:ident $ty:ident: $rust:ty,)*) => {$(
        impl$(<$pointee>)? sealed::Sealed for $rust {}
        impl$(<$pointee>)? HostValue for $rust {
            const TYPE: AbiType = AbiType { ty: Type::$ty, passing: Passing::$passing };
        }
    )*};
}

host_values! {
    Signed I8: i8, Unsigned I8: u8, Signed I16: i16, Unsigned I16: u16,
    Plain I32: i32, Plain I32: u32, Plain I64: i64, Plain I64: u64, Plain I64: isize, Plain I64: usize,
    Plain I128: i128, Plain I128: u128, Plain F32: f32, Plain F64: f64,
    <T> Plain Ptr: *const T, <T> Plain Ptr: *mut T,
}

impl sealed::Sealed for () {}

impl HostResult for () {
    const RESULT: Option<AbiType> = None;
}

impl<T: HostValue> HostResult for T {
    const RESULT: Option<AbiType> = Some(T::TYPE);
}

macro_rules! host_functions {
    (@any $function:ty: $($param:ident)*) => {
        impl<R: HostResult, $($param: HostValue),*> sealed::Sealed for $function {}
        impl<R: HostResult, $($param: HostValue),*> HostFunction for $function {
            const PARAMS: &[AbiType] = &[$($param::TYPE),*];
            const RESULT: Option<AbiType> = R::RESULT;

            fn address(self) -> *const c_void {
                self as *const c_void
            }
        }
    };
    (@abi $abi:literal: $($param:ident)*) => {
        host_functions!(@any extern $abi fn($($param),*) -> R: $($param)*);
        host_functions!(@any unsafe extern $abi fn($($param),*) -> R: $($param)*);
        impl<R: HostResult, $($param: HostValue),*> CompiledFunction for unsafe extern $abi fn($($param),*) -> R {
            #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "only a call uses the address, and that is unsafe")]
            fn from_address(address: *const c_void) -> Self {
                assert!(!address.is_null());
                // SAFETY: any other address is a valid pointer, and whoever calls it vouches for the code.
                unsafe { std::mem::transmute::<*const c_void, Self>(address) }
            }
        }
    };
    ($($first:ident $($rest:ident)*)?) => {
        host_functions!(@abi "C": $($first $($rest)*)?);
        host_functions!(@abi "C-unwind": $($first $($rest)*)?);
        $(host_functions!($($rest)*);)?
    };
}

host_functions!(A B C D E F G H I J K L);
