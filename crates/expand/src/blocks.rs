//! Puts new blocks in the place of one instruction, for the expansions that branch.

use tinsmith_ir::{Block, Editor, Function, Location, Type, Value};

/// The blocks between what came before an instruction and what came after it. Each ends with a jump to the rest until
/// it is given another terminator.
pub struct Detour {
    /// The block with what came before.
    pub start: Block,
    /// The block with what came after. The instruction's result is its parameter.
    pub rest: Block,
    location: Location,
}

impl Detour {
    /// Removes an instruction and splits its block there. This moves all that follows, so in one block the last
    /// instruction should go first.
    pub fn replacing(function: &mut Function, inst: Value) -> Self {
        let start = function.block_of(inst).expect("the instruction is in a block");
        let detour = Self { start, rest: create_like(function, start), location: function.location(inst) };
        function.move_tail(inst, detour.rest);
        if function.ty(inst) == Type::Void {
            function.remove(inst)
        } else {
            function.turn_into_param(inst, detour.rest)
        }
        detour.lead_to_rest(function, start);
        detour
    }

    fn lead_to_rest(&self, function: &mut Function, block: Block) {
        let jump = function.jump_node(self.rest, &[]);
        function.append(block, jump, self.location);
    }

    /// A block that only jumps to the rest.
    pub fn new_block(&self, function: &mut Function) -> Block {
        let block = create_like(function, self.start);
        self.lead_to_rest(function, block);
        block
    }

    /// An editor for the end of a block.
    pub fn editor<'a>(&self, function: &'a mut Function, block: Block) -> Editor<'a> {
        let terminator = function.terminator(block);
        Editor::before(function, terminator)
    }

    /// Ends a block with a `jump`.
    pub fn jump(&self, function: &mut Function, block: Block, target: Block, args: &[Value]) {
        let jump = function.jump_node(target, args);
        function.set_terminator(block, jump);
    }

    /// Ends a block with a `brnz`.
    pub fn branch(
        &self,
        function: &mut Function,
        block: Block,
        condition: Value,
        nonzero: (Block, &[Value]),
        zero: (Block, &[Value]),
    ) {
        let branch = function.brnz_node(condition, nonzero, zero);
        function.set_terminator(block, branch);
    }
}

fn create_like(function: &mut Function, model: Block) -> Block {
    let block = function.create_block();
    if function.is_cold(model) {
        function.set_cold(block);
    }
    block
}
