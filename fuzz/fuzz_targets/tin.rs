//! Fuzzes the reader of the `.tin` text form.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tinsmith_fuzz::check_reader(tinsmith_ir::text::parse, input));
