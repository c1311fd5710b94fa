//! Links the command at a fixed address, as GCC's compilers are. Relocating it would take a seventh of its start-up.

fn main() {
    let is_set_to = |name, value| std::env::var(name).is_ok_and(|actual| actual == value);
    if is_set_to("CARGO_CFG_TARGET_OS", "linux") && is_set_to("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
