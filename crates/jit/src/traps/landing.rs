//! A call that can be abandoned, and the registers that a signal handler sees. Each architecture has the same parts.
//!
//! The call declares every register as destroyed, but for two that Rust reserves and that it saves itself. So landing
//! restores only those and the stack pointer.

use libc::mcontext_t;
use std::arch::{asm, naked_asm};
use std::cell::Cell;

/// Where an abandoned call goes on.
#[derive(Default)]
#[repr(C)]
pub struct Landing {
    pub stack_pointer: Cell<usize>,
    address: Cell<usize>,
    reserved_registers: [Cell<usize>; 2],
}

impl Landing {
    /// Calls `function(argument)`, and returns when that does or when [`land`] is given this.
    ///
    /// # Safety
    /// `function` is an `extern "C"` function that takes the argument and does not unwind.
    #[inline(never)]
    pub unsafe fn land_after(&self, function: *const (), argument: *mut ()) {
        // SAFETY: either way out leaves the stack pointer and the reserved registers as they were.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "lea rax, [rip + 2f]", "mov [rsi], rsp", "mov [rsi + 8], rax", "mov [rsi + 16], rbx", "mov [rsi + 24], rbp",
                "call rdx", "2:",
                in("rdi") argument, in("rsi") self, in("rdx") function,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                clobber_abi("C"),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mov x3, sp", "adr x4, 2f", "stp x3, x4, [x1]", "stp x19, x29, [x1, 16]",
                "blr x2", "2:",
                in("x0") argument, in("x1") self, in("x2") function,
                out("x20") _, out("x21") _, out("x22") _, out("x23") _, out("x24") _,
                out("x25") _, out("x26") _, out("x27") _, out("x28") _,
                clobber_abi("C"),
            );
            #[cfg(target_arch = "riscv64")]
            asm!(
                "lla a3, 2f", "sd sp, 0(a1)", "sd a3, 8(a1)", "sd s0, 16(a1)", "sd s1, 24(a1)",
                "jalr a2", "2:",
                in("a0") argument, in("a1") self, in("a2") function,
                out("s2") _, out("s3") _, out("s4") _, out("s5") _, out("s6") _,
                out("s7") _, out("s8") _, out("s9") _, out("s10") _, out("s11") _,
                out("fs0") _, out("fs1") _, out("fs2") _, out("fs3") _, out("fs4") _, out("fs5") _,
                out("fs6") _, out("fs7") _, out("fs8") _, out("fs9") _, out("fs10") _, out("fs11") _,
                clobber_abi("C"),
            );
        }
    }
}

/// Abandons a call. It uses no stack, since there may be none left.
///
/// # Safety
/// This thread is inside [`Landing::land_after`] of this landing.
#[unsafe(naked)]
pub unsafe extern "C" fn land(landing: &Landing) -> ! {
    cfg_select! {
        target_arch = "x86_64" => naked_asm!("mov rsp, [rdi]", "mov rbx, [rdi + 16]", "mov rbp, [rdi + 24]", "jmp [rdi + 8]"),
        target_arch = "aarch64" => naked_asm!("ldp x3, x4, [x0]", "ldp x19, x29, [x0, 16]", "mov sp, x3", "ret x4"),
        target_arch = "riscv64" => naked_asm!("ld a3, 8(a0)", "ld s0, 16(a0)", "ld s1, 24(a0)", "ld sp, 0(a0)", "jr a3"),
    }
}

/// The registers of an interrupted thread that a handler reads or changes.
pub struct Registers<'a> {
    pub instruction: &'a mut u64,
    pub stack_pointer: &'a mut u64,
    pub first_argument: &'a mut u64,
}

impl<'a> Registers<'a> {
    pub fn of(context: &'a mut mcontext_t) -> Self {
        let [instruction, stack_pointer, first_argument]: [*mut u64; 3] = cfg_select! {
            target_arch = "x86_64" => {
                [libc::REG_RIP, libc::REG_RSP, libc::REG_RDI].map(|index| (&raw mut context.gregs[index as usize]).cast())
            }
            target_arch = "aarch64" => [&raw mut context.pc, &raw mut context.sp, &raw mut context.regs[0]],
            target_arch = "riscv64" => [0, 2, 10].map(|index| &raw mut context.__gregs[index]),
        };
        // SAFETY: they are three different words of the context.
        unsafe {
            Self {
                instruction: &mut *instruction,
                stack_pointer: &mut *stack_pointer,
                first_argument: &mut *first_argument,
            }
        }
    }
}
