//! The types of the source program.

use super::{Info, VariableId, module_error};
use crate::verify::require;
use crate::{BuildError, IdVec, Module};
use tinsmith_graph::define_id;

define_id! {
    /// A type of the source program.
    pub TypeId = "type"
}

/// How the bytes of a base type are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// An IEEE 754 float.
    Float,
    /// False if it is zero, and true if it is one.
    Boolean,
    /// A character of one byte, as in C or Pascal. Arrays of them print as text.
    Character,
    /// A code unit of UTF-8, UTF-16 or UTF-32.
    Utf,
}

impl Encoding {
    /// Each encoding, with its name in the text form.
    pub const NAMED: [(&str, Self); 6] = [
        ("signed", Self::Signed),
        ("unsigned", Self::Unsigned),
        ("float", Self::Float),
        ("boolean", Self::Boolean),
        ("character", Self::Character),
        ("utf", Self::Utf),
    ];
}

/// A field of a record or a union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name. A record or a union without one lends its members to the type around it.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// Bytes from the start of the record.
    pub offset: u64,
}

/// A named value of an enumeration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enumerator {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: i64,
}

/// The first or the last index of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// A number.
    Fixed(i64),
    /// What an integer variable holds when the array is looked at.
    Variable(VariableId),
    /// Not known.
    Unknown,
}

impl From<i64> for Bound {
    fn from(number: i64) -> Self {
        Self::Fixed(number)
    }
}

/// A type of the source program. Sizes are in bytes, and a name may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum SourceType {
    /// A number, a truth value or a character.
    Base { name: String, encoding: Encoding, size: u64 },
    /// The address of a value of a type, or of anything.
    Pointer(Option<TypeId>),
    /// Members at their offsets.
    Record { name: String, size: u64, members: Vec<Member> },
    /// Members that share their bytes.
    Union { name: String, size: u64, members: Vec<Member> },
    /// The elements from `low` to `high`, ends included. `index` is the type of those, if it is not a plain integer.
    Array { element: TypeId, index: Option<TypeId>, low: Bound, high: Bound },
    /// One bit for each value of an enumeration, a subrange or a character type, from the lowest on.
    Set { element: TypeId, size: u64 },
    /// An integer whose values have names.
    Enumeration { name: String, size: u64, enumerators: Vec<Enumerator> },
    /// The values of `base` from `low` to `high`, ends included. It has the size of `base`.
    Subrange { base: TypeId, low: i64, high: i64 },
    /// Another name for a type.
    Typedef { name: String, ty: TypeId },
    /// What a pointer to a function points to.
    Function { params: Vec<TypeId>, result: Option<TypeId>, is_variadic: bool },
    /// A record whose members are not known.
    Opaque { name: String },
}

impl SourceType {
    /// A [`Self::Base`].
    pub fn base(name: impl Into<String>, encoding: Encoding, size: u64) -> Self {
        Self::Base { name: name.into(), encoding, size }
    }

    /// A [`Self::Array`] with fixed bounds and integer indices.
    pub fn array(element: TypeId, low: i64, high: i64) -> Self {
        Self::Array { element, index: None, low: low.into(), high: high.into() }
    }

    /// A [`Self::Enumeration`] whose values count from zero.
    pub fn enumeration(name: impl Into<String>, size: u64, names: impl IntoIterator<Item: Into<String>>) -> Self {
        let enumerators = names.into_iter().zip(0..).map(|(name, value)| Enumerator { name: name.into(), value });
        Self::Enumeration { name: name.into(), size, enumerators: enumerators.collect() }
    }

    /// Its own name, which is empty if it has none.
    pub fn name(&self) -> &str {
        match self {
            Self::Base { name, .. }
            | Self::Record { name, .. }
            | Self::Union { name, .. }
            | Self::Enumeration { name, .. }
            | Self::Typedef { name, .. }
            | Self::Opaque { name } => name,
            _ => "",
        }
    }

    /// The types that it refers to.
    pub(super) fn parts_mut(&mut self) -> Vec<&mut TypeId> {
        match self {
            Self::Base { .. } | Self::Enumeration { .. } | Self::Opaque { .. } => Vec::new(),
            Self::Pointer(target) => target.iter_mut().collect(),
            Self::Record { members, .. } | Self::Union { members, .. } => {
                members.iter_mut().map(|member| &mut member.ty).collect()
            }
            Self::Array { element, index, .. } => std::iter::once(element).chain(index).collect(),
            Self::Set { element: ty, .. } | Self::Subrange { base: ty, .. } | Self::Typedef { ty, .. } => vec![ty],
            Self::Function { params, result, .. } => params.iter_mut().chain(result).collect(),
        }
    }

    /// The part at a position, among those that must be complete before this type is.
    fn contained(&self, position: usize) -> Option<TypeId> {
        match *self {
            Self::Record { ref members, .. } | Self::Union { ref members, .. } => Some(members.get(position)?.ty),
            Self::Array { element, index, .. } => std::iter::once(element).chain(index).nth(position),
            Self::Set { element: ty, .. } | Self::Subrange { base: ty, .. } | Self::Typedef { ty, .. } => {
                (position == 0).then_some(ty)
            }
            _ => None,
        }
    }

    fn size(&self, sizes: &IdVec<TypeId, u64>) -> u64 {
        match *self {
            Self::Base { size, .. }
            | Self::Record { size, .. }
            | Self::Union { size, .. }
            | Self::Set { size, .. }
            | Self::Enumeration { size, .. } => size,
            Self::Pointer(_) => 8,
            Self::Array { element, low: Bound::Fixed(low), high: Bound::Fixed(high), .. } if low <= high => {
                sizes[element].saturating_mul(high.abs_diff(low).saturating_add(1))
            }
            Self::Subrange { base: ty, .. } | Self::Typedef { ty, .. } => sizes[ty],
            Self::Array { .. } | Self::Function { .. } | Self::Opaque { .. } => 0,
        }
    }
}

impl Info {
    pub(crate) fn check_type(&self, ty: TypeId) -> Result<(), String> {
        require!(self.types.get(ty).is_some(), "`{ty}` is not in this module");
        Ok(())
    }

    fn check_definition(&self, definition: &mut SourceType) -> Result<(), String> {
        definition.parts_mut().into_iter().try_for_each(|part| self.check_type(*part))?;
        match *definition {
            SourceType::Base { size, .. } | SourceType::Enumeration { size, .. } => {
                require!((1..=16).contains(&size), "a base type or an enumeration has 1 to 16 bytes, not {size}");
            }
            SourceType::Array { low, high, .. } => {
                for bound in [low, high] {
                    if let Bound::Variable(variable) = bound {
                        self.check_variable(variable)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The size of each type, which is 0 where it is not fixed. The error is a type that contains itself.
    pub fn sizes(&self) -> Result<IdVec<TypeId, u64>, TypeId> {
        self.measure(SourceType::size)
    }

    /// Whether each type is a pointer or contains one.
    pub(super) fn find_pointers(&self) -> Result<IdVec<TypeId, bool>, TypeId> {
        self.measure(|ty, found| {
            matches!(ty, SourceType::Pointer(_)) || (0..).map_while(|at| ty.contained(at)).any(|part| found[part])
        })
    }

    /// Computes something of each type, after those that it contains.
    fn measure<T: Copy + Default>(
        &self,
        of: impl Fn(&SourceType, &IdVec<TypeId, T>) -> T,
    ) -> Result<IdVec<TypeId, T>, TypeId> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Due,
            Open,
            Done,
        }
        let mut results = IdVec::filled(self.types.len(), T::default());
        let mut visits = IdVec::filled(self.types.len(), Visit::Due);
        let mut open: Vec<(TypeId, usize)> = Vec::new();
        for root in self.types.ids() {
            open.extend((visits[root] == Visit::Due).then_some((root, 0)));
            while let Some((ty, position)) = open.pop() {
                let Some(part) = self.types[ty].contained(position) else {
                    (results[ty], visits[ty]) = (of(&self.types[ty], &results), Visit::Done);
                    continue;
                };
                visits[ty] = Visit::Open;
                open.push((ty, position + 1));
                match visits[part] {
                    Visit::Due => open.push((part, 0)),
                    Visit::Open => return Err(part),
                    Visit::Done => {}
                }
            }
        }
        Ok(results)
    }
}

impl Module {
    /// Describes a type of the source program.
    pub fn describe_type(&mut self, mut definition: SourceType) -> Result<TypeId, BuildError> {
        let info = &mut self.declarations.debug;
        info.check_definition(&mut definition).map_err(module_error)?;
        Ok(info.types.push(definition))
    }

    /// Adds a type that others can refer to before [`Self::define_type`] says what it is. Until then it is opaque.
    ///
    /// ```
    /// use tinsmith_ir::Module;
    /// use tinsmith_ir::debug::{Member, SourceType};
    ///
    /// let mut module = Module::new();
    /// let node = module.declare_type("Node");
    /// let link = module.describe_type(SourceType::Pointer(Some(node)))?;
    /// let members = vec![Member { name: "next".into(), ty: link, offset: 0 }];
    /// module.define_type(node, SourceType::Record { name: "Node".into(), size: 8, members })?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn declare_type(&mut self, name: &str) -> TypeId {
        self.declarations.debug.types.push(SourceType::Opaque { name: name.into() })
    }

    /// Says what a type from [`Self::declare_type`] is.
    pub fn define_type(&mut self, ty: TypeId, mut definition: SourceType) -> Result<(), BuildError> {
        let info = &mut self.declarations.debug;
        info.check_type(ty).and_then(|()| info.check_definition(&mut definition)).map_err(module_error)?;
        if !matches!(info.types[ty], SourceType::Opaque { .. }) {
            return Err(module_error(format!("`{ty}` is defined twice")));
        }
        info.types[ty] = definition;
        Ok(())
    }
}
