//! Writes the entries of types. Each is reserved at its first use and filled in later, so that nothing recurses.

use super::unit::UnitWriter;
use gimli::write::{AttributeValue, UnitEntryId};
use gimli::{DwAt, DwAte, DwTag};
use tinsmith_ir::debug::{Bound, Encoding, Member, SourceType, TypeId};

const POINTER_SIZE: u64 = 8;

fn encoding_of(encoding: Encoding) -> DwAte {
    match encoding {
        Encoding::Signed => gimli::DW_ATE_signed,
        Encoding::Unsigned => gimli::DW_ATE_unsigned,
        Encoding::Float => gimli::DW_ATE_float,
        Encoding::Boolean => gimli::DW_ATE_boolean,
        Encoding::Character => gimli::DW_ATE_unsigned_char,
        Encoding::Utf => gimli::DW_ATE_UTF,
    }
}

/// A type's tag, the type that it is made from, and its size.
fn outline(ty: &SourceType) -> (DwTag, Option<TypeId>, Option<u64>) {
    match *ty {
        SourceType::Base { size, .. } => (gimli::DW_TAG_base_type, None, Some(size)),
        SourceType::Pointer(target) => (gimli::DW_TAG_pointer_type, target, Some(POINTER_SIZE)),
        SourceType::Record { size, .. } => (gimli::DW_TAG_structure_type, None, Some(size)),
        SourceType::Union { size, .. } => (gimli::DW_TAG_union_type, None, Some(size)),
        SourceType::Array { element, .. } => (gimli::DW_TAG_array_type, Some(element), None),
        SourceType::Set { element, size } => (gimli::DW_TAG_set_type, Some(element), Some(size)),
        SourceType::Enumeration { size, .. } => (gimli::DW_TAG_enumeration_type, None, Some(size)),
        SourceType::Subrange { base, .. } => (gimli::DW_TAG_subrange_type, Some(base), None),
        SourceType::Typedef { ty, .. } => (gimli::DW_TAG_typedef, Some(ty), None),
        SourceType::Function { result, .. } => (gimli::DW_TAG_subroutine_type, result, None),
        SourceType::Opaque { .. } => (gimli::DW_TAG_structure_type, None, None),
    }
}

impl UnitWriter<'_> {
    pub fn type_entry(&mut self, ty: TypeId) -> UnitEntryId {
        *self.types.entry(ty).or_insert_with(|| {
            self.due_types.push(ty);
            self.unit.add(self.unit.root(), outline(&self.info.types()[ty]).0)
        })
    }

    pub fn set_type(&mut self, entry: UnitEntryId, ty: Option<TypeId>) {
        if let Some(ty) = ty {
            let reference = AttributeValue::UnitRef(self.type_entry(ty));
            self.set(entry, gimli::DW_AT_type, reference);
        }
    }

    pub fn define_type(&mut self, id: TypeId) {
        let (entry, ty) = (self.types[&id], &self.info.types()[id]);
        let (_, base, size) = outline(ty);
        self.set_name(entry, ty.name());
        self.set_type(entry, base);
        size.into_iter().for_each(|size| self.set(entry, gimli::DW_AT_byte_size, AttributeValue::Udata(size)));
        match *ty {
            SourceType::Base { encoding, .. } => {
                self.set(entry, gimli::DW_AT_encoding, AttributeValue::Encoding(encoding_of(encoding)));
            }
            SourceType::Record { ref members, .. } | SourceType::Union { ref members, .. } => {
                members.iter().for_each(|member| self.member(entry, member));
            }
            SourceType::Array { index, low, high, .. } => {
                let range = self.unit.add(entry, gimli::DW_TAG_subrange_type);
                self.set_type(range, index);
                self.set_bounds(range, low, high);
            }
            SourceType::Enumeration { ref enumerators, .. } => {
                for enumerator in enumerators {
                    let child = self.unit.add(entry, gimli::DW_TAG_enumerator);
                    self.set_name(child, &enumerator.name);
                    self.set(child, gimli::DW_AT_const_value, AttributeValue::Sdata(enumerator.value));
                }
            }
            SourceType::Subrange { low, high, .. } => self.set_bounds(entry, low.into(), high.into()),
            SourceType::Function { ref params, is_variadic, .. } => {
                self.set(entry, gimli::DW_AT_prototyped, AttributeValue::FlagPresent);
                for &param in params {
                    let child = self.unit.add(entry, gimli::DW_TAG_formal_parameter);
                    self.set_type(child, Some(param));
                }
                if is_variadic {
                    self.unit.add(entry, gimli::DW_TAG_unspecified_parameters);
                }
            }
            SourceType::Opaque { .. } => self.set(entry, gimli::DW_AT_declaration, AttributeValue::FlagPresent),
            SourceType::Pointer(_) | SourceType::Set { .. } | SourceType::Typedef { .. } => {}
        }
    }

    fn member(&mut self, parent: UnitEntryId, member: &Member) {
        let entry = self.unit.add(parent, gimli::DW_TAG_member);
        self.set_name(entry, &member.name);
        self.set_type(entry, Some(member.ty));
        self.set(entry, gimli::DW_AT_data_member_location, AttributeValue::Udata(member.offset));
    }

    fn set_bounds(&mut self, entry: UnitEntryId, low: Bound, high: Bound) {
        let bounds: [(DwAt, Bound); 2] = [(gimli::DW_AT_lower_bound, low), (gimli::DW_AT_upper_bound, high)];
        for (name, bound) in bounds {
            let value = match bound {
                Bound::Fixed(number) => Some(AttributeValue::Sdata(number)),
                Bound::Variable(id) => self.variables.get(&id).copied().flatten().map(AttributeValue::UnitRef),
                Bound::Unknown => None,
            };
            // Without a lower bound a debugger would assume one, and so get the length wrong.
            let Some(value) = value else { return };
            self.set(entry, name, value);
        }
    }
}
