//! The rewrite rules, and the order in which each opcode tries them.
//!
//! A rule gets a node whose constant, if it has one, is on the right. It returns a value that is the same on every
//! input, and makes new nodes only once it is sure to fire. In the comments, `a`, `b` and `c` are constants.

mod arithmetic;
mod bits;
mod comparisons;
mod conversions;
mod division;
mod overflow;
mod shifts;

use super::Rewriter;
use arithmetic::*;
use bits::*;
use comparisons::*;
use conversions::*;
use division::*;
use overflow::*;
use shifts::*;
use tinsmith_ir::{Node, Opcode, Value};

macro_rules! rules {
    ($($($op:ident)|+ => [$($rule:ident),* $(,)?],)*) => {
        #[allow(non_camel_case_types)]
        enum Rule { $($($rule,)*)* }

        pub const NAMES: &[&str] = &[$($(stringify!($rule),)*)*];

        /// The first rule that fires, as an index into [`NAMES`], and its result.
        #[inline]
        pub fn apply(rewriter: &mut Rewriter<'_>, node: Node) -> Option<(usize, Value)> {
            match node.op {
                $($(Opcode::$op)|+ => {
                    $(if let Some(value) = $rule(rewriter, node) {
                        return Some((Rule::$rule as usize, value));
                    })*
                    None
                })*
                _ => None,
            }
        }
    };
}

rules! {
    Iadd => [add_zero, merge_added_constants, offset_constant_address, add_negation, add_back_subtrahend, add_constant_last],
    Isub => [subtract_itself, subtract_constant, subtract_from_zero, subtract_negation, subtract_addend, subtract_constant_last],
    Ineg => [negate_twice, negate_difference],
    Imul => [multiply_by_simple_constant, merge_factors, distribute_factor],
    Iabs | Smin | Smax | Umin | Umax => [spell_out_choice],
    SaddOverflows | UaddOverflows | SsubOverflows | UsubOverflows | SmulOverflows | UmulOverflows => [cannot_overflow],
    IaddCarry | IsubBorrow | IaddCarries | IsubBorrows => [drop_clear_carry, pass_borrow_through],
    Udiv => [divide_unsigned_by_constant],
    Sdiv => [divide_non_negative, divide_signed_by_constant],
    Urem | Srem => [remainder_of_non_negative, remainder_by_constant],
    And | Or | Xor => [
        combine_with_itself,
        combine_with_extreme,
        merge_bit_constants,
        drop_needless_mask,
        mask_out_operand,
        invert_comparison,
        recognize_byte_swap,
        recognize_rotation,
    ],
    Shl | Ushr | Sshr | Rotl | Rotr => [
        reduce_constant_count,
        drop_count_adjustment,
        merge_shifts,
        shift_back,
        shift_out_operand,
        shift_non_negative,
        distribute_shift,
    ],
    Icmp => [
        compare_known,
        compare_with_neighbour_of_zero,
        test_boolean,
        compare_extensions,
        compare_extension_with_constant,
        compare_difference_with_zero,
        compare_offset_value,
        compare_choice_of_constants,
    ],
    Select => [choose_known, choose_by_plainer_test, choose_boolean],
    Sext | Zext => [extend_twice, extend_non_negative, extend_truncation, extend_unwrapped_sum],
    Trunc => [truncate_resized, truncate_away_operand, narrow_update],
    Bitcast => [cast_back],
    UintToFloat => [convert_non_negative],
    Fneg => [negate_float_twice],
    Fdiv => [divide_float_by_power_of_two],
}
