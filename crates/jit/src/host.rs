//! What differs between architectures in linking. How each relocation is stored is in [`tinsmith_object::targets`].

use tinsmith_machine::output::Architecture;

/// The size of the instructions that start a stub. The address that it jumps to follows them.
pub const STUB_CODE_SIZE: usize = if cfg!(target_arch = "riscv64") { 16 } else { 8 };

/// The instructions of a stub, if this machine runs the architecture.
pub fn stub_code(architecture: Architecture) -> Option<&'static [u8]> {
    match architecture {
        // jmp *2(%rip); ud2
        Architecture::X64 => cfg!(target_arch = "x86_64").then_some(&[0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b]),
        // ldr x16, .+8; br x16
        Architecture::Arm64 => cfg!(target_arch = "aarch64").then_some(&[0x50, 0, 0, 0x58, 0, 2, 0x1f, 0xd6]),
        // auipc t1, 0; ld t1, 16(t1); jr t1
        Architecture::Rv64 => cfg!(target_arch = "riscv64").then_some(&[0x17, 3, 0, 0, 3, 0x33, 3, 1, 2, 0x83]),
    }
}

/// The instructions that jump to the address in the word `distance` bytes after them, which is a page.
pub fn gate_code(distance: u32) -> [u8; 16] {
    let words: [u32; 4] = cfg_select! {
        // jmp *(distance - 6)(%rip); ud2
        target_arch = "x86_64" => [0x25ff | (distance - 6) << 16, 0x0b0f_0000 | (distance - 6) >> 16, 0, 0],
        // ldr x16, .+distance; br x16
        target_arch = "aarch64" => [0x5800_0010 | distance << 3, 0xd61f_0200, 0, 0],
        // auipc t1, distance; ld t1, 0(t1); jr t1
        target_arch = "riscv64" => [0x317 | distance, 0x3_3303, 0x3_0067, 0],
    };
    std::array::from_fn(|byte| words[byte / 4].to_le_bytes()[byte % 4])
}

/// What the C library's `__tls_get_addr` adds to the offset in its argument.
pub const THREAD_OFFSET_BIAS: u64 = if cfg!(target_arch = "riscv64") { 0x800 } else { 0 };

/// AArch64 code calls no `__tls_get_addr`. It calls the function in the word before a descriptor with that word's
/// address, for the data's distance from the thread pointer.
pub const DESCRIPTOR_FUNCTION: Option<unsafe extern "C" fn(*const u64) -> u64> = cfg_select! {
    target_arch = "aarch64" => Some(distance_from_thread_pointer),
    _ => None,
};

#[cfg(target_arch = "aarch64")]
unsafe extern "C" fn distance_from_thread_pointer(word: *const u64) -> u64 {
    let thread_pointer: u64;
    // SAFETY: the instruction only reads a register, and the word is before the descriptor of a module that is running.
    unsafe {
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) thread_pointer, options(nomem, nostack));
        crate::thread_data::address(&*word.add(1).cast()).wrapping_sub(thread_pointer)
    }
}

/// Makes new code visible to the instruction fetch of every core. x86 does that by itself.
pub fn flush_instruction_cache(start: u64, size: u64) {
    unsafe extern "C" {
        fn __clear_cache(start: *mut u8, end: *mut u8);
    }
    if !cfg!(target_arch = "x86_64") {
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(start as *mut u8, (start + size) as *mut u8) };
    }
}
