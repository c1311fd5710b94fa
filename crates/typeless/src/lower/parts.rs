//! How a typeless value is held while it is computed with.

use crate::Kind;
use crate::kinds::Kinds;
use tinsmith::{Function, Type, Value};

/// A value as its kind, an integer and a float. A part that its kinds decide or never use is a constant.
///
/// The integer is that of a boolean or an integer, and 0 for none. If the value may be a float, its float is always
/// the number as a float. So `sum + 0.5` needs no test of whether `sum` is still the integer that it started as.
#[derive(Clone, Copy)]
pub struct Parts {
    pub kinds: Kinds,
    pub values: [Value; 3],
}

impl Parts {
    pub const TYPES: [Type; 3] = [Type::I32, Type::I64, Type::F64];

    /// `make` gets the position and the type of each part that is no constant, in order.
    pub fn new(
        function: &mut Function,
        kinds: Kinds,
        mut make: impl FnMut(&mut Function, usize, Type) -> Value,
    ) -> Self {
        let constants = [kinds.only().unwrap_or(Kind::None) as u64, 0, 0];
        let values = std::array::from_fn(|part| match Self::is_held(kinds)[part] {
            true => make(function, part, Self::TYPES[part]),
            false => function.constant(Self::TYPES[part], constants[part]),
        });
        Self { kinds, values }
    }

    fn is_held(kinds: Kinds) -> [bool; 3] {
        [kinds.only().is_none(), kinds.may_be(Kinds::INTEGRAL), kinds.may_be(Kinds::FLOAT)]
    }

    /// The types of the parts that are no constants.
    pub fn held_types(kinds: Kinds) -> impl Iterator<Item = Type> {
        Self::TYPES.into_iter().zip(Self::is_held(kinds)).filter_map(|(ty, is_held)| is_held.then_some(ty))
    }

    /// The parts that are no constants.
    pub fn held(self) -> impl Iterator<Item = Value> {
        Self::held_types(self.kinds).map(move |ty| self.values[Self::position_of(ty)])
    }

    pub fn position_of(ty: Type) -> usize {
        Self::TYPES.iter().position(|&part| part == ty).unwrap_or_default()
    }

    pub fn kind(self) -> Value {
        self.values[0]
    }

    pub fn int(self) -> Value {
        self.values[1]
    }

    pub fn float(self) -> Value {
        self.values[2]
    }
}
