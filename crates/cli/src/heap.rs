//! Tunes glibc's `malloc` for a process that lives a few milliseconds.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// Grows a block by moving it. `realloc` would hold the lock of the thread that made the block while it copies.
struct WithoutRealloc;

#[global_allocator]
static ALLOCATOR: WithoutRealloc = WithoutRealloc;

// SAFETY: each call goes to `System` unchanged, and the trait's own `realloc` is made of them.
unsafe impl GlobalAlloc for WithoutRealloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Has `malloc` grow each thread's heap in large steps, where it would make a system call for every few pages.
///
/// Huge pages are not asked for: in a virtual machine, their first touch stalls for as long as they save.
pub fn grow_in_large_steps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the one pointer is to a local.
    unsafe {
        const HEAP_STEP: libc::c_int = 64 << 20;
        let is_unlimited = |resource| {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(resource, &mut limit) == 0 && limit.rlim_cur == libc::RLIM_INFINITY
        };
        // Under a limit on memory, `malloc` fails if it cannot have a whole step.
        if is_unlimited(libc::RLIMIT_DATA) && is_unlimited(libc::RLIMIT_AS) {
            libc::mallopt(libc::M_TOP_PAD, HEAP_STEP);
        } else {
            // A thread that finds no room for a heap of its own would map a page for each allocation.
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

/// Makes `malloc` reuse its pages, where it would hand them back and fault in others.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 1 << 30)] {
        // SAFETY: it takes no pointer.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}
