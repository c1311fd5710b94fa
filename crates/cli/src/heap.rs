//! Tunes glibc's `malloc` for a process that lives a few milliseconds.

#![allow(unsafe_code)]

/// Has `malloc` take its first pages 2 MiB at a time. Faulting them in one by one takes a fifth of a compile.
pub fn use_huge_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: nothing is allocated yet, and the advice changes no contents.
    unsafe {
        const HUGE_PAGE: usize = 2 << 20;
        /// Enough for a tiny input, which is done sooner than a huge page is cleared.
        const SMALL_PAGES: usize = 128 << 10;
        /// In a virtual machine, the first touch of a huge page can cost more than it saves.
        const MOST_HUGE_PAGES: usize = 3;
        const HEAP_STEP: libc::c_int = 64 << 20;
        let is_unlimited = |resource| {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(resource, &mut limit) == 0 && limit.rlim_cur == libc::RLIM_INFINITY
        };
        // Under a limit on memory, `malloc` fails if it cannot have a whole step.
        if !is_unlimited(libc::RLIMIT_DATA) || !is_unlimited(libc::RLIMIT_AS) {
            // A thread that finds no room for a heap of its own would map a page for each allocation.
            libc::mallopt(libc::M_ARENA_MAX, 1);
            return;
        }
        let end = libc::sbrk(0) as usize;
        let first_huge_page = (end + SMALL_PAGES).next_multiple_of(HUGE_PAGE);
        libc::sbrk((first_huge_page - SMALL_PAGES - end) as isize);
        libc::mallopt(libc::M_TOP_PAD, HEAP_STEP);
        libc::free(std::hint::black_box(libc::malloc(1)));
        libc::madvise(first_huge_page as *mut _, MOST_HUGE_PAGES * HUGE_PAGE, libc::MADV_HUGEPAGE);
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
