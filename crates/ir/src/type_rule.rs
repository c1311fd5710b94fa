//! What the type rules of the opcode table mean.

use crate::{Type, TypeRule};

impl TypeRule {
    /// Whether the rule admits a type. `operands` are the types of the instruction's operands, as far as it needs them.
    #[inline]
    pub fn allows(self, ty: Type, operands: &[Type]) -> bool {
        let first = operands.first().copied().unwrap_or(Type::Void);
        match self {
            Self::Any => ty != Type::Void,
            Self::Int => ty.is_int(),
            Self::IntOrPtr => ty.erased().is_int(),
            Self::Float => ty.is_float(),
            Self::Address => ty.erased() == Type::I64,
            Self::Word => matches!(ty, Type::I32 | Type::I64),
            Self::Wider => ty.is_int() && ty.bits() > first.bits(),
            Self::Narrower => ty.is_int() && ty.bits() < first.bits(),
            Self::SameWidth => ty != first && ty.bits() == first.bits(),
            Self::BySignature => true,
            _ => self.implied(operands) == Some(ty),
        }
    }

    /// The type to take where none is stated: the only one that the rule admits, or `ptr` for an address.
    #[inline]
    pub fn implied(self, operands: &[Type]) -> Option<Type> {
        match self {
            Self::Nothing => Some(Type::Void),
            Self::Address => Some(Type::Ptr),
            Self::I32 => Some(Type::I32),
            Self::I64 => Some(Type::I64),
            Self::F32 => Some(Type::F32),
            Self::F64 => Some(Type::F64),
            Self::SameAs(position) => operands.get(position).copied(),
            _ => None,
        }
    }

    /// The admitted types in words, for errors.
    pub(crate) fn describe(self, operands: &[Type]) -> String {
        let admitted = Type::ALL.into_iter().filter(|&ty| self.allows(ty, operands));
        let names: Vec<String> = admitted.map(|ty| format!("`{ty}`")).collect();
        match (self, &names[..]) {
            (Self::Nothing, _) => "no result".into(),
            (_, []) => "an operand of another type".into(),
            (_, [only]) => only.clone(),
            (_, [most @ .., last]) => format!("{} or {last}", most.join(", ")),
        }
    }
}
