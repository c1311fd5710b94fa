//! How functions are called: signatures, and the aggregates that they pass by value.

use crate::{Behaviour, Declarations, IdVec, SlotData, Type};
use std::ops::Range;
use tinsmith_graph::define_id;

define_id! {
    /// A signature of a module. Equal signatures have equal ids.
    pub SignatureId = "signature"
}

define_id! {
    /// An aggregate type of a module.
    pub AggregateId = "aggregate"
}

/// How an argument or a result crosses a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// As its type says. A narrow integer's other bits are unspecified.
    Plain,
    /// A narrow integer that C sees as signed.
    Signed,
    /// A narrow integer that C sees as unsigned.
    Unsigned,
    /// A closure's environment, in a register that C does not use. Only the first parameter can be one.
    Env,
    /// The value is the address of an aggregate, which is passed or returned by value. A parameter points to the
    /// callee's own copy. A call's result points to a buffer that belongs to the call site, and is the only result.
    Aggregate(AggregateId),
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AbiType {
    /// The type of the value in the IR.
    pub ty: Type,
    /// How it is passed.
    pub passing: Passing,
}

impl AbiType {
    /// A closure's environment, or a nested function's static link.
    pub const ENV: Self = Self { ty: Type::Ptr, passing: Passing::Env };

    /// The address of an aggregate that is passed or returned by value.
    pub const fn by_value(aggregate: AggregateId) -> Self {
        Self { ty: Type::Ptr, passing: Passing::Aggregate(aggregate) }
    }

    /// Whether it is the address of an aggregate that travels by value.
    #[inline]
    pub const fn is_aggregate(&self) -> bool {
        matches!(self.passing, Passing::Aggregate(_))
    }
}

impl From<Type> for AbiType {
    #[inline]
    fn from(ty: Type) -> Self {
        Self { ty, passing: Passing::Plain }
    }
}

/// The parameters and results of a function, or the arguments and results of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The parameters. A variadic call's signature lists the variable arguments too.
    pub params: Vec<AbiType>,
    /// The results.
    pub results: Vec<AbiType>,
    /// For a variadic function or call, how many parameters come before the `...`.
    pub fixed_params: Option<u32>,
}

impl Signature {
    /// The most results. A call may drop them all, so its text does not bound the work of checking it.
    pub const MAX_RESULTS: usize = 1000;

    /// A signature of plain values that is not variadic.
    pub fn new(params: &[Type], results: &[Type]) -> Self {
        let plain = |types: &[Type]| types.iter().map(|&ty| ty.into()).collect();
        Self { params: plain(params), results: plain(results), fixed_params: None }
    }

    /// The signature of a call to a function with this one. Variable arguments are passed as their types say.
    pub fn for_call(&self, argument_types: impl IntoIterator<Item = Type>) -> Self {
        let mut call = self.clone();
        if self.fixed_params.is_some() {
            call.params.extend(argument_types.into_iter().skip(self.params.len()).map(AbiType::from));
        }
        call
    }

    /// Whether the first parameter is a closure's environment.
    pub fn has_env(&self) -> bool {
        self.params.first().is_some_and(|param| param.passing == Passing::Env)
    }

    /// Whether it passes or returns an aggregate by value.
    #[inline]
    pub fn has_aggregates(&self) -> bool {
        self.params.iter().chain(&self.results).any(AbiType::is_aggregate)
    }

    /// Whether a call with the signature `call` suits a function with this one. `ptr` and `i64` count as the same.
    pub fn accepts(&self, call: &Self) -> bool {
        let fixed = call.fixed_params.map_or(call.params.len(), |count| count as usize);
        self.fixed_params == call.fixed_params
            && call.params.get(..fixed).is_some_and(|params| are_alike(&self.params, params))
            && self.has_results_of(call)
    }

    /// Whether the two give the same results in the same way. `ptr` and `i64` count as the same.
    pub fn has_results_of(&self, other: &Self) -> bool {
        are_alike(&self.results, &other.results)
    }
}

fn are_alike(ours: &[AbiType], theirs: &[AbiType]) -> bool {
    let erased = |each: &AbiType| (each.ty.erased(), each.passing);
    ours.iter().map(erased).eq(theirs.iter().map(erased))
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldType {
    /// An integer, a float or an address.
    Scalar(Type),
    /// An aggregate that was declared earlier.
    Aggregate(AggregateId),
}

/// A field, or an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The type of each element.
    pub ty: FieldType,
    /// The number of elements.
    pub count: u64,
}

/// The inside of an aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AggregateShape {
    /// Fields in order, each at its natural alignment.
    Struct(Vec<Field>),
    /// Several structs in the same bytes.
    Union(Vec<Vec<Field>>),
    /// This many bytes of unknown layout.
    Opaque(u64),
}

impl AggregateShape {
    /// The structs that share its bytes: one, several or none.
    pub fn variants(&self) -> &[Vec<Field>] {
        match self {
            Self::Struct(fields) => std::slice::from_ref(fields),
            Self::Union(variants) => variants,
            Self::Opaque(_) => &[],
        }
    }
}

/// A scalar somewhere in an aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leaf {
    /// Bytes from the start of the aggregate.
    pub offset: u32,
    /// The scalar's type. An `i128` counts as two of `i64`.
    pub ty: Type,
}

/// A struct or a union, laid out as C does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aggregate {
    /// The fields.
    pub shape: AggregateShape,
    /// The size in bytes, a multiple of the alignment.
    pub size: u32,
    /// The alignment in bytes.
    pub alignment: u32,
    /// Every scalar, sorted, for calling conventions to classify. `None` if some part is opaque, or if the aggregate
    /// is too large for any convention to pass in registers.
    pub leaves: Option<Vec<Leaf>>,
    /// Whether it is or holds a union.
    pub has_union: bool,
}

impl Aggregate {
    /// The largest size and alignment, in bytes.
    pub const MAX_SIZE: u64 = 1 << 30;
    const LARGEST_IN_REGISTERS: u64 = 64;

    /// Lays out a shape whose fields refer to `known`. `alignment` is a power of two, and raises the natural one.
    /// Gives `None` past [`Self::MAX_SIZE`].
    pub fn lay_out(shape: AggregateShape, alignment: u64, known: &IdVec<AggregateId, Self>) -> Option<Self> {
        let size = if let AggregateShape::Opaque(size) = shape { size } else { 0 };
        let leaves = (!matches!(shape, AggregateShape::Opaque(_))).then(Vec::new);
        let mut layout = Layout { size, alignment, leaves, has_union: matches!(shape, AggregateShape::Union(_)) };
        for fields in shape.variants() {
            fields.iter().try_fold(0, |offset, field| Some(layout.place(field, offset, known)?.end))?;
        }
        let Layout { size, alignment, mut leaves, has_union } = layout;
        let size = size.checked_next_multiple_of(alignment).filter(|size| alignment.max(*size) <= Self::MAX_SIZE)?;
        leaves.take_if(|_| size > Self::LARGEST_IN_REGISTERS);
        if let Some(leaves) = &mut leaves {
            leaves.sort_unstable();
            leaves.dedup();
        }
        Some(Self { shape, size: size as u32, alignment: alignment as u32, leaves, has_union })
    }
}

impl Declarations {
    /// The slot that holds a parameter or a result, if it is an aggregate.
    #[inline]
    pub fn aggregate_slot(&self, each: AbiType) -> Option<SlotData> {
        let Passing::Aggregate(id) = each.passing else { return None };
        Some(SlotData { size: self.aggregates[id].size, alignment: self.aggregates[id].alignment })
    }

    /// Takes back `read_only` and `pure` from the functions whose lowered signatures pass buffers, since those promises
    /// do not count them.
    pub fn withdraw_memory_promises(&mut self, passes_buffers: impl Fn(SignatureId) -> bool) {
        for symbol in self.symbols.iter_mut() {
            let is_about_memory = matches!(symbol.behaviour, Behaviour::ReadOnly | Behaviour::Pure);
            if is_about_memory && symbol.signature.is_some_and(&passes_buffers) {
                symbol.behaviour = Behaviour::Any;
            }
        }
    }

    /// Where each field of an aggregate starts. Those of a union's structs follow each other in the list.
    ///
    /// ```
    /// use tinsmith_ir::{AggregateShape, Field, FieldType, Module, Type};
    ///
    /// let mut module = Module::new();
    /// let fields = [Type::I8, Type::F64, Type::I16].map(|ty| Field { ty: FieldType::Scalar(ty), count: 1 });
    /// let record = module.declare_aggregate(AggregateShape::Struct(fields.into()), 1)?;
    /// assert_eq!(module.declarations.field_offsets(record), [0, 8, 16]);
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn field_offsets(&self, id: AggregateId) -> Vec<u32> {
        let mut offsets = Vec::new();
        for fields in self.aggregates[id].shape.variants() {
            let (mut layout, mut end) = (Layout { size: 0, alignment: 1, leaves: None, has_union: false }, 0);
            for field in fields {
                let placed = layout.place(field, end, &self.aggregates).expect("the aggregate has been laid out");
                offsets.push(placed.start as u32);
                end = placed.end;
            }
        }
        offsets
    }
}

struct Layout {
    size: u64,
    alignment: u64,
    leaves: Option<Vec<Leaf>>,
    has_union: bool,
}

impl Layout {
    /// Puts a field at or after `offset`, and returns its bytes.
    fn place(&mut self, field: &Field, offset: u64, known: &IdVec<AggregateId, Aggregate>) -> Option<Range<u64>> {
        let (scalar, words);
        let (size, alignment, leaves) = match field.ty {
            FieldType::Scalar(Type::I128) => {
                words = [0, 8].map(|offset| Leaf { offset, ty: Type::I64 });
                (16, 16, Some(&words[..]))
            }
            FieldType::Scalar(ty) => {
                scalar = [Leaf { offset: 0, ty: ty.erased() }];
                (ty.bytes(), ty.bytes(), Some(&scalar[..]))
            }
            FieldType::Aggregate(id) => {
                self.has_union |= known[id].has_union;
                (known[id].size, known[id].alignment, known[id].leaves.as_deref())
            }
        };
        let start = offset.checked_next_multiple_of(alignment.into())?;
        let end = start.checked_add(field.count.checked_mul(size.into())?)?;
        self.size = self.size.max(end);
        self.alignment = self.alignment.max(alignment.into());
        match (&mut self.leaves, leaves) {
            _ if start == end => {}
            (Some(all), Some(leaves)) if end <= Aggregate::LARGEST_IN_REGISTERS => {
                for element in (start as u32..end as u32).step_by(size as usize) {
                    all.extend(leaves.iter().map(|leaf| Leaf { offset: element + leaf.offset, ..*leaf }));
                }
            }
            _ => self.leaves = None,
        }
        Some(start..end)
    }
}
