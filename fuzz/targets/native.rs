#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mistrace_fuzz::open("input.toml", bytes));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mistrace_fuzz::mutate_text(data, size, most, seed)
});
