//! The names of types, and the definitions of aggregates.

use crate::keywords::{self, Word};
use crate::{Reader, Result, fail};
use tinsmith_graph::define_id;
use tinsmith_ir::{AbiType, Aggregate, AggregateId, AggregateShape, Field, FieldType, Passing, Type};

define_id! {
    /// The name of an aggregate, which stands for its latest definition.
    pub TypeName = "type"
}

/// `w`, `l`, `s` or `d`
#[inline]
fn base_type(word: Word) -> Option<Type> {
    match word {
        keywords::WORD => Some(Type::I32),
        keywords::LONG => Some(Type::I64),
        keywords::SINGLE => Some(Type::F32),
        keywords::DOUBLE => Some(Type::F64),
        _ => None,
    }
}

/// A base type, `b` or `h`.
pub fn extended_type(word: Word) -> Option<Type> {
    match word {
        keywords::BYTE => Some(Type::I8),
        keywords::HALF => Some(Type::I16),
        _ => base_type(word),
    }
}

/// What the IL calls the temporaries that hold a type.
pub fn describe(ty: Type) -> &'static str {
    match ty {
        Type::F32 => "a single",
        Type::F64 => "a double",
        Type::I64 => "a long",
        _ => "a word",
    }
}

impl Reader<'_> {
    /// The type of a parameter, an argument or a result.
    #[inline(always)]
    pub(crate) fn abi_type(&mut self) -> Result<AbiType> {
        match self.plain_type() {
            Some(ty) => Ok(ty.into()),
            None => self.any_abi_type(),
        }
    }

    /// A quick way to read nearly every type: `w` or `l`, and a space.
    #[inline(always)]
    pub(crate) fn plain_type(&mut self) -> Option<Type> {
        self.scanner.eat_word_or_long().map(|is_long| if is_long { Type::I64 } else { Type::I32 })
    }

    fn any_abi_type(&mut self) -> Result<AbiType> {
        let (ty, passing) = match self.scanner.word() {
            word if let Some(ty) = base_type(word) => (ty, Passing::Plain),
            keywords::SIGNED_BYTE => (Type::I8, Passing::Signed),
            keywords::UNSIGNED_BYTE => (Type::I8, Passing::Unsigned),
            keywords::SIGNED_HALF => (Type::I16, Passing::Signed),
            keywords::UNSIGNED_HALF => (Type::I16, Passing::Unsigned),
            Word::NONE if self.scanner.peek() == b':' => (Type::I64, Passing::Aggregate(self.aggregate()?)),
            _ => return Err(self.scanner.expected_instead("a type such as `w`, `l`, `s` or `d`")),
        };
        Ok(AbiType { ty, passing })
    }

    /// `:name`
    fn aggregate(&mut self) -> Result<AggregateId> {
        let name = self.scanner.name(b':', "a type's name")?;
        match self.types.find(name) {
            Some(id) => Ok(self.types[id]),
            None => Err(self.types.missing(name.span(), "is not defined before this use", |_| true)),
        }
    }

    /// `[align N] {`
    pub(crate) fn alignment_and_brace(&mut self) -> Result<Option<u32>> {
        let mut alignment = None;
        if self.scanner.eat_word(keywords::ALIGN) {
            self.scanner.skip_lines();
            let bytes = self.scanner.count("an alignment", Aggregate::MAX_SIZE)?.max(1);
            if !bytes.is_power_of_two() {
                return fail(self.scanner.span(), format!("the alignment {bytes} is not a power of two"));
            }
            alignment = Some(bytes as u32);
        }
        self.scanner.expect_across_lines(b'{')?;
        Ok(alignment)
    }

    /// What follows `type`.
    pub(crate) fn type_definition(&mut self) -> Result<()> {
        self.scanner.skip_lines();
        let name = self.scanner.name(b':', "a type's name such as `:pair`")?;
        let span = self.scanner.span();
        self.scanner.expect_across_lines(b'=')?;
        let alignment = self.alignment_and_brace()?;
        let shape = if self.scanner.is_at_integer() {
            let size = self.scanner.count("the size of a type", Aggregate::MAX_SIZE)?;
            if alignment.is_none() {
                return fail(span, "an opaque type needs an alignment, as in `align 8 { 24 }`");
            }
            self.scanner.expect_across_lines(b'}')?;
            AggregateShape::Opaque(size)
        } else if self.scanner.peek() == b'{' {
            AggregateShape::Union(self.variants()?)
        } else {
            AggregateShape::Struct(self.fields()?)
        };
        let aggregates = &mut self.module.declarations.aggregates;
        let Some(aggregate) = Aggregate::lay_out(shape, alignment.unwrap_or(1).into(), aggregates) else {
            let name = self.scanner.show(&span);
            return fail(span, format!("`{name}` is larger than the limit of {} bytes", Aggregate::MAX_SIZE));
        };
        let name = self.types.intern(name, AggregateId::NONE);
        self.types[name] = aggregates.push(aggregate);
        Ok(())
    }

    /// `{ fields } { fields } … }`
    fn variants(&mut self) -> Result<Vec<Vec<Field>>> {
        let mut variants = Vec::new();
        while !self.scanner.eat(b'}') {
            self.scanner.expect_across_lines(b'{')?;
            variants.push(self.fields()?);
            self.scanner.skip_lines();
            self.scanner.eat(b',');
            self.scanner.skip_lines();
        }
        Ok(variants)
    }

    /// `type [count], … }`
    fn fields(&mut self) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        while !self.scanner.eat(b'}') {
            let ty = match extended_type(self.scanner.word()) {
                Some(ty) => FieldType::Scalar(ty),
                None if self.scanner.span().is_empty() && self.scanner.peek() == b':' => {
                    FieldType::Aggregate(self.aggregate()?)
                }
                None => return Err(self.scanner.expected_instead("a field's type: b, h, w, l, s, d or a `:name`")),
            };
            self.scanner.skip_lines();
            let has_count = self.scanner.is_at_integer();
            let count = if has_count { self.scanner.count("a field's count", Aggregate::MAX_SIZE)? } else { 1 };
            fields.push(Field { ty, count });
            self.scanner.end_list_item(b'}')?;
        }
        Ok(fields)
    }
}
