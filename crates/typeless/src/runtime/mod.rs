//! The operations that are too long to repeat at each use. A module gets those that it needs, as local functions.

use crate::Op;
use crate::kinds::Kinds;
use tinsmith::{Linkage, Module, Signature, Type, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routine {
    DivideIntegers,
    FloorDivideFloats,
    PowerOfIntegers,
    PowerOfFloats,
}

impl Routine {
    pub const ALL: [Self; 4] =
        [Self::DivideIntegers, Self::FloorDivideFloats, Self::PowerOfIntegers, Self::PowerOfFloats];

    pub fn name(self) -> &'static str {
        self.name_and_text().0
    }

    fn name_and_text(self) -> (&'static str, &'static str) {
        match self {
            Self::DivideIntegers => ("typeless.divide_integers", include_str!("divide_integers.tin")),
            Self::FloorDivideFloats => ("typeless.floor_divide_floats", include_str!("floor_divide_floats.tin")),
            Self::PowerOfIntegers => ("typeless.power_of_integers", include_str!("power_of_integers.tin")),
            Self::PowerOfFloats => ("typeless.power_of_floats", include_str!("power_of_floats.tin")),
        }
    }

    /// Whether an operation may call it, given the kinds of its operands and its result.
    pub fn serves(self, op: Op, left: Kinds, right: Kinds, result: Kinds) -> bool {
        match self {
            Self::DivideIntegers => op == Op::Divide && left.may_be(Kinds::INTEGRAL) && right.may_be(Kinds::INTEGRAL),
            Self::FloorDivideFloats => matches!(op, Op::FloorDivide | Op::Modulo) && result.may_be(Kinds::FLOAT),
            Self::PowerOfIntegers => op == Op::Power && result.may_be(Kinds::INT),
            Self::PowerOfFloats => op == Op::Power && result.may_be(Kinds::FLOAT),
        }
    }
}

pub fn add(module: &mut Module, routine: Routine) -> Result<(), String> {
    let (name, text) = routine.name_and_text();
    let declarations = &module.declarations;
    let find = |name| declarations.find_symbol(name).map(|symbol| &declarations.symbols[symbol]);
    // It is there already if the module holds what an earlier lowering has left.
    if find(name).is_some_and(|symbol| symbol.is_defined()) {
        return Ok(());
    }
    let rival = find("pow").filter(|symbol| symbol.is_defined() && symbol.linkage != Linkage::Local);
    let is_c_pow = |id| declarations.signatures[id] == Signature::new(&[Type::F64; 2], &[Type::F64]);
    if routine == Routine::PowerOfFloats && rival.is_some_and(|symbol| !symbol.signature.is_some_and(is_c_pow)) {
        return Err("a power of floats calls C's `pow`, but the module exports something else by that name".into());
    }
    let definition = text::parse(text.as_bytes()).map_err(|error| error.to_string())?;
    module.link(definition).map_err(|error| error.message)?;
    let symbol = module.declarations.symbol(name);
    module.declarations.symbols[symbol].linkage = Linkage::Local;
    Ok(())
}
