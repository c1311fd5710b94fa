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
    /// The names of the symbols that mark where code and data start in a section with code, if the ABI asks for them.
    pub markers: Option<[&'static str; 2]>,
}

pub(crate) fn conventions(architecture: Architecture) -> &'static Conventions {
    match architecture {
        Architecture::X64 => &Conventions {
            machine: elf::EM_X86_64,
            file_flags: elf::FileFlags(0),
            absolute: [elf::R_X86_64_8, elf::R_X86_64_16, elf::R_X86_64_32, elf::R_X86_64_64],
            relative32: elf::R_X86_64_PC32,
            instruction_unit: 1,
            markers: None,
        },
        Architecture::Arm64 => &Conventions {
            machine: elf::EM_AARCH64,
            file_flags: elf::FileFlags(0),
            absolute: [elf::R_AARCH64_NONE, elf::R_AARCH64_ABS16, elf::R_AARCH64_ABS32, elf::R_AARCH64_ABS64],
            relative32: elf::R_AARCH64_PREL32,
            instruction_unit: 4,
            // The linker works around faults of the Cortex-A53 only in what is marked as code.
            markers: Some(["$x", "$d"]),
        },
        Architecture::Rv64 => &Conventions {
            machine: elf::EM_RISCV,
            file_flags: elf::FileFlags(elf::EF_RISCV_RVC.0 | elf::EF_RISCV_FLOAT_ABI_DOUBLE.0),
            absolute: [elf::R_RISCV_SET8, elf::R_RISCV_SET16, elf::R_RISCV_32, elf::R_RISCV_64],
            relative32: elf::R_RISCV_32_PCREL,
            instruction_unit: 2,
            markers: None,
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
    /// In part of an AArch64 instruction.
    Arm64(Arm64Part),
    /// Less the field's own address, in a RISC-V `auipc` and the instruction after it.
    Rv64Pair(LowPart),
}

/// The instruction that holds the low 12 bits of a RISC-V address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LowPart {
    /// A load or an `addi`.
    Immediate,
    /// A store.
    Store,
    /// A `jalr`.
    Jump,
}

/// A second relocation that ELF needs for a field, 4 bytes after the first.
#[derive(Clone, Copy)]
pub(crate) struct Sequel {
    pub elf_type: elf::RelocationType,
    /// Whether it refers to a label on the field, and not to what the first does.
    pub is_by_label: bool,
}

/// What an AArch64 instruction holds of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arm64Part {
    /// Its distance in instructions.
    Branch,
    /// Its distance in pages of 4 KiB.
    Page,
    /// Its place in its page, in units of two to this power.
    Low(u8),
    /// Its 16 bits from this one up.
    Half(u8),
    /// Nothing.
    Mark,
}

impl Arm64Part {
    fn store(self, field: &mut [u8], place: u64, address: u64) -> bool {
        let (steps, pages) = (address.wrapping_sub(place) as i64 >> 2, (address >> 12) as i64 - (place >> 12) as i64);
        let fits_in = |value: i64, bits: u8| matches!(value >> (bits - 1), 0 | -1);
        let (mask, bits, fits) = match self {
            Self::Branch => (0x3ff_ffff, steps as u32, fits_in(steps, 26) && address.is_multiple_of(4)),
            Self::Page => (0x60ff_ffe0, (pages as u32) << 29 | (pages as u32 >> 2 & 0x7_ffff) << 5, fits_in(pages, 21)),
            Self::Low(scale) => {
                (0x3f_fc00, (address as u32 & 0xfff) >> scale << 10, address.is_multiple_of(1 << scale))
            }
            Self::Half(shift) => (0x1f_ffe0, ((address >> shift) as u32) << 5, address >> 32 == 0),
            Self::Mark => (0, 0, true),
        };
        let word = field.first_chunk_mut().expect("the field is an instruction");
        if fits {
            *word = (u32::from_le_bytes(*word) & !mask | bits & mask).to_le_bytes();
        }
        fits
    }
}

impl Encoding {
    /// Whether the field stays the same if it moves by any distance, together with what it refers to.
    #[inline]
    pub(crate) fn is_relative(self) -> bool {
        match self {
            Self::Absolute(_) => false,
            Self::Arm64(part) => part == Arm64Part::Branch,
            _ => true,
        }
    }

    /// Stores `address` at the start of `field`, which is at `place`. Returns whether it fits.
    #[inline]
    #[must_use]
    pub fn store(self, field: &mut [u8], place: u64, address: u64) -> bool {
        match self {
            Self::Arm64(part) => part.store(field, place, address),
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
            Self::Rv64Pair(low_part) => {
                let distance = address.wrapping_sub(place) as i64;
                // The low part is signed, so the upper one is rounded.
                let (upper, low) = (distance.wrapping_add(0x800), distance as u32);
                let (mask, bits) = match low_part {
                    LowPart::Store => (0xfe00_0f80, low << 20 & 0xfe00_0000 | low << 7 & 0xf80),
                    _ => (0xfff0_0000, low << 20),
                };
                let parts = [(0xffff_f000, upper as u32 & 0xffff_f000), (mask, bits)];
                for (word, (mask, bits)) in field.as_chunks_mut().0.iter_mut().zip(parts) {
                    *word = (u32::from_le_bytes(*word) & !mask | bits).to_le_bytes();
                }
                i32::try_from(upper).is_ok()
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

impl FieldKind {
    /// RISC-V gives each instruction of a pair its own relocation, unless they are a call.
    #[inline]
    pub(crate) fn sequel(self) -> Option<Sequel> {
        let (elf_type, is_by_label) = match self.encoding {
            Encoding::Rv64Pair(_) if self.elf_type == elf::R_RISCV_TPREL_HI20 => (elf::R_RISCV_TPREL_LO12_I, false),
            Encoding::Rv64Pair(LowPart::Immediate) => (elf::R_RISCV_PCREL_LO12_I, true),
            Encoding::Rv64Pair(LowPart::Store) => (elf::R_RISCV_PCREL_LO12_S, true),
            _ => return None,
        };
        Some(Sequel { elf_type, is_by_label })
    }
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
        use {Arm64Part::*, Encoding::*, RelocationKind as Kind, Route::*};
        let (route, encoding, elf_type) = match kind {
            Kind::Relative32 => (Direct, Relative32, self.relative32),
            Kind::X64Call => (Call, Relative32, elf::R_X86_64_PLT32),
            // GNU ld turns this into a `lea`. It would turn `REX_GOTPCRELX` into a 32-bit address, which fails in a
            // static program that has data above 2 GiB, as Hare's do.
            Kind::X64GotLoad => (AddressWord, Relative32, elf::R_X86_64_GOTPCREL),
            Kind::X64ThreadOffset => (ThreadOffset, Absolute(4), elf::R_X86_64_TPOFF32),
            Kind::X64GotThreadOffset => (ThreadOffset, Relative32, elf::R_X86_64_GOTTPOFF),
            Kind::X64ThreadDescriptor => (ThreadDescriptor, Relative32, elf::R_X86_64_TLSGD),
            Kind::Arm64Call => (Call, Arm64(Branch), elf::R_AARCH64_CALL26),
            Kind::Arm64Jump => (Call, Arm64(Branch), elf::R_AARCH64_JUMP26),
            Kind::Arm64Page => (Direct, Arm64(Page), elf::R_AARCH64_ADR_PREL_PG_HI21),
            Kind::Arm64AddLow => (Direct, Arm64(Low(0)), elf::R_AARCH64_ADD_ABS_LO12_NC),
            Kind::Arm64LoadLow => (Direct, Arm64(Low(3)), elf::R_AARCH64_LDST64_ABS_LO12_NC),
            Kind::Arm64GotPage => (AddressWord, Arm64(Page), elf::R_AARCH64_ADR_GOT_PAGE),
            Kind::Arm64GotLow => (AddressWord, Arm64(Low(3)), elf::R_AARCH64_LD64_GOT_LO12_NC),
            Kind::Arm64ThreadOffsetHigh => (ThreadOffset, Arm64(Half(16)), elf::R_AARCH64_TLSLE_MOVW_TPREL_G1),
            Kind::Arm64ThreadOffsetLow => (ThreadOffset, Arm64(Half(0)), elf::R_AARCH64_TLSLE_MOVW_TPREL_G0_NC),
            Kind::Arm64GotThreadOffsetPage => (ThreadOffset, Arm64(Page), elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21),
            Kind::Arm64GotThreadOffsetLow => (ThreadOffset, Arm64(Low(3)), elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC),
            Kind::Arm64DescriptorPage => (ThreadDescriptor, Arm64(Page), elf::R_AARCH64_TLSDESC_ADR_PAGE21),
            Kind::Arm64DescriptorLoadLow => (ThreadDescriptor, Arm64(Low(3)), elf::R_AARCH64_TLSDESC_LD64_LO12),
            Kind::Arm64DescriptorAddLow => (ThreadDescriptor, Arm64(Low(0)), elf::R_AARCH64_TLSDESC_ADD_LO12),
            Kind::Arm64DescriptorCall => (ThreadDescriptor, Arm64(Mark), elf::R_AARCH64_TLSDESC_CALL),
            Kind::Rv64Address => (Direct, Rv64Pair(LowPart::Immediate), elf::R_RISCV_PCREL_HI20),
            Kind::Rv64Store => (Direct, Rv64Pair(LowPart::Store), elf::R_RISCV_PCREL_HI20),
            Kind::Rv64Call => (Call, Rv64Pair(LowPart::Jump), elf::R_RISCV_CALL_PLT),
            Kind::Rv64GotLoad => (AddressWord, Rv64Pair(LowPart::Immediate), elf::R_RISCV_GOT_HI20),
            Kind::Rv64ThreadOffset => (ThreadOffset, Rv64Pair(LowPart::Immediate), elf::R_RISCV_TPREL_HI20),
            Kind::Rv64GotThreadOffset => (ThreadOffset, Rv64Pair(LowPart::Immediate), elf::R_RISCV_TLS_GOT_HI20),
            Kind::Rv64ThreadDescriptor => (ThreadDescriptor, Rv64Pair(LowPart::Immediate), elf::R_RISCV_TLS_GD_HI20),
        };
        FieldKind { route, encoding, elf_type }
    }
}
