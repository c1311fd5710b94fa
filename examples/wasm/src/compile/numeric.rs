//! Constants, and arithmetic on scalars. Nearly each instruction is one opcode.

use super::function::Translator;
use tinsmith::Type::{F32, F64, I8, I16, I32, I64, Ptr};
use tinsmith::{FloatCondition, FunctionBuilder, IntCondition, Opcode, Type, Value};
use wasmparser::Operator;

impl<'a> Translator<'a> {
    #[inline]
    pub fn numeric(&mut self, operator: &Operator<'_>) {
        use Operator::*;
        match *operator {
            I32Const { value } => self.constant(I32, value as u64),
            I64Const { value } => self.constant(I64, value as u64),
            F32Const { value } => self.constant(F32, value.bits().into()),
            F64Const { value } => self.constant(F64, value.bits()),
            RefNull { .. } => self.constant(Ptr, 0),
            Select | TypedSelect { .. } => {
                let (condition, (first, second)) = (self.pop(), self.pop_pair());
                let chosen = self.builder.select(condition, first, second);
                self.push(chosen);
            }

            I32Eqz => self.is_zero(I32),
            I64Eqz => self.is_zero(I64),
            RefIsNull => self.is_zero(Ptr),
            I32Eq | I64Eq => self.icmp(IntCondition::Eq),
            I32Ne | I64Ne => self.icmp(IntCondition::Ne),
            I32LtS | I64LtS => self.icmp(IntCondition::Slt),
            I32LtU | I64LtU => self.icmp(IntCondition::Ult),
            I32GtS | I64GtS => self.icmp(IntCondition::Sgt),
            I32GtU | I64GtU => self.icmp(IntCondition::Ugt),
            I32LeS | I64LeS => self.icmp(IntCondition::Sle),
            I32LeU | I64LeU => self.icmp(IntCondition::Ule),
            I32GeS | I64GeS => self.icmp(IntCondition::Sge),
            I32GeU | I64GeU => self.icmp(IntCondition::Uge),
            F32Eq | F64Eq => self.fcmp(FloatCondition::Eq),
            F32Ne | F64Ne => self.fcmp(FloatCondition::Ne),
            F32Lt | F64Lt => self.fcmp(FloatCondition::Lt),
            F32Gt | F64Gt => self.fcmp(FloatCondition::Gt),
            F32Le | F64Le => self.fcmp(FloatCondition::Le),
            F32Ge | F64Ge => self.fcmp(FloatCondition::Ge),

            I32Clz | I64Clz => self.unary(Opcode::Clz),
            I32Ctz | I64Ctz => self.unary(Opcode::Ctz),
            I32Popcnt | I64Popcnt => self.unary(Opcode::Popcnt),
            I32Add | I64Add => self.binary(Opcode::Iadd),
            I32Sub | I64Sub => self.binary(Opcode::Isub),
            I32Mul | I64Mul => self.binary(Opcode::Imul),
            I32DivS | I64DivS => self.combine(FunctionBuilder::sdiv_trapping),
            I32DivU | I64DivU => self.combine(FunctionBuilder::udiv_trapping),
            I32RemS | I64RemS => self.combine(FunctionBuilder::srem_trapping),
            I32RemU | I64RemU => self.combine(FunctionBuilder::urem_trapping),
            I32And | I64And => self.binary(Opcode::And),
            I32Or | I64Or => self.binary(Opcode::Or),
            I32Xor | I64Xor => self.binary(Opcode::Xor),
            I32Shl | I64Shl => self.binary(Opcode::Shl),
            I32ShrS | I64ShrS => self.binary(Opcode::Sshr),
            I32ShrU | I64ShrU => self.binary(Opcode::Ushr),
            I32Rotl | I64Rotl => self.binary(Opcode::Rotl),
            I32Rotr | I64Rotr => self.binary(Opcode::Rotr),

            F32Abs | F64Abs => self.unary(Opcode::Fabs),
            F32Neg | F64Neg => self.unary(Opcode::Fneg),
            F32Ceil | F64Ceil => self.unary(Opcode::Ceil),
            F32Floor | F64Floor => self.unary(Opcode::Floor),
            F32Trunc | F64Trunc => self.unary(Opcode::Ftrunc),
            F32Nearest | F64Nearest => self.unary(Opcode::Nearest),
            F32Sqrt | F64Sqrt => self.unary(Opcode::Sqrt),
            F32Add | F64Add => self.binary(Opcode::Fadd),
            F32Sub | F64Sub => self.binary(Opcode::Fsub),
            F32Mul | F64Mul => self.binary(Opcode::Fmul),
            F32Div | F64Div => self.binary(Opcode::Fdiv),
            F32Min | F64Min => self.binary(Opcode::Fmin),
            F32Max | F64Max => self.binary(Opcode::Fmax),
            F32Copysign | F64Copysign => self.binary(Opcode::Copysign),

            I32WrapI64 => self.convert(Opcode::Trunc, I32),
            I64ExtendI32S => self.convert(Opcode::Sext, I64),
            I64ExtendI32U => self.convert(Opcode::Zext, I64),
            I32Extend8S => self.extend_low(I8, I32),
            I32Extend16S => self.extend_low(I16, I32),
            I64Extend8S => self.extend_low(I8, I64),
            I64Extend16S => self.extend_low(I16, I64),
            I64Extend32S => self.extend_low(I32, I64),
            I32TruncF32S | I32TruncF64S => self.truncate(FunctionBuilder::float_to_sint_trapping, I32),
            I32TruncF32U | I32TruncF64U => self.truncate(FunctionBuilder::float_to_uint_trapping, I32),
            I64TruncF32S | I64TruncF64S => self.truncate(FunctionBuilder::float_to_sint_trapping, I64),
            I64TruncF32U | I64TruncF64U => self.truncate(FunctionBuilder::float_to_uint_trapping, I64),
            I32TruncSatF32S | I32TruncSatF64S => self.convert(Opcode::FloatToSintSat, I32),
            I32TruncSatF32U | I32TruncSatF64U => self.convert(Opcode::FloatToUintSat, I32),
            I64TruncSatF32S | I64TruncSatF64S => self.convert(Opcode::FloatToSintSat, I64),
            I64TruncSatF32U | I64TruncSatF64U => self.convert(Opcode::FloatToUintSat, I64),
            F32ConvertI32S | F32ConvertI64S => self.convert(Opcode::SintToFloat, F32),
            F32ConvertI32U | F32ConvertI64U => self.convert(Opcode::UintToFloat, F32),
            F64ConvertI32S | F64ConvertI64S => self.convert(Opcode::SintToFloat, F64),
            F64ConvertI32U | F64ConvertI64U => self.convert(Opcode::UintToFloat, F64),
            F32DemoteF64 => self.unary(Opcode::Fdemote),
            F64PromoteF32 => self.unary(Opcode::Fpromote),
            I32ReinterpretF32 => self.convert(Opcode::Bitcast, I32),
            I64ReinterpretF64 => self.convert(Opcode::Bitcast, I64),
            F32ReinterpretI32 => self.convert(Opcode::Bitcast, F32),
            F64ReinterpretI64 => self.convert(Opcode::Bitcast, F64),
            _ => self.vector(operator),
        }
    }

    /// Replaces the top value.
    #[inline]
    pub fn map(&mut self, build: impl FnOnce(&mut FunctionBuilder<'a>, Value) -> Value) {
        let operand = self.pop();
        let result = build(&mut self.builder, operand);
        self.push(result);
    }

    /// Replaces the top two values with one.
    #[inline]
    fn combine(&mut self, build: impl FnOnce(&mut FunctionBuilder<'a>, Value, Value) -> Value) {
        let right = self.pop();
        self.map(|builder, left| build(builder, left, right));
    }

    fn constant(&mut self, ty: Type, bits: u64) {
        let constant = self.builder.constant(ty, bits);
        self.push(constant);
    }

    fn unary(&mut self, op: Opcode) {
        self.map(|builder, operand| builder.operation(op, None, &[operand]));
    }

    fn binary(&mut self, op: Opcode) {
        self.combine(|builder, left, right| builder.operation(op, None, &[left, right]));
    }

    fn icmp(&mut self, condition: IntCondition) {
        self.combine(|builder, left, right| builder.icmp(condition, left, right));
    }

    fn fcmp(&mut self, condition: FloatCondition) {
        self.combine(|builder, left, right| builder.fcmp(condition, left, right));
    }

    fn is_zero(&mut self, ty: Type) {
        self.constant(ty, 0);
        self.icmp(IntCondition::Eq);
    }

    pub fn convert(&mut self, op: Opcode, to: Type) {
        self.map(|builder, operand| builder.operation(op, Some(to), &[operand]));
    }

    fn truncate(&mut self, conversion: fn(&mut FunctionBuilder<'a>, Type, Value) -> Value, to: Type) {
        self.map(|builder, operand| conversion(builder, to, operand));
    }

    fn extend_low(&mut self, narrow: Type, wide: Type) {
        self.convert(Opcode::Trunc, narrow);
        self.convert(Opcode::Sext, wide);
    }
}
