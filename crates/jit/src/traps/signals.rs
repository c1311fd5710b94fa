//! The signal handler, which takes the faults that are traps and passes on all others.

use super::landing::{Registers, land};
use super::{CATCHER, Catcher, Fault};
use crate::code_map;
use libc::{SIGBUS, SIGILL, SIGSEGV, SIGTRAP, c_int, c_void, sigaction, siginfo_t, ucontext_t};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::{Once, OnceLock};
use tinsmith_ir::TrapCode;

/// What a denied access raises, and what the trap instruction does.
const SIGNALS: [c_int; 3] = [SIGSEGV, SIGBUS, if cfg!(target_arch = "aarch64") { SIGTRAP } else { SIGILL }];
/// How far from the stack pointer an instruction that makes a frame may reach.
const REACH: usize = 4096;

static PREVIOUS_ACTIONS: OnceLock<[sigaction; SIGNALS.len()]> = OnceLock::new();

#[inline]
pub fn install() {
    static INSTALLED: Once = Once::new();
    // SAFETY: zeros are an empty action, and the handler has the form that `SA_SIGINFO` asks for.
    INSTALLED.call_once(|| unsafe {
        // They are kept before the handler can run, which on another thread may be at once.
        PREVIOUS_ACTIONS.get_or_init(|| {
            SIGNALS.map(|signal| {
                let mut previous = zeroed();
                sigaction(signal, null(), &mut previous);
                previous
            })
        });
        let mut action: sigaction = zeroed();
        (action.sa_sigaction, action.sa_flags) = (handle as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
        SIGNALS.into_iter().for_each(|signal| _ = sigaction(signal, &action, null_mut()));
    });
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid record and context, and a catcher outlives the thread's pointer to it.
    unsafe {
        let registers = Registers::of(&mut (*context.cast::<ucontext_t>()).uc_mcontext);
        if let Some(catcher) = CATCHER.get().as_ref().filter(|_| !is_sent(&*info))
            && let Some(fault) = as_trap(signal, (*info).si_addr().addr(), &registers, catcher)
        {
            catcher.fault.set(Some(fault));
            *registers.instruction = land as *const () as u64;
            *registers.first_argument = std::ptr::from_ref(&catcher.landing).expose_provenance() as u64;
        } else {
            pass_on(signal, info, context);
        }
    }
}

/// Whether a process sent the signal, and no instruction raised it.
fn is_sent(info: &siginfo_t) -> bool {
    info.si_code <= 0
}

fn as_trap(signal: c_int, address: usize, registers: &Registers<'_>, catcher: &Catcher) -> Option<Fault> {
    let instruction = *registers.instruction as usize;
    let code = code_map::classify(instruction)?;
    let accessed = matches!(signal, SIGSEGV | SIGBUS).then_some(address);
    // All between the two stack pointers would be accessible if the stack had not ended.
    let top = *registers.stack_pointer as usize;
    let frames = top.saturating_sub(REACH)..top.saturating_add(REACH).max(catcher.landing.stack_pointer.get());
    let code = if accessed.is_some_and(|address| frames.contains(&address)) { TrapCode::StackOverflow } else { code? };
    Some(Fault { code, instruction: Some(instruction), accessed })
}

/// Does what would have happened without our handler.
unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let actions = SIGNALS.into_iter().zip(PREVIOUS_ACTIONS.get().into_iter().flatten());
    let Some((_, previous)) = actions.into_iter().find(|each| each.0 == signal) else { return };
    // SAFETY: the action's flags say which form its handler has.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_IGN if is_sent(&*info) => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                // An instruction that faulted does so again, which leaves the truest core dump.
                if is_sent(&*info) {
                    libc::raise(signal);
                }
            }
            handler => {
                if previous.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                // Returning from this handler restores the mask.
                libc::pthread_sigmask(libc::SIG_BLOCK, &previous.sa_mask, null_mut());
                if previous.sa_flags & libc::SA_SIGINFO == 0 {
                    transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
                } else {
                    transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(handler)(
                        signal, info, context,
                    );
                }
            }
        }
    }
}
