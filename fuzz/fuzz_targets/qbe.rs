//! Fuzzes the reader of QBE IL.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tinsmith_fuzz::check_reader(tinsmith_qbe::read, input));
