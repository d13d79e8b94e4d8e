#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mistrace_fuzz::open_image(bytes));
