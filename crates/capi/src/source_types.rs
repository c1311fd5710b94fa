//! Describes the types of the source program, for a debugger.

use crate::arguments::{array, record, string};
use crate::error::{Outcome, TinsmithError};
use crate::module::{TinsmithModule, declare, edit};
use std::ffi::c_char;
use tinsmith::debug::{Bound, Encoding, Enumerator, Member, SourceType, TypeId, VariableId};

/// A type of the source program. 0 is none.
pub type TinsmithSourceType = u32;
/// A variable of the source program. 0 is none.
pub type TinsmithSourceVariable = u32;

/// What kind of type a source type is. Each names the fields of `TinsmithTypeDefinition` that it uses.
pub type TinsmithTypeKind = u32;
/// A signed integer: `name` and `size`.
pub const TINSMITH_TYPE_SIGNED: TinsmithTypeKind = 1;
/// An unsigned integer: `name` and `size`.
pub const TINSMITH_TYPE_UNSIGNED: TinsmithTypeKind = 2;
/// A float: `name` and `size`.
pub const TINSMITH_TYPE_FLOAT: TinsmithTypeKind = 3;
/// A truth value: `name` and `size`.
pub const TINSMITH_TYPE_BOOLEAN: TinsmithTypeKind = 4;
/// A character of one byte: `name` and `size`.
pub const TINSMITH_TYPE_CHARACTER: TinsmithTypeKind = 5;
/// A code unit of UTF-8, UTF-16 or UTF-32: `name` and `size`.
pub const TINSMITH_TYPE_UTF: TinsmithTypeKind = 6;
/// The address of a `base`, or of anything if that is 0.
pub const TINSMITH_TYPE_POINTER: TinsmithTypeKind = 7;
/// A record: `name`, `size` and `members`.
pub const TINSMITH_TYPE_RECORD: TinsmithTypeKind = 8;
/// A union: `name`, `size` and `members`.
pub const TINSMITH_TYPE_UNION: TinsmithTypeKind = 9;
/// Elements of `base` from `low` to `high`. `index` is the type of those, or 0 for integers.
pub const TINSMITH_TYPE_ARRAY: TinsmithTypeKind = 10;
/// A bit for each value of `base`, in `size` bytes.
pub const TINSMITH_TYPE_SET: TinsmithTypeKind = 11;
/// An integer whose values have names: `name`, `size` and `members`.
pub const TINSMITH_TYPE_ENUMERATION: TinsmithTypeKind = 12;
/// The values of `base` between the numbers of `low` and `high`.
pub const TINSMITH_TYPE_SUBRANGE: TinsmithTypeKind = 13;
/// Another `name` for `base`.
pub const TINSMITH_TYPE_TYPEDEF: TinsmithTypeKind = 14;
/// A function with the result `base` or none, the types of `members` as parameters, and `is_variadic`.
pub const TINSMITH_TYPE_FUNCTION: TinsmithTypeKind = 15;
/// A record with a `name`, whose members are not known until `tinsmith_describe_opaque_as`.
pub const TINSMITH_TYPE_OPAQUE: TinsmithTypeKind = 16;

/// A field, an enumerator or a parameter.
#[repr(C)]
pub struct TinsmithMember {
    /// Its name, or null.
    pub name: *const c_char,
    /// The type of a field or a parameter.
    pub ty: TinsmithSourceType,
    /// A field's offset in bytes, or an enumerator's value.
    pub value: i64,
}

/// The first or the last index of an array, which belongs to it.
#[repr(C)]
pub struct TinsmithBound {
    /// The index, unless one of the others is set.
    pub number: i64,
    /// The integer variable that holds it, or 0.
    pub variable: TinsmithSourceVariable,
    /// Whether it is not known.
    pub is_unknown: bool,
}

/// What a source type is. Its kind says which fields count.
#[repr(C)]
pub struct TinsmithTypeDefinition {
    /// Its kind.
    pub kind: TinsmithTypeKind,
    /// Its name, or null.
    pub name: *const c_char,
    /// Its size in bytes.
    pub size: u64,
    /// The type that it is made from.
    pub base: TinsmithSourceType,
    /// The type of an array's indices.
    pub index: TinsmithSourceType,
    /// The lowest index or value.
    pub low: TinsmithBound,
    /// The highest index or value.
    pub high: TinsmithBound,
    /// The fields, enumerators or parameters.
    pub members: *const TinsmithMember,
    /// How many there are.
    pub member_count: usize,
    /// Whether a function has `...`.
    pub is_variadic: bool,
}

pub(crate) fn optional_type(number: TinsmithSourceType) -> Option<TypeId> {
    number.checked_sub(1).map(TypeId)
}

pub(crate) fn source_type(number: TinsmithSourceType) -> Outcome<TypeId> {
    optional_type(number).ok_or_else(|| TinsmithError::misuse("a source type is needed, and 0 is none"))
}

unsafe fn name_or_empty(name: *const c_char) -> Outcome<String> {
    // SAFETY: the pointer is valid.
    if name.is_null() { Ok(String::new()) } else { unsafe { string(name, "name") }.map(String::from) }
}

impl TinsmithBound {
    fn read(&self) -> Bound {
        match self.variable.checked_sub(1) {
            _ if self.is_unknown => Bound::Unknown,
            Some(variable) => Bound::Variable(VariableId(variable)),
            None => Bound::Fixed(self.number),
        }
    }
}

impl TinsmithMember {
    unsafe fn field(&self) -> Outcome<Member> {
        let offset = self.value.try_into().map_err(|_| TinsmithError::misuse("a field's offset is negative"))?;
        // SAFETY: the pointer is null or valid.
        Ok(Member { name: unsafe { name_or_empty(self.name) }?, ty: source_type(self.ty)?, offset })
    }

    unsafe fn enumerator(&self) -> Outcome<Enumerator> {
        // SAFETY: the pointer is null or valid.
        Ok(Enumerator { name: unsafe { name_or_empty(self.name) }?, value: self.value })
    }
}

unsafe fn read(definition: *const TinsmithTypeDefinition) -> Outcome<SourceType> {
    // SAFETY: each pointer is null or valid.
    unsafe {
        let given @ &TinsmithTypeDefinition { size, base, ref low, ref high, is_variadic, .. } =
            record(definition, "definition")?;
        let (name, members) = (name_or_empty(given.name)?, array(given.members, given.member_count, "members")?);
        let fields = || members.iter().map(|member| member.field()).collect::<Outcome<_>>();
        Ok(match given.kind {
            TINSMITH_TYPE_SIGNED => SourceType::base(name, Encoding::Signed, size),
            TINSMITH_TYPE_UNSIGNED => SourceType::base(name, Encoding::Unsigned, size),
            TINSMITH_TYPE_FLOAT => SourceType::base(name, Encoding::Float, size),
            TINSMITH_TYPE_BOOLEAN => SourceType::base(name, Encoding::Boolean, size),
            TINSMITH_TYPE_CHARACTER => SourceType::base(name, Encoding::Character, size),
            TINSMITH_TYPE_UTF => SourceType::base(name, Encoding::Utf, size),
            TINSMITH_TYPE_POINTER => SourceType::Pointer(optional_type(base)),
            TINSMITH_TYPE_RECORD => SourceType::Record { name, size, members: fields()? },
            TINSMITH_TYPE_UNION => SourceType::Union { name, size, members: fields()? },
            TINSMITH_TYPE_ARRAY => {
                let (element, index) = (source_type(base)?, optional_type(given.index));
                SourceType::Array { element, index, low: low.read(), high: high.read() }
            }
            TINSMITH_TYPE_SET => SourceType::Set { element: source_type(base)?, size },
            TINSMITH_TYPE_ENUMERATION => {
                let enumerators = members.iter().map(|member| member.enumerator()).collect::<Outcome<_>>()?;
                SourceType::Enumeration { name, size, enumerators }
            }
            TINSMITH_TYPE_SUBRANGE => {
                SourceType::Subrange { base: source_type(base)?, low: low.number, high: high.number }
            }
            TINSMITH_TYPE_TYPEDEF => SourceType::Typedef { name, ty: source_type(base)? },
            TINSMITH_TYPE_FUNCTION => {
                let params = members.iter().map(|member| source_type(member.ty)).collect::<Outcome<_>>()?;
                SourceType::Function { params, result: optional_type(base), is_variadic }
            }
            TINSMITH_TYPE_OPAQUE => SourceType::Opaque { name },
            kind => return Err(TinsmithError::misuse(format!("{kind} is not a kind of source type"))),
        })
    }
}

/// Describes a type of the source program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_describe_type(
    module: *mut TinsmithModule,
    definition: *const TinsmithTypeDefinition,
    ty: *mut TinsmithSourceType,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    unsafe { declare(module, ty, |module| Ok(module.describe_type(read(definition)?)?.0 + 1)) }
}

/// Says what an opaque type is. That is how a type comes to point to itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_describe_opaque_as(
    module: *mut TinsmithModule,
    opaque: TinsmithSourceType,
    definition: *const TinsmithTypeDefinition,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    edit(module, |module| Ok(module.define_type(source_type(opaque)?, unsafe { read(definition) }?)?))
}
