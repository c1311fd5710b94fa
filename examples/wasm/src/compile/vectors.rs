//! The SIMD instructions. Each casts its operands from [`VECTOR`] to its own lanes and back, which costs no code.

use super::VECTOR;
use super::function::Translator;
use tinsmith::Type::{F32x4, F64x2, I8x16, I16x8, I32, I32x4, I64, I64x2};
use tinsmith::{FloatCondition, FunctionBuilder as B, IntCondition, Opcode, Type, Value};
use wasmparser::{MemArg, Operator};

type Unary<'a> = fn(&mut B<'a>, Value) -> Value;
type Binary<'a> = fn(&mut B<'a>, Value, Value) -> Value;

impl<'a> Translator<'a> {
    pub fn vector(&mut self, operator: &Operator<'_>) {
        use Operator::*;
        match *operator {
            V128Load8x8S { memarg } => self.load_widened(I8x16, B::sext_low, memarg),
            V128Load8x8U { memarg } => self.load_widened(I8x16, B::zext_low, memarg),
            V128Load16x4S { memarg } => self.load_widened(I16x8, B::sext_low, memarg),
            V128Load16x4U { memarg } => self.load_widened(I16x8, B::zext_low, memarg),
            V128Load32x2S { memarg } => self.load_widened(I32x4, B::sext_low, memarg),
            V128Load32x2U { memarg } => self.load_widened(I32x4, B::zext_low, memarg),
            V128Load8Splat { memarg } => self.load_splat(I8x16, memarg),
            V128Load16Splat { memarg } => self.load_splat(I16x8, memarg),
            V128Load32Splat { memarg } => self.load_splat(I32x4, memarg),
            V128Load64Splat { memarg } => self.load_splat(I64x2, memarg),
            V128Load32Zero { memarg } => self.load_low(I32, memarg),
            V128Load64Zero { memarg } => self.load_low(I64, memarg),
            V128Load8Lane { memarg, lane } => self.load_lane(I8x16, lane, memarg),
            V128Load16Lane { memarg, lane } => self.load_lane(I16x8, lane, memarg),
            V128Load32Lane { memarg, lane } => self.load_lane(I32x4, lane, memarg),
            V128Load64Lane { memarg, lane } => self.load_lane(I64x2, lane, memarg),
            V128Store8Lane { memarg, lane } => self.store_lane(I8x16, lane, memarg),
            V128Store16Lane { memarg, lane } => self.store_lane(I16x8, lane, memarg),
            V128Store32Lane { memarg, lane } => self.store_lane(I32x4, lane, memarg),
            V128Store64Lane { memarg, lane } => self.store_lane(I64x2, lane, memarg),

            V128Const { value } => self.vector_constant(value.into()),
            I8x16Shuffle { lanes } => {
                self.join(VECTOR, |builder, first, second| builder.shuffle_bytes(first, second, lanes))
            }
            I8x16Swizzle => self.join(VECTOR, B::swizzle),
            I8x16Splat => self.splat(I8x16),
            I16x8Splat => self.splat(I16x8),
            I32x4Splat => self.splat(I32x4),
            I64x2Splat => self.splat(I64x2),
            F32x4Splat => self.splat(F32x4),
            F64x2Splat => self.splat(F64x2),
            I8x16ExtractLaneS { lane } => self.extract_extended(I8x16, lane, Opcode::Sext),
            I8x16ExtractLaneU { lane } => self.extract_extended(I8x16, lane, Opcode::Zext),
            I16x8ExtractLaneS { lane } => self.extract_extended(I16x8, lane, Opcode::Sext),
            I16x8ExtractLaneU { lane } => self.extract_extended(I16x8, lane, Opcode::Zext),
            I32x4ExtractLane { lane } => self.extract(I32x4, lane),
            I64x2ExtractLane { lane } => self.extract(I64x2, lane),
            F32x4ExtractLane { lane } => self.extract(F32x4, lane),
            F64x2ExtractLane { lane } => self.extract(F64x2, lane),
            I8x16ReplaceLane { lane } => self.replace(I8x16, lane),
            I16x8ReplaceLane { lane } => self.replace(I16x8, lane),
            I32x4ReplaceLane { lane } => self.replace(I32x4, lane),
            I64x2ReplaceLane { lane } => self.replace(I64x2, lane),
            F32x4ReplaceLane { lane } => self.replace(F32x4, lane),
            F64x2ReplaceLane { lane } => self.replace(F64x2, lane),

            V128Not => self.change(VECTOR, not),
            V128AndNot => self.join(VECTOR, and_not),
            V128And => self.join(VECTOR, B::and),
            V128Or => self.join(VECTOR, B::or),
            V128Xor => self.join(VECTOR, B::xor),
            V128Bitselect => self.bitselect(),
            V128AnyTrue => self.summarize(VECTOR, B::any_true),

            I8x16Eq => self.icmp_mask(I8x16, IntCondition::Eq),
            I8x16Ne => self.icmp_mask(I8x16, IntCondition::Ne),
            I8x16LtS => self.icmp_mask(I8x16, IntCondition::Slt),
            I8x16LtU => self.icmp_mask(I8x16, IntCondition::Ult),
            I8x16GtS => self.icmp_mask(I8x16, IntCondition::Sgt),
            I8x16GtU => self.icmp_mask(I8x16, IntCondition::Ugt),
            I8x16LeS => self.icmp_mask(I8x16, IntCondition::Sle),
            I8x16LeU => self.icmp_mask(I8x16, IntCondition::Ule),
            I8x16GeS => self.icmp_mask(I8x16, IntCondition::Sge),
            I8x16GeU => self.icmp_mask(I8x16, IntCondition::Uge),
            I8x16AllTrue => self.summarize(I8x16, B::all_true),
            I8x16Bitmask => self.summarize(I8x16, B::sign_bits),
            I8x16Abs => self.change(I8x16, B::iabs),
            I8x16Neg => self.change(I8x16, B::ineg),
            I8x16Popcnt => self.change(I8x16, B::popcnt),
            I8x16Shl => self.shift(I8x16, B::shl),
            I8x16ShrS => self.shift(I8x16, B::sshr),
            I8x16ShrU => self.shift(I8x16, B::ushr),
            I8x16Add => self.join(I8x16, B::iadd),
            I8x16Sub => self.join(I8x16, B::isub),
            I8x16MinS => self.join(I8x16, B::smin),
            I8x16MinU => self.join(I8x16, B::umin),
            I8x16MaxS => self.join(I8x16, B::smax),
            I8x16MaxU => self.join(I8x16, B::umax),
            I8x16AddSatS => self.join(I8x16, B::sadd_sat),
            I8x16AddSatU => self.join(I8x16, B::uadd_sat),
            I8x16SubSatS => self.join(I8x16, B::ssub_sat),
            I8x16SubSatU => self.join(I8x16, B::usub_sat),
            I8x16AvgrU => self.join(I8x16, B::uavg),
            I8x16NarrowI16x8S => self.join(I16x8, B::narrow_sat),
            I8x16NarrowI16x8U => self.join(I16x8, B::narrow_usat),

            I16x8Eq => self.icmp_mask(I16x8, IntCondition::Eq),
            I16x8Ne => self.icmp_mask(I16x8, IntCondition::Ne),
            I16x8LtS => self.icmp_mask(I16x8, IntCondition::Slt),
            I16x8LtU => self.icmp_mask(I16x8, IntCondition::Ult),
            I16x8GtS => self.icmp_mask(I16x8, IntCondition::Sgt),
            I16x8GtU => self.icmp_mask(I16x8, IntCondition::Ugt),
            I16x8LeS => self.icmp_mask(I16x8, IntCondition::Sle),
            I16x8LeU => self.icmp_mask(I16x8, IntCondition::Ule),
            I16x8GeS => self.icmp_mask(I16x8, IntCondition::Sge),
            I16x8GeU => self.icmp_mask(I16x8, IntCondition::Uge),
            I16x8AllTrue => self.summarize(I16x8, B::all_true),
            I16x8Bitmask => self.summarize(I16x8, B::sign_bits),
            I16x8Abs => self.change(I16x8, B::iabs),
            I16x8Neg => self.change(I16x8, B::ineg),
            I16x8Shl => self.shift(I16x8, B::shl),
            I16x8ShrS => self.shift(I16x8, B::sshr),
            I16x8ShrU => self.shift(I16x8, B::ushr),
            I16x8Add => self.join(I16x8, B::iadd),
            I16x8Sub => self.join(I16x8, B::isub),
            I16x8Mul => self.join(I16x8, B::imul),
            I16x8MinS => self.join(I16x8, B::smin),
            I16x8MinU => self.join(I16x8, B::umin),
            I16x8MaxS => self.join(I16x8, B::smax),
            I16x8MaxU => self.join(I16x8, B::umax),
            I16x8AddSatS => self.join(I16x8, B::sadd_sat),
            I16x8AddSatU => self.join(I16x8, B::uadd_sat),
            I16x8SubSatS => self.join(I16x8, B::ssub_sat),
            I16x8SubSatU => self.join(I16x8, B::usub_sat),
            I16x8AvgrU => self.join(I16x8, B::uavg),
            I16x8Q15MulrSatS => self.join(I16x8, B::smul_fixed),
            I16x8NarrowI32x4S => self.join(I32x4, B::narrow_sat),
            I16x8NarrowI32x4U => self.join(I32x4, B::narrow_usat),
            I16x8ExtendLowI8x16S => self.change(I8x16, B::sext_low),
            I16x8ExtendHighI8x16S => self.change(I8x16, B::sext_high),
            I16x8ExtendLowI8x16U => self.change(I8x16, B::zext_low),
            I16x8ExtendHighI8x16U => self.change(I8x16, B::zext_high),
            I16x8ExtMulLowI8x16S => self.multiply_extended(I8x16, B::sext_low),
            I16x8ExtMulHighI8x16S => self.multiply_extended(I8x16, B::sext_high),
            I16x8ExtMulLowI8x16U => self.multiply_extended(I8x16, B::zext_low),
            I16x8ExtMulHighI8x16U => self.multiply_extended(I8x16, B::zext_high),
            I16x8ExtAddPairwiseI8x16S => self.join_constant(I8x16, 1, B::sdot_pairs),
            I16x8ExtAddPairwiseI8x16U => self.join_constant(I8x16, 1, B::udot_pairs),

            I32x4Eq => self.icmp_mask(I32x4, IntCondition::Eq),
            I32x4Ne => self.icmp_mask(I32x4, IntCondition::Ne),
            I32x4LtS => self.icmp_mask(I32x4, IntCondition::Slt),
            I32x4LtU => self.icmp_mask(I32x4, IntCondition::Ult),
            I32x4GtS => self.icmp_mask(I32x4, IntCondition::Sgt),
            I32x4GtU => self.icmp_mask(I32x4, IntCondition::Ugt),
            I32x4LeS => self.icmp_mask(I32x4, IntCondition::Sle),
            I32x4LeU => self.icmp_mask(I32x4, IntCondition::Ule),
            I32x4GeS => self.icmp_mask(I32x4, IntCondition::Sge),
            I32x4GeU => self.icmp_mask(I32x4, IntCondition::Uge),
            I32x4AllTrue => self.summarize(I32x4, B::all_true),
            I32x4Bitmask => self.summarize(I32x4, B::sign_bits),
            I32x4Abs => self.change(I32x4, B::iabs),
            I32x4Neg => self.change(I32x4, B::ineg),
            I32x4Shl => self.shift(I32x4, B::shl),
            I32x4ShrS => self.shift(I32x4, B::sshr),
            I32x4ShrU => self.shift(I32x4, B::ushr),
            I32x4Add => self.join(I32x4, B::iadd),
            I32x4Sub => self.join(I32x4, B::isub),
            I32x4Mul => self.join(I32x4, B::imul),
            I32x4MinS => self.join(I32x4, B::smin),
            I32x4MinU => self.join(I32x4, B::umin),
            I32x4MaxS => self.join(I32x4, B::smax),
            I32x4MaxU => self.join(I32x4, B::umax),
            I32x4ExtendLowI16x8S => self.change(I16x8, B::sext_low),
            I32x4ExtendHighI16x8S => self.change(I16x8, B::sext_high),
            I32x4ExtendLowI16x8U => self.change(I16x8, B::zext_low),
            I32x4ExtendHighI16x8U => self.change(I16x8, B::zext_high),
            I32x4ExtMulLowI16x8S => self.multiply_extended(I16x8, B::sext_low),
            I32x4ExtMulHighI16x8S => self.multiply_extended(I16x8, B::sext_high),
            I32x4ExtMulLowI16x8U => self.multiply_extended(I16x8, B::zext_low),
            I32x4ExtMulHighI16x8U => self.multiply_extended(I16x8, B::zext_high),
            I32x4ExtAddPairwiseI16x8S => self.join_constant(I16x8, 1, B::sdot_pairs),
            I32x4ExtAddPairwiseI16x8U => self.join_constant(I16x8, 1, B::udot_pairs),
            I32x4DotI16x8S => self.join(I16x8, B::sdot_pairs),

            I64x2Eq => self.icmp_mask(I64x2, IntCondition::Eq),
            I64x2Ne => self.icmp_mask(I64x2, IntCondition::Ne),
            I64x2LtS => self.icmp_mask(I64x2, IntCondition::Slt),
            I64x2GtS => self.icmp_mask(I64x2, IntCondition::Sgt),
            I64x2LeS => self.icmp_mask(I64x2, IntCondition::Sle),
            I64x2GeS => self.icmp_mask(I64x2, IntCondition::Sge),
            I64x2AllTrue => self.summarize(I64x2, B::all_true),
            I64x2Bitmask => self.summarize(I64x2, B::sign_bits),
            I64x2Abs => self.change(I64x2, B::iabs),
            I64x2Neg => self.change(I64x2, B::ineg),
            I64x2Shl => self.shift(I64x2, B::shl),
            I64x2ShrS => self.shift(I64x2, B::sshr),
            I64x2ShrU => self.shift(I64x2, B::ushr),
            I64x2Add => self.join(I64x2, B::iadd),
            I64x2Sub => self.join(I64x2, B::isub),
            I64x2Mul => self.join(I64x2, B::imul),
            I64x2ExtendLowI32x4S => self.change(I32x4, B::sext_low),
            I64x2ExtendHighI32x4S => self.change(I32x4, B::sext_high),
            I64x2ExtendLowI32x4U => self.change(I32x4, B::zext_low),
            I64x2ExtendHighI32x4U => self.change(I32x4, B::zext_high),
            I64x2ExtMulLowI32x4S => self.multiply_extended(I32x4, B::sext_low),
            I64x2ExtMulHighI32x4S => self.multiply_extended(I32x4, B::sext_high),
            I64x2ExtMulLowI32x4U => self.multiply_extended(I32x4, B::zext_low),
            I64x2ExtMulHighI32x4U => self.multiply_extended(I32x4, B::zext_high),

            F32x4Eq => self.fcmp_mask(F32x4, FloatCondition::Eq),
            F32x4Ne => self.fcmp_mask(F32x4, FloatCondition::Ne),
            F32x4Lt => self.fcmp_mask(F32x4, FloatCondition::Lt),
            F32x4Gt => self.fcmp_mask(F32x4, FloatCondition::Gt),
            F32x4Le => self.fcmp_mask(F32x4, FloatCondition::Le),
            F32x4Ge => self.fcmp_mask(F32x4, FloatCondition::Ge),
            F32x4Ceil => self.change(F32x4, B::ceil),
            F32x4Floor => self.change(F32x4, B::floor),
            F32x4Trunc => self.change(F32x4, B::ftrunc),
            F32x4Nearest => self.change(F32x4, B::nearest),
            F32x4Abs => self.change(F32x4, B::fabs),
            F32x4Neg => self.change(F32x4, B::fneg),
            F32x4Sqrt => self.change(F32x4, B::sqrt),
            F32x4Add => self.join(F32x4, B::fadd),
            F32x4Sub => self.join(F32x4, B::fsub),
            F32x4Mul => self.join(F32x4, B::fmul),
            F32x4Div => self.join(F32x4, B::fdiv),
            F32x4Min => self.join(F32x4, B::fmin),
            F32x4Max => self.join(F32x4, B::fmax),
            F32x4PMin => self.second_if(F32x4, FloatCondition::Gt),
            F32x4PMax => self.second_if(F32x4, FloatCondition::Lt),

            F64x2Eq => self.fcmp_mask(F64x2, FloatCondition::Eq),
            F64x2Ne => self.fcmp_mask(F64x2, FloatCondition::Ne),
            F64x2Lt => self.fcmp_mask(F64x2, FloatCondition::Lt),
            F64x2Gt => self.fcmp_mask(F64x2, FloatCondition::Gt),
            F64x2Le => self.fcmp_mask(F64x2, FloatCondition::Le),
            F64x2Ge => self.fcmp_mask(F64x2, FloatCondition::Ge),
            F64x2Ceil => self.change(F64x2, B::ceil),
            F64x2Floor => self.change(F64x2, B::floor),
            F64x2Trunc => self.change(F64x2, B::ftrunc),
            F64x2Nearest => self.change(F64x2, B::nearest),
            F64x2Abs => self.change(F64x2, B::fabs),
            F64x2Neg => self.change(F64x2, B::fneg),
            F64x2Sqrt => self.change(F64x2, B::sqrt),
            F64x2Add => self.join(F64x2, B::fadd),
            F64x2Sub => self.join(F64x2, B::fsub),
            F64x2Mul => self.join(F64x2, B::fmul),
            F64x2Div => self.join(F64x2, B::fdiv),
            F64x2Min => self.join(F64x2, B::fmin),
            F64x2Max => self.join(F64x2, B::fmax),
            F64x2PMin => self.second_if(F64x2, FloatCondition::Gt),
            F64x2PMax => self.second_if(F64x2, FloatCondition::Lt),

            I32x4TruncSatF32x4S => self.convert_lanes(F32x4, Opcode::FloatToSintSat, I32x4),
            I32x4TruncSatF32x4U => self.convert_lanes(F32x4, Opcode::FloatToUintSat, I32x4),
            F32x4ConvertI32x4S => self.convert_lanes(I32x4, Opcode::SintToFloat, F32x4),
            F32x4ConvertI32x4U => self.convert_lanes(I32x4, Opcode::UintToFloat, F32x4),
            I32x4TruncSatF64x2SZero => self.truncate_doubles(B::narrow_sat),
            I32x4TruncSatF64x2UZero => self.truncate_doubles(B::narrow_usat),
            F64x2ConvertLowI32x4S => self.convert_low(B::sext_low, Opcode::SintToFloat),
            F64x2ConvertLowI32x4U => self.convert_low(B::zext_low, Opcode::UintToFloat),
            F32x4DemoteF64x2Zero => self.join_constant(F64x2, 0, B::fnarrow),
            F64x2PromoteLowF32x4 => self.change(F32x4, B::fpromote_low),
            _ => unreachable!("validation lets through only WebAssembly 2.0, not {operator:?}"),
        }
    }

    fn pop_as(&mut self, ty: Type) -> Value {
        let vector = self.pop();
        cast(&mut self.builder, ty, vector)
    }

    fn push_vector(&mut self, vector: Value) {
        let vector = cast(&mut self.builder, VECTOR, vector);
        self.push(vector);
    }

    /// Replaces the top vector.
    fn change(&mut self, ty: Type, build: impl FnOnce(&mut B<'a>, Value) -> Value) {
        let operand = self.pop_as(ty);
        let result = build(&mut self.builder, operand);
        self.push_vector(result);
    }

    /// Replaces the top two vectors with one.
    fn join(&mut self, ty: Type, build: impl FnOnce(&mut B<'a>, Value, Value) -> Value) {
        let right = self.pop_as(ty);
        self.change(ty, |builder, left| build(builder, left, right));
    }

    fn join_constant(&mut self, ty: Type, lane_bits: u64, build: Binary<'a>) {
        let right = self.builder.constant(ty, lane_bits);
        self.change(ty, |builder, left| build(builder, left, right));
    }

    /// Replaces the top vector with a scalar.
    fn summarize(&mut self, ty: Type, build: impl FnOnce(&mut B<'a>, Value) -> Value) {
        let vector = self.pop_as(ty);
        let scalar = build(&mut self.builder, vector);
        self.push(scalar);
    }

    fn vector_constant(&mut self, bits: u128) {
        let vector = self.builder.vector_constant(VECTOR, bits);
        self.push(vector);
    }

    /// Pops a scalar, and cuts it to the width of a lane.
    fn pop_lane(&mut self, ty: Type) -> Value {
        let scalar = self.pop();
        if self.builder.type_of(scalar) == ty.lane() { scalar } else { self.builder.trunc(ty.lane(), scalar) }
    }

    fn splat(&mut self, ty: Type) {
        let scalar = self.pop_lane(ty);
        let vector = self.builder.splat(ty, scalar);
        self.push_vector(vector);
    }

    fn extract(&mut self, ty: Type, lane: u8) {
        self.summarize(ty, |builder, vector| builder.extract_lane(vector, lane));
    }

    fn extract_extended(&mut self, ty: Type, lane: u8, extension: Opcode) {
        self.extract(ty, lane);
        self.convert(extension, I32);
    }

    fn replace(&mut self, ty: Type, lane: u8) {
        let scalar = self.pop_lane(ty);
        self.change(ty, |builder, vector| builder.insert_lane(vector, lane, scalar));
    }

    /// Loads a scalar to the low end of a vector of zeros.
    fn load_low(&mut self, ty: Type, memarg: MemArg) {
        let (scalar, zero) = (self.load(ty, memarg), self.builder.iconst(I64, 0));
        let word = if ty == I64 { scalar } else { self.builder.zext(I64, scalar) };
        let vector = self.builder.from_words(VECTOR, word, zero);
        self.push(vector);
    }

    fn load_widened(&mut self, ty: Type, extension: Unary<'a>, memarg: MemArg) {
        self.load_low(I64, memarg);
        self.change(ty, extension);
    }

    fn load_splat(&mut self, ty: Type, memarg: MemArg) {
        self.push_load(ty.lane(), memarg);
        self.splat(ty);
    }

    fn load_lane(&mut self, ty: Type, lane: u8, memarg: MemArg) {
        let (vector, scalar) = (self.pop(), self.load(ty.lane(), memarg));
        self.stack.extend([vector, scalar]);
        self.replace(ty, lane);
    }

    fn store_lane(&mut self, ty: Type, lane: u8, memarg: MemArg) {
        self.extract(ty, lane);
        self.store(memarg);
    }

    fn bitselect(&mut self) {
        let mask = self.pop();
        self.join(VECTOR, |builder, if_one, if_zero| builder.bitselect(mask, if_one, if_zero));
    }

    fn icmp_mask(&mut self, ty: Type, condition: IntCondition) {
        self.join(ty, |builder, left, right| builder.icmp_mask(condition, left, right));
    }

    fn fcmp_mask(&mut self, ty: Type, condition: FloatCondition) {
        self.join(ty, |builder, left, right| builder.fcmp_mask(condition, left, right));
    }

    /// In each lane, the second operand where the comparison holds, and otherwise the first.
    fn second_if(&mut self, ty: Type, condition: FloatCondition) {
        self.join(ty, |builder, first, second| {
            let mask = builder.fcmp_mask(condition, first, second);
            builder.bitselect(mask, second, first)
        });
    }

    fn shift(&mut self, ty: Type, shift: Binary<'a>) {
        let count = self.pop();
        self.change(ty, |builder, vector| shift(builder, vector, count));
    }

    fn multiply_extended(&mut self, ty: Type, extension: Unary<'a>) {
        self.join(ty, |builder, left, right| {
            let (left, right) = (extension(builder, left), extension(builder, right));
            builder.imul(left, right)
        });
    }

    fn convert_lanes(&mut self, from: Type, op: Opcode, to: Type) {
        self.change(from, |builder, vector| builder.operation(op, Some(to), &[vector]));
    }

    fn convert_low(&mut self, extension: Unary<'a>, op: Opcode) {
        self.change(I32x4, extension);
        self.convert_lanes(I64x2, op, F64x2);
    }

    fn truncate_doubles(&mut self, narrowing: Binary<'a>) {
        self.convert_lanes(F64x2, Opcode::FloatToSintSat, I64x2);
        self.join_constant(I64x2, 0, narrowing);
    }
}

fn cast(builder: &mut B, ty: Type, vector: Value) -> Value {
    if builder.type_of(vector) == ty { vector } else { builder.bitcast(ty, vector) }
}

fn not(builder: &mut B, vector: Value) -> Value {
    let ones = builder.constant(VECTOR, u64::MAX);
    builder.xor(vector, ones)
}

fn and_not(builder: &mut B, kept: Value, cleared: Value) -> Value {
    let mask = not(builder, cleared);
    builder.and(kept, mask)
}
