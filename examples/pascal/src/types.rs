//! Pascal's types, each in three views: the language's rules, its bytes and registers, and what a debugger shows.

use std::ops::Index;
use tinsmith::debug::{Encoding, Member, SourceType, TypeId};
use tinsmith::{AbiType, AggregateShape, BuildError, Field, FieldType, Module, Type};

/// A set is one `i64`, with a bit for each of the values from 0 to this.
pub const LAST_IN_SET: i64 = 63;

/// A position in the table of types.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub struct Ty(usize);

impl Ty {
    pub const INTEGER: Self = Self(0);
    pub const REAL: Self = Self(1);
    pub const CHAR: Self = Self(2);
    pub const BOOLEAN: Self = Self(3);
    pub const NIL: Self = Self(4);
    pub const EMPTY_SET: Self = Self(5);
}

#[derive(Clone)]
pub enum Kind {
    Integer,
    Real,
    Char,
    Enumeration(Vec<String>),
    Subrange {
        base: Ty,
        low: i64,
        high: i64,
    },
    /// The type of `[]` has no element.
    Set(Option<Ty>),
    /// The type of `nil` has no target, and nor has a pointer until [`Types::point`].
    Pointer(Option<Ty>),
    Array {
        index: Ty,
        element: Ty,
    },
    Record(Vec<(String, Ty)>),
}

pub struct TypeData {
    pub name: String,
    pub kind: Kind,
    /// What memory holds.
    pub memory: FieldType,
    /// Where each field of a record starts.
    pub offsets: Vec<u32>,
    pub size: u32,
    pub debug: TypeId,
}

pub struct Types(Vec<TypeData>);

impl Index<Ty> for Types {
    type Output = TypeData;

    fn index(&self, ty: Ty) -> &TypeData {
        &self.0[ty.0]
    }
}

impl Types {
    pub fn new(module: &mut Module) -> Result<Self, BuildError> {
        let bases = [
            ("integer", Kind::Integer, Type::I32, Encoding::Signed),
            ("real", Kind::Real, Type::F64, Encoding::Float),
            ("char", Kind::Char, Type::I8, Encoding::Character),
            ("boolean", Kind::Enumeration(vec!["false".into(), "true".into()]), Type::I8, Encoding::Boolean),
            ("nil", Kind::Pointer(None), Type::Ptr, Encoding::Unsigned),
            ("[]", Kind::Set(None), Type::I64, Encoding::Unsigned),
        ];
        let base = |(name, kind, ty, encoding): (&str, Kind, Type, Encoding)| {
            let (memory, size) = (FieldType::Scalar(ty), ty.bytes());
            let debug = module.describe_type(SourceType::base(name, encoding, size.into()))?;
            Ok(TypeData { name: name.into(), kind, memory, offsets: Vec::new(), size, debug })
        };
        bases.into_iter().map(base).collect::<Result<_, _>>().map(Self)
    }

    /// The type that will be added next.
    pub fn next(&self) -> Ty {
        Ty(self.0.len())
    }

    /// Lays out a new type, and describes it.
    pub fn add(&mut self, module: &mut Module, name: &str, kind: Kind) -> Result<Ty, BuildError> {
        let field = |ty: Ty, count| Field { ty: self[ty].memory, count };
        let mut aggregate = |fields| module.declare_aggregate(AggregateShape::Struct(fields), 1);
        let memory = match kind {
            Kind::Array { index, element } => {
                let (low, high) = self.bounds(index).expect("an index is ordinal");
                FieldType::Aggregate(aggregate(vec![field(element, high.abs_diff(low) + 1)])?)
            }
            Kind::Record(ref fields) => {
                FieldType::Aggregate(aggregate(fields.iter().map(|each| field(each.1, 1)).collect())?)
            }
            Kind::Subrange { base, .. } => self[base].memory,
            Kind::Set(_) => FieldType::Scalar(Type::I64),
            Kind::Pointer(_) => FieldType::Scalar(Type::Ptr),
            _ => FieldType::Scalar(Type::I32),
        };
        let (size, offsets) = match memory {
            FieldType::Scalar(ty) => (ty.bytes(), Vec::new()),
            FieldType::Aggregate(id) => {
                (module.declarations.aggregates[id].size, module.declarations.field_offsets(id))
            }
        };
        let debug = self.describe(module, &kind, size.into(), &offsets)?;
        self.0.push(TypeData { name: name.into(), kind, memory, offsets, size, debug });
        Ok(Ty(self.0.len() - 1))
    }

    fn describe(&self, module: &mut Module, kind: &Kind, size: u64, offsets: &[u32]) -> Result<TypeId, BuildError> {
        let description = match *kind {
            Kind::Enumeration(ref names) => SourceType::enumeration("", size, names),
            Kind::Subrange { base, low, high } => SourceType::Subrange { base: self[base].debug, low, high },
            Kind::Set(Some(element)) => {
                // A debugger counts the bits from the element type's lowest value.
                let (base, high) = (self[self.base(element)].debug, self.bounds(element).map_or(0, |bounds| bounds.1));
                let element =
                    module.describe_type(SourceType::Subrange { base, low: 0, high: high.min(LAST_IN_SET) })?;
                SourceType::Set { element, size }
            }
            Kind::Array { index, element } => {
                let (low, high) = self.bounds(index).expect("an index is ordinal");
                let index = Some(self[self.base(index)].debug);
                SourceType::Array { element: self[element].debug, index, low: low.into(), high: high.into() }
            }
            Kind::Record(ref fields) => {
                let member = |((name, ty), &offset): (&(String, Ty), &u32)| Member {
                    name: name.clone(),
                    ty: self[*ty].debug,
                    offset: offset.into(),
                };
                SourceType::Record {
                    name: String::new(),
                    size,
                    members: fields.iter().zip(offsets).map(member).collect(),
                }
            }
            // A pointer may come before its target.
            _ => return Ok(module.declare_type("")),
        };
        module.describe_type(description)
    }

    /// Gives a pointer its target. `declared` is the debugger's type that the pointer had when it was added.
    pub fn point(&mut self, module: &mut Module, pointer: Ty, declared: TypeId, target: Ty) -> Result<(), BuildError> {
        self.0[pointer.0].kind = Kind::Pointer(Some(target));
        module.define_type(declared, SourceType::Pointer(Some(self[target].debug)))
    }

    /// Gives a type the name from its declaration.
    pub fn rename(&mut self, module: &mut Module, ty: Ty, name: &str) -> Result<(), BuildError> {
        let data = &mut self.0[ty.0];
        data.debug = module.describe_type(SourceType::Typedef { name: name.into(), ty: data.debug })?;
        data.name = name.into();
        Ok(())
    }

    /// The type that a subrange is cut from, and otherwise the type itself.
    pub fn base(&self, ty: Ty) -> Ty {
        if let Kind::Subrange { base, .. } = self[ty].kind { base } else { ty }
    }

    /// The first and the last value of an ordinal type.
    pub fn bounds(&self, ty: Ty) -> Option<(i64, i64)> {
        match self[ty].kind {
            Kind::Integer => Some((i32::MIN.into(), i32::MAX.into())),
            Kind::Char => Some((0, 255)),
            Kind::Enumeration(ref names) => Some((0, names.len() as i64 - 1)),
            Kind::Subrange { low, high, .. } => Some((low, high)),
            _ => None,
        }
    }

    /// Whether values of the two types can be compared, and assigned to each other if they are in range.
    pub fn agree(&self, one: Ty, other: Ty) -> bool {
        match (&self[one].kind, &self[other].kind) {
            (&Kind::Set(Some(one)), &Kind::Set(Some(other))) => self.base(one) == self.base(other),
            (&Kind::Pointer(Some(one)), &Kind::Pointer(Some(other))) => one == other,
            (Kind::Set(_), Kind::Set(_)) | (Kind::Pointer(_), Kind::Pointer(_)) => true,
            _ => self.base(one) == self.base(other),
        }
    }

    /// How a value crosses a call. In a register every ordinal is an `i32`, and an array or a record is its address.
    pub fn passed(&self, ty: Ty) -> AbiType {
        match self[ty].memory {
            FieldType::Aggregate(id) => AbiType::by_value(id),
            FieldType::Scalar(Type::I8) => Type::I32.into(),
            FieldType::Scalar(scalar) => scalar.into(),
        }
    }

    pub fn is_aggregate(&self, ty: Ty) -> bool {
        matches!(self[ty].memory, FieldType::Aggregate(_))
    }
}
