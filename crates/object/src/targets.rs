//! All that differs between architectures in an object file: one row for each, and one for each kind of relocation.

use object::elf;
use tinsmith_machine::output::{Architecture, RelocationKind};

/// How ELF and DWARF speak of an architecture.
pub(crate) struct Conventions {
    pub machine: elf::Machine,
    pub file_flags: elf::FileFlags,
    /// For addresses of 1, 2, 4 and 8 bytes.
    pub absolute: [elf::RelocationType; 4],
    pub relative32: elf::RelocationType,
    /// What the length of every instruction is a multiple of.
    pub instruction_unit: u8,
}

pub(crate) fn conventions(architecture: Architecture) -> &'static Conventions {
    match architecture {
        Architecture::X64 => &Conventions {
            machine: elf::EM_X86_64,
            file_flags: elf::FileFlags(0),
            absolute: [elf::R_X86_64_8, elf::R_X86_64_16, elf::R_X86_64_32, elf::R_X86_64_64],
            relative32: elf::R_X86_64_PC32,
            instruction_unit: 1,
        },
    }
}

/// What a field leads to, on the way to its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The symbol itself.
    Direct,
    /// The symbol, or a stub that jumps to it.
    Call,
    /// A word that holds the symbol's address.
    AddressWord,
    /// The symbol's offset from the thread pointer, or a word that holds it.
    ThreadOffset,
    /// The argument that `__tls_get_addr` needs for the symbol.
    ThreadDescriptor,
}

impl Route {
    /// Whether the linker must know which symbol is meant, even if it is private and its place is known.
    #[inline]
    pub fn needs_symbol(self) -> bool {
        !matches!(self, Self::Direct | Self::Call)
    }
}

/// How an address is stored in a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// As it is, in this many bytes.
    Absolute(u8),
    /// Less the field's own address, in 32 bits.
    Relative32,
}

impl Encoding {
    /// Stores `address` at the start of `field`, which is at `place`. Returns whether it fits.
    #[inline]
    #[must_use]
    pub fn store(self, field: &mut [u8], place: u64, address: u64) -> bool {
        match self {
            Self::Absolute(size) => {
                let bytes = address.to_le_bytes();
                let (kept, lost) = bytes.split_at(size.into());
                field[..kept.len()].copy_from_slice(kept);
                lost.iter().all(|&byte| byte == 0)
            }
            Self::Relative32 => {
                let distance = address.wrapping_sub(place) as i64;
                field[..4].copy_from_slice(&(distance as i32).to_le_bytes());
                i32::try_from(distance).is_ok()
            }
        }
    }
}

/// A kind of field that a linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldKind {
    /// What it leads to.
    pub route: Route,
    /// How it holds that.
    pub encoding: Encoding,
    pub(crate) elf_type: elf::RelocationType,
}

impl Conventions {
    /// An address of `size` bytes in data.
    #[inline]
    pub fn address_field(&self, size: u8) -> FieldKind {
        let elf_type = self.absolute[size.ilog2() as usize];
        FieldKind { route: Route::Direct, encoding: Encoding::Absolute(size), elf_type }
    }

    /// A field in a compiled function.
    #[inline]
    pub fn field(&self, kind: RelocationKind) -> FieldKind {
        use {Encoding::*, RelocationKind as Kind, Route::*};
        let (route, encoding, elf_type) = match kind {
            Kind::Relative32 => (Direct, Relative32, self.relative32),
            Kind::X64Call => (Call, Relative32, elf::R_X86_64_PLT32),
            // GNU ld turns this into a `lea`. It would turn `REX_GOTPCRELX` into a 32-bit address, which fails in a
            // static program that has data above 2 GiB, as Hare's do.
            Kind::X64GotLoad => (AddressWord, Relative32, elf::R_X86_64_GOTPCREL),
            Kind::X64ThreadOffset => (ThreadOffset, Absolute(4), elf::R_X86_64_TPOFF32),
            Kind::X64GotThreadOffset => (ThreadOffset, Relative32, elf::R_X86_64_GOTTPOFF),
            Kind::X64ThreadDescriptor => (ThreadDescriptor, Relative32, elf::R_X86_64_TLSGD),
        };
        FieldKind { route, encoding, elf_type }
    }
}
