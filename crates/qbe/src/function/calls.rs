//! Calls, and the lists of types that they share with function headers.

use crate::{Reader, Result, fail, keywords};
use tinsmith_ir::{AbiType, Opcode, Passing, SignatureId, Type, Value};

impl Reader<'_> {
    /// What follows `call`. The callee may be defined later, so every call is indirect until the file ends.
    pub(super) fn call(&mut self, result: Option<AbiType>) -> Result<Value> {
        let callee = self.value(Type::I64)?;
        let span = self.scanner.span();
        self.body.call_operands.clear();
        self.body.call_operands.push(callee);
        self.abi_list(|reader, argument, position| {
            let value = reader.value(argument.ty)?;
            reader.body.call_operands.insert(1 + position, value);
            Ok(())
        })?;
        let signature = self.finish_signature(result);
        let body = &mut self.body;
        let ty = result.map_or(Type::Void, |result| result.ty);
        let node = body.function.call_node(Opcode::CallIndirect, ty, signature, &body.call_operands);
        let call = body.emit(node);
        self.call_sites.push((self.module.functions.next_id(), call, span));
        Ok(result.map_or(call, |result| body.widen(call, result)))
    }

    /// `(type item, …)`, whose types begin a signature. `item` reads what follows a type, and is told where it goes
    /// among the items so far: `env` goes first wherever it is written.
    pub(super) fn abi_list(&mut self, mut item: impl FnMut(&mut Self, AbiType, usize) -> Result<()>) -> Result<()> {
        self.body.signature.params.clear();
        self.body.signature.fixed_params = None;
        self.scanner.expect(b'(')?;
        self.scanner.skip_lines();
        while !self.scanner.eat(b')') {
            let (signature, next) = (&mut self.body.signature, self.scanner.peek());
            let count = signature.params.len();
            if next == b'.' && self.scanner.eat_word(keywords::ELLIPSIS) {
                if signature.fixed_params.replace(count as u32).is_some() {
                    return fail(self.scanner.span(), "`...` can appear only once");
                }
            } else if next == b'e' && self.scanner.eat_word(keywords::ENV) {
                let env = AbiType { ty: Type::I64, passing: Passing::Env };
                if signature.has_env() {
                    return fail(self.scanner.span(), "`env` can appear only once");
                }
                signature.params.insert(0, env);
                signature.fixed_params = signature.fixed_params.map(|count| count + 1);
                item(self, env, 0)?;
            } else {
                let abi_type = self.abi_type()?;
                self.body.signature.params.push(abi_type);
                item(self, abi_type, count)?;
            }
            self.scanner.end_list_item(b')')?;
        }
        Ok(())
    }

    /// The signature that [`Self::abi_list`] began.
    pub(super) fn finish_signature(&mut self, result: Option<AbiType>) -> SignatureId {
        self.body.signature.results.clear();
        self.body.signature.results.extend(result);
        self.module.declarations.signature(&self.body.signature)
    }
}
