//! All that differs between architectures in the JIT. How each relocation is stored is in [`tinsmith_object::targets`].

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
pub fn flush_instruction_cache(code: &mut [u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *mut u8, end: *mut u8);
    }
    if !cfg!(target_arch = "x86_64") {
        let range = code.as_mut_ptr_range();
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(range.start, range.end) };
    }
}
