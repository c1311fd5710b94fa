//! What a language runtime does with the JIT: many modules, threads and traps.

#![allow(unsafe_code)]

mod modules;
mod trap_order;
mod traps;

use tinsmith::{Engine, Level, Module, ModuleId, Options, text};

const LEVELS: [Level; 4] = [Level::O0, Level::O1, Level::O2, Level::O3];

/// How often random and repeated things are tried. An emulator runs the other targets' tests.
const ROUNDS: i64 = if cfg!(target_arch = "x86_64") { 300 } else { 40 };

type Unary = unsafe extern "C-unwind" fn(i64) -> i64;

fn module(text: &str) -> Module {
    text::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

fn engine_with(level: Level, text: &str) -> (Engine, ModuleId) {
    let engine = Engine::new(Options { level, verify: true, ..Options::for_host() });
    let id = engine.add(module(text)).unwrap();
    (engine, id)
}

fn call(engine: &Engine, name: &str, argument: i64) -> i64 {
    // SAFETY: the tests' functions touch only their own memory.
    unsafe { engine.function::<Unary>(name).unwrap()(argument) }
}

/// A function that adds a number to its argument.
fn adder(name: &str, number: i64) -> Module {
    module(&format!("export function {name}(x:i64) -> i64 {{\n y = iadd x, {number}\n return y\n}}"))
}

/// Writable bytes that end where a forbidden page starts.
struct Guarded(*mut u8);

impl Guarded {
    const HALF: usize = 1 << 16;

    fn new() -> Self {
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), 2 * Self::HALF, libc::PROT_NONE, kind, -1, 0);
            assert_eq!(libc::mprotect(start, Self::HALF, libc::PROT_READ | libc::PROT_WRITE), 0);
            Self(start.cast())
        }
    }

    fn end(&self) -> usize {
        self.0.expose_provenance() + Self::HALF
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.0.cast(), 2 * Self::HALF) };
    }
}
