//! The JavaScript for each operation that is one expression of its operands.
//!
//! In a template, a digit after one of these marks stands for that operand:
//!
//! | Mark | The operand is |
//! |---|---|
//! | `@` | As it is, where any expression can stand |
//! | `#` | In parentheses, unless it is a name, a number or a call |
//! | `~` | As for `#`, but only its low 32 or 64 bits have to be right |
//! | `^` | As for `@`, but only those bits have to be right |
//! | `%` | As for `#`, read as unsigned |
//! | `?` | The count of a shift of 64 bits |

use tinsmith_ir::Type::{F32, I8, I16, I32, I64};
use tinsmith_ir::{FloatCondition, IntCondition, Opcode, Type};

/// What is left to do with the value of a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Nothing, and it can be an operand as it is.
    Atom,
    /// Nothing, but as an operand it needs parentheses.
    Operator,
    /// It is exact, but may be too large for its type and has to wrap around.
    Unwrapped,
    /// It has to be rounded to its type.
    Unrounded,
}

/// Whether an opcode has a template for a result of this type.
pub fn has(op: Opcode, ty: Type) -> bool {
    arithmetic(op, ty, ty, false).is_some()
}

/// `from` is the type of the first operand. With `keeps_nans`, the bits of a NaN matter.
pub fn arithmetic(op: Opcode, from: Type, to: Type, keeps_nans: bool) -> Option<(&'static str, Form)> {
    use {Form::*, Opcode::*};
    let is_big = to == I64;
    Some(match op {
        Iadd => ("~0 + ~1", Unwrapped),
        Isub => ("~0 - ~1", Unwrapped),
        Ineg => (if is_big { "0n - ~0" } else { "0 - ~0" }, Unwrapped),
        Imul if is_big => ("~0 * ~1", Unwrapped),
        Imul => ("Math.imul(^0, ^1)", Atom),
        Smulhi if is_big => ("(#0 * #1) >> 64n", Operator),
        Umulhi if is_big => ("(%0 * %1) >> 64n", Unwrapped),
        Sdiv if is_big => ("#0 / #1", Operator),
        Sdiv => ("(#0 / #1) | 0", Operator),
        Srem => ("#0 % #1", if is_big { Operator } else { Unwrapped }),
        Udiv if is_big => ("%0 / %1", Unwrapped),
        Udiv => ("(%0 / %1) | 0", Operator),
        Urem => ("%0 % %1", Unwrapped),
        And => (if is_big { "#0 & #1" } else { "~0 & ~1" }, Operator),
        Or => (if is_big { "#0 | #1" } else { "~0 | ~1" }, Operator),
        Xor => (if is_big { "#0 ^ #1" } else { "~0 ^ ~1" }, Operator),
        Shl if is_big => ("~0 << ?1", Unwrapped),
        Shl => ("~0 << ~1", Operator),
        Ushr => (if is_big { "%0 >> ?1" } else { "~0 >>> ~1" }, Unwrapped),
        Sshr => (if is_big { "#0 >> ?1" } else { "~0 >> ~1" }, Operator),
        Clz if !is_big => ("Math.clz32(^0)", Atom),

        Fadd => ("#0 + #1", Unrounded),
        Fsub => ("#0 - #1", Unrounded),
        Fmul => ("#0 * #1", Unrounded),
        Fdiv => ("#0 / #1", Unrounded),
        Fneg if keeps_nans => ("$negate(@0)", Atom),
        Fneg => ("-(@0)", Operator),
        Fabs => ("Math.abs(@0)", Atom),
        Sqrt => (if to == F32 { "Math.fround(Math.sqrt(@0))" } else { "Math.sqrt(@0)" }, Atom),
        Fmin => ("Math.min(@0, @1)", Atom),
        Fmax => ("Math.max(@0, @1)", Atom),
        Copysign => ("$copysign(@0, @1)", Atom),
        Floor => ("Math.floor(@0)", Atom),
        Ceil => ("Math.ceil(@0)", Atom),
        Ftrunc => ("Math.trunc(@0)", Atom),
        Nearest => ("$nearest(@0)", Atom),

        Fpromote => ("#0", Atom),
        Fdemote => ("Math.fround(@0)", Atom),
        FloatToSint | FloatToUint if is_big => ("$toI64(@0)", Atom),
        FloatToSint | FloatToUint => ("#0 | 0", Operator),
        SintToFloat | UintToFloat => {
            let [signed, unsigned] = match (from, to) {
                (I64, F32) => ["$bigToF32(@0)", "$bigToF32(%0)"],
                (I64, _) => ["Number(@0)", "Number(%0)"],
                (_, F32) => ["Math.fround(@0)", "Math.fround(%0)"],
                _ => ["#0", "%0"],
            };
            (if op == SintToFloat { signed } else { unsigned }, Atom)
        }
        Bitcast => match to {
            I32 => ("$bitsOfF32(@0)", Atom),
            I64 => ("$bitsOfF64(@0)", Atom),
            F32 => ("$f32FromBits(@0)", Atom),
            _ => ("$f64FromBits(@0)", Atom),
        },
        Trunc if from == I64 => ("Number(BigInt.asIntN(32, ^0))", Atom),
        Trunc => ("#0", Atom),
        Sext | Zext => match (op, from, is_big) {
            (Sext, I8, false) => ("(~0 << 24) >> 24", Operator),
            (Sext, I8, true) => ("BigInt((~0 << 24) >> 24)", Atom),
            (Sext, I16, false) => ("(~0 << 16) >> 16", Operator),
            (Sext, I16, true) => ("BigInt((~0 << 16) >> 16)", Atom),
            (Sext, ..) => ("BigInt(@0)", Atom),
            (_, I8, false) => ("~0 & 255", Operator),
            (_, I8, true) => ("BigInt(~0 & 255)", Atom),
            (_, I16, false) => ("~0 & 65535", Operator),
            (_, I16, true) => ("BigInt(~0 & 65535)", Atom),
            _ => ("BigInt(~0 >>> 0)", Atom),
        },

        Move => ("$move(@0, @1, @2)", Atom),
        Fill => ("$fill(@0, @1, @2)", Atom),
        Release => ("$stack = @0", Atom),
        _ => return None,
    })
}

pub fn int_comparison(condition: IntCondition) -> &'static str {
    match condition {
        IntCondition::Eq => "#0 === #1",
        IntCondition::Ne => "#0 !== #1",
        IntCondition::Slt => "#0 < #1",
        IntCondition::Sle => "#0 <= #1",
        IntCondition::Sgt => "#0 > #1",
        IntCondition::Sge => "#0 >= #1",
        IntCondition::Ult => "%0 < %1",
        IntCondition::Ule => "%0 <= %1",
        IntCondition::Ugt => "%0 > %1",
        IntCondition::Uge => "%0 >= %1",
    }
}

pub fn float_comparison(condition: FloatCondition) -> &'static str {
    match condition {
        FloatCondition::Eq => "#0 === #1",
        FloatCondition::Ne => "#0 !== #1",
        FloatCondition::Lt => "#0 < #1",
        FloatCondition::Le => "#0 <= #1",
        FloatCondition::Gt => "#0 > #1",
        FloatCondition::Ge => "#0 >= #1",
        FloatCondition::NotLt => "!(#0 < #1)",
        FloatCondition::NotLe => "!(#0 <= #1)",
        FloatCondition::NotGt => "!(#0 > #1)",
        FloatCondition::NotGe => "!(#0 >= #1)",
        FloatCondition::Ordered | FloatCondition::Unordered => unreachable!("these are expanded"),
    }
}
