//! All that differs between architectures in the JIT. How each relocation is stored is in [`tinsmith_object::targets`].

use tinsmith_machine::output::Architecture;

/// The size of the instructions that start a stub. The address that it jumps to follows them.
pub const STUB_CODE_SIZE: usize = 8;

/// The instructions of a stub, if this machine runs the architecture.
pub fn stub_code(architecture: Architecture) -> Option<[u8; STUB_CODE_SIZE]> {
    match architecture {
        // jmp *2(%rip); ud2
        Architecture::X64 => cfg!(target_arch = "x86_64").then_some([0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b]),
    }
}
