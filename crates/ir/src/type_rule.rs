//! What the type rules of the opcode table mean.

use crate::{OpcodeRow, Type, TypeRule};

impl TypeRule {
    /// Whether the rule admits a type. `operands` are the types of the instruction's operands, as far as it needs them.
    #[inline(always)]
    pub fn allows(self, ty: Type, operands: &[Type]) -> bool {
        let first = operands.first().copied().unwrap_or(Type::Void);
        match self {
            Self::Any => ty != Type::Void,
            Self::Int => ty.is_int(),
            Self::IntOrPtr => ty.erased().is_int(),
            Self::Float => ty.is_float(),
            Self::Address => ty.erased() == Type::I64,
            Self::Scalar => ty != Type::Void && !ty.is_vector(),
            Self::Vector => ty.is_vector(),
            Self::Vector128 => ty.is_vector() && ty.bytes() == 16,
            Self::IntVector => ty.is_vector() && ty.lane().is_int(),
            Self::FloatVector => ty.is_vector() && ty.lane().is_float(),
            Self::IntLanes => ty.lane().is_int(),
            Self::FloatLanes => ty.lane().is_float(),
            Self::WordLanes => matches!(ty.lane(), Type::I32 | Type::I64 | Type::I128),
            Self::ToWord if !first.is_vector() => matches!(ty, Type::I32 | Type::I64 | Type::I128),
            Self::ToFloat if !first.is_vector() => ty.is_float(),
            Self::SameShape => ty.as_int() == first.as_int(),
            Self::Repeated => ty.is_vector() && ty.lane() == first,
            Self::Wider => ty.is_int() && ty.bits() > first.bits(),
            Self::Narrower => ty.is_int() && ty.bits() < first.bits(),
            Self::SameWidth => ty != first && ty.bits() == first.bits(),
            Self::BySignature => true,
            // These two spare the commonest rules a second `match`.
            Self::Nothing => ty == Type::Void,
            Self::SameAs(position) => operands.get(position) == Some(&ty),
            _ => self.implied(operands) == Some(ty),
        }
    }

    /// The type to take where none is stated: the only one that the rule admits, or `ptr` for an address.
    #[inline]
    pub fn implied(self, operands: &[Type]) -> Option<Type> {
        let vector = || operands.first().copied().filter(|first| first.is_vector());
        let floats = |ints: Type| Type::VECTORS.iter().copied().find(|ty| ty.lane().is_float() && ty.as_int() == ints);
        let of_same_kind = |ints| if vector()?.lane().is_float() { floats(ints) } else { Some(ints) };
        match self {
            Self::LaneOfFirst => vector().map(Type::lane),
            Self::Mask | Self::ToWord => vector().map(Type::as_int),
            Self::ToFloat => floats(vector()?),
            Self::Widened => of_same_kind(vector()?.widened()?),
            Self::Narrowed => of_same_kind(vector()?.narrowed()?),
            Self::Nothing => Some(Type::Void),
            Self::Address => Some(Type::Ptr),
            Self::I8 => Some(Type::I8),
            Self::I8x16 => Some(Type::I8x16),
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
        let admitted = |types: &[Type]| -> Vec<String> {
            types.iter().filter(|&&ty| self.allows(ty, operands)).map(|ty| format!("`{ty}`")).collect()
        };
        // Vectors would bury the few scalars, so they are named only where nothing else will do.
        let names = Some(admitted(Type::SCALARS)).filter(|names| !names.is_empty());
        let names = names.unwrap_or_else(|| admitted(Type::VECTORS));
        match (self, &names[..]) {
            (Self::Nothing, _) => "no result".into(),
            (_, []) => "an operand of another type".into(),
            (_, [only]) => only.clone(),
            (_, [most @ .., last]) => format!("{} or {last}", most.join(", ")),
        }
    }
}

impl OpcodeRow {
    /// The type for a bare number at a position among the operands, given the known types of the others and the result.
    pub fn literal_type(
        &self,
        position: usize,
        known: impl Fn(usize) -> Option<Type>,
        result: Option<Type>,
    ) -> Option<Type> {
        let leader = if let TypeRule::SameAs(leader) = self.operands[position] { leader } else { position };
        let (tie, rule) = (TypeRule::SameAs(leader), self.operands[leader]);
        let tied = (0..self.operands.len()).filter(|&other| other == leader || self.operands[other] == tie);
        let from_operands = tied.filter_map(&known).next();
        let from_result = result.filter(|_| self.result == tie);
        // Shift counts and conditions.
        let is_free_integer = matches!(rule, TypeRule::Int | TypeRule::IntLanes) && self.result != tie;
        let first = known(0).filter(|_| position > 0);
        let from_lanes = result.filter(|_| self.result == TypeRule::Repeated).map(Type::lane);
        from_operands
            .or(from_result)
            .or(from_lanes)
            .or(rule.implied(first.as_slice()))
            .or(is_free_integer.then_some(Type::I32))
    }
}
