//! Links the command at a fixed address, as GCC's compilers are. Relocating it would take a seventh of its start-up.

fn main() {
    let is_set_to = |name, value| std::env::var(name).is_ok_and(|actual| actual == value);
    // rustc links a static build with `-static-pie`, and with both flags it crashes as it starts.
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is_set_to("CARGO_CFG_TARGET_OS", "linux") && is_set_to("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
