//! The builder's block addresses, and the branch through one.
//!
//! A block's address is a small number, and the branch is a `switch`. So every pass can copy, thread and inline such
//! code, and it runs where labels have no addresses, as in WebAssembly.

use super::{FunctionBuilder, SwitchArm};
use crate::{Block, DataItem, Id, Type, Value};

impl FunctionBuilder<'_> {
    /// The address of a block, for a [`Self::jump_indirect`] of this function. It is never null, and differs from
    /// that of the function's other blocks.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Module, Type};
    ///
    /// let mut module = Module::new();
    /// let mut builder = FunctionBuilder::new(&mut module, "choose");
    /// let flag = builder.add_param(Type::I32);
    /// let [entry, yes, no] = [(); 3].map(|()| builder.create_block());
    /// builder.switch_to_block(entry);
    /// let addresses = [yes, no].map(|block| builder.block_addr(block));
    /// let address = builder.select(flag, addresses[0], addresses[1]);
    /// builder.jump_indirect(address, &[yes, no]);
    /// for block in [yes, no] {
    ///     builder.switch_to_block(block);
    ///     builder.return_(&[]);
    /// }
    /// builder.finalize()?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn block_addr(&mut self, block: Block) -> Value {
        let number = self.block_number("block_addr", block);
        self.constant(Type::Ptr, number)
    }

    /// As [`Self::block_addr`], for a table in data.
    pub fn block_addr_item(&mut self, block: Block) -> DataItem {
        DataItem::Bytes(self.block_number("block_addr_item", block).to_le_bytes().into())
    }

    /// Ends the block with a jump to the one of `targets` that has this address. It traps if none has.
    pub fn jump_indirect(&mut self, address: Value, targets: &[Block]) {
        let mut numbers: Vec<_> =
            targets.iter().map(|&block| (self.block_number("jump_indirect", block), block)).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let cases: Vec<_> = numbers.iter().map(|&(number, _)| [number..=number]).collect();
        let arms: Vec<_> =
            numbers.iter().zip(&cases).map(|(&(_, target), cases)| SwitchArm { cases, target, args: &[] }).collect();
        let number = if self.type_of(address) == Type::I64 { address } else { self.bitcast(Type::I64, address) };
        let (current, stray) = (self.block, self.create_block());
        self.switch_ranges(number, stray, &[], &arms);
        self.block = stray;
        self.trap();
        self.block = current;
    }

    /// Blocks are numbered from 1 as they are asked for, which keeps a jump table dense.
    fn block_number(&mut self, method: &str, block: Block) -> u64 {
        if !self.knows_block(method, block) {
            return 0;
        }
        let BlockNumbers { numbers, count } = &mut self.block_numbers;
        numbers.grow(block.index() + 1, 0);
        if numbers[block] == 0 {
            *count += 1;
            numbers[block] = *count;
        }
        numbers[block].into()
    }
}

/// The addresses that have been given out.
#[derive(Default)]
pub(super) struct BlockNumbers {
    numbers: crate::IdVec<Block, u32>,
    count: u32,
}
