//! The function in Cranelift.

use crate::shapes::{Compiled, Operation, Shape, mix};
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Value};
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};

pub struct Peer {
    module: JITModule,
    context: Context,
    builder_context: FunctionBuilderContext,
}

fn operations(builder: &mut FunctionBuilder<'_>, count: usize, values: [Value; 2]) -> Value {
    mix(count, values, |operation, left, right| {
        let right = right.unwrap_or_else(|number| builder.ins().iconst(I64, number));
        match operation {
            Operation::Add => builder.ins().iadd(left, right),
            Operation::Xor => builder.ins().bxor(left, right),
            Operation::Multiply => builder.ins().imul(left, right),
            Operation::ShiftRight => builder.ins().ushr(left, right),
            Operation::Subtract => builder.ins().isub(left, right),
        }
    })
}

impl Peer {
    pub fn new(level: &str) -> Self {
        let mut flags = settings::builder();
        flags.set("opt_level", level).unwrap();
        flags.set("enable_verifier", "false").unwrap();
        let isa = cranelift_native::builder().unwrap().finish(Flags::new(flags)).unwrap();
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        Self { context: module.make_context(), module, builder_context: FunctionBuilderContext::new() }
    }

    #[inline(never)]
    pub fn compile(&mut self, name: &str, shape: Shape) -> Compiled {
        let signature = &mut self.context.func.signature;
        signature.params.extend([AbiParam::new(I64); 2]);
        signature.returns.push(AbiParam::new(I64));
        let id = self.module.declare_function(name, Linkage::Export, signature).unwrap();
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        let entry = builder.create_block();
        let [x, count] = [(); 2].map(|()| builder.append_block_param(entry, I64));
        builder.switch_to_block(entry);
        let result = match shape {
            Shape::Straight => operations(&mut builder, 19, [count, x]),
            Shape::Loop => {
                let (body, exit) = (builder.create_block(), builder.create_block());
                let [index, value] = [(); 2].map(|()| builder.append_block_param(body, I64));
                let [zero, one] = [0, 1].map(|number| builder.ins().iconst(I64, number));
                builder.ins().jump(body, &[zero.into(), x.into()]);
                builder.switch_to_block(body);
                let (mixed, next) = (operations(&mut builder, 15, [index, value]), builder.ins().iadd(index, one));
                let more = builder.ins().icmp(IntCC::SignedLessThan, next, count);
                builder.ins().brif(more, body, &[next.into(), mixed.into()], exit, &[]);
                builder.switch_to_block(exit);
                mixed
            }
        };
        builder.ins().return_(&[result]);
        builder.seal_all_blocks();
        builder.finalize(self.module.target_config());
        self.module.define_function(id, &mut self.context).unwrap();
        self.module.clear_context(&mut self.context);
        self.module.finalize_definitions().unwrap();
        // SAFETY: this is the function's type.
        unsafe { std::mem::transmute::<*const u8, Compiled>(self.module.get_finalized_function(id)) }
    }

    pub fn free(self) {
        // SAFETY: none of the code is called again.
        unsafe { self.module.free_memory() }
    }
}
