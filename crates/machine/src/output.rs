//! A compiled function, in terms that belong to no object format.

use crate::debug::DebugCode;
use crate::traps::TrapSite;
use tinsmith_ir::{SourceLocation, Symbol};

/// An instruction set with its calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// x86-64, System V.
    X64,
    /// AArch64, AAPCS64.
    Arm64,
    /// RV64GC, LP64D.
    Rv64,
}

/// What an object file needs to know of a target.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    /// Which target it is.
    pub architecture: Architecture,
    /// The alignment of functions, in bytes.
    pub function_alignment: u32,
    /// The byte that fills the gaps between functions.
    pub padding: u8,
    /// The DWARF number of the register or column that holds the return address.
    pub return_address: u8,
    /// The unwinding rules at a function's first instruction.
    pub unwind_at_entry: &'static [Unwind],
}

/// One of the two runs of bytes that a function compiles to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Its instructions.
    Code,
    /// Its float constants and jump tables, which are read-only.
    Literals,
}

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    /// A symbol of the module.
    Symbol(Symbol),
    /// The start of one of this function's own parts.
    Own(Part),
}

/// How a relocation's field is computed, from the referent's address `S`, the addend `A` and the field's address `P`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// `S + A - P` in 32 bits.
    Relative32,
    /// As `Relative32`, through the procedure linkage table if need be.
    X64Call,
    /// As `Relative32`, to a word that holds `S`. The instruction is a 64-bit `mov`, which the linker may relax.
    X64GotLoad,
    /// The offset of `S + A` from the thread pointer, in 32 bits (local exec).
    X64ThreadOffset,
    /// As `Relative32`, to a word that holds the offset of `S` from the thread pointer (initial exec).
    X64GotThreadOffset,
    /// As `Relative32`, to the argument that `__tls_get_addr` needs for `S` (general dynamic).
    X64ThreadDescriptor,
    /// `S + A - P` in a `bl`, through the procedure linkage table if need be.
    Arm64Call,
    /// As `Arm64Call`, in a `b`.
    Arm64Jump,
    /// The distance in pages from `P` to `S + A`, in an `adrp`.
    Arm64Page,
    /// The place of `S + A` in its page, in an `add`.
    Arm64AddLow,
    /// The place of `S + A` in its page, in a load of 8 aligned bytes.
    Arm64LoadLow,
    /// As `Arm64Page`, for a word that holds `S`.
    Arm64GotPage,
    /// As `Arm64LoadLow`, for a word that holds `S`.
    Arm64GotLow,
    /// The upper 16 of the 32 bits of the offset of `S + A` from the thread pointer, in a `movz` (local exec).
    Arm64ThreadOffsetHigh,
    /// The lower 16 bits of that offset, in a `movk`.
    Arm64ThreadOffsetLow,
    /// As `Arm64Page`, for a word that holds the offset of `S` from the thread pointer (initial exec).
    Arm64GotThreadOffsetPage,
    /// As `Arm64LoadLow`, for that word.
    Arm64GotThreadOffsetLow,
    /// As `Arm64Page`, for the descriptor whose function finds the offset of `S` from the thread pointer.
    Arm64DescriptorPage,
    /// As `Arm64LoadLow`, for that descriptor.
    Arm64DescriptorLoadLow,
    /// As `Arm64AddLow`, for that descriptor.
    Arm64DescriptorAddLow,
    /// Marks the call of that descriptor's function.
    Arm64DescriptorCall,
    /// `S + A - P` in an `auipc` and the load or `addi` after it.
    Rv64Address,
    /// `S + A - P` in an `auipc` and the store after it.
    Rv64Store,
    /// `S + A - P` in an `auipc` and the `jalr` after it, through the procedure linkage table if need be.
    Rv64Call,
    /// As `Rv64Address`, to a word that holds `S`.
    Rv64GotLoad,
    /// The offset of `S + A` from the thread pointer, in a `lui` and the `addi` after it (local exec).
    Rv64ThreadOffset,
    /// As `Rv64Address`, to a word that holds the offset of `S` from the thread pointer (initial exec).
    Rv64GotThreadOffset,
    /// As `Rv64Address`, to the argument that `__tls_get_addr` needs for `S` (general dynamic).
    Rv64ThreadDescriptor,
}

/// A field that the linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The part that holds the field.
    pub part: Part,
    /// Bytes from the start of that part.
    pub offset: u32,
    /// How the field is computed.
    pub kind: RelocationKind,
    /// What it refers to.
    pub referent: Referent,
    /// Bytes added to the referent's address.
    pub addend: i64,
}

/// A change to the rules for finding the caller's frame. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// The canonical frame address is now a register plus an offset.
    FrameAddress {
        /// The register.
        register: u8,
        /// The offset in bytes.
        offset: i32,
    },
    /// The caller's value of a register is now in memory.
    Saved {
        /// The register.
        register: u8,
        /// Bytes from the canonical frame address.
        offset: i32,
    },
    /// A register follows its rule from the function's entry again.
    Restored {
        /// The register.
        register: u8,
    },
    /// Pushes all rules on a stack.
    Remember,
    /// Pops all rules from that stack.
    Recall,
}

/// A function as bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MachineCode {
    /// The instructions.
    pub code: Vec<u8>,
    /// The read-only data that they use.
    pub literals: Vec<u8>,
    /// The alignment of `literals`, in bytes.
    pub literal_alignment: u32,
    /// The fields to fill in.
    pub relocations: Vec<Relocation>,
    /// Each change to the unwinding rules, with the offset in `code` from which it holds.
    pub unwind: Vec<(u32, Unwind)>,
    /// Each change of source location, with the offset in `code` from which it holds.
    pub lines: Vec<(u32, SourceLocation)>,
    /// The instructions that trap on purpose, in the order of their offsets.
    pub traps: Vec<TrapSite>,
    /// What a debugger needs to know, if that is asked for. It takes the place of `lines`.
    pub debug: Option<Box<DebugCode>>,
}

/// A function as text for GNU as.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AssemblyCode {
    /// The lines that follow the function's label, from `.cfi_startproc` to `.cfi_endproc`. A `.loc` names a file
    /// by its id plus one. The text starts and ends in the assembler's default syntax.
    pub code: String,
    /// The lines for a read-only section, with their own alignment and labels. Often empty.
    pub literals: String,
    /// What a debugger needs to know, if that is asked for. It takes the place of `.loc`.
    pub debug: Option<Box<DebugCode>>,
}
