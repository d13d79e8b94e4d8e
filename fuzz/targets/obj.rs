//! An input is an OBJ file, then `~`, then its material library.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut files = bytes.splitn(2, |&byte| byte == b'~');
    let [obj, mtl] = [(); 2].map(|()| files.next().unwrap_or_default());
    mistrace_fuzz::write("input.mtl", mtl);
    mistrace_fuzz::open("input.obj", obj);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mistrace_fuzz::mutate_text(data, size, most, seed)
});
