//! An input is tried as a whole file, and as the content of one, since mutations seldom survive zlib's checksum.

#![no_main]

use std::io::Write;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    mistrace_fuzz::write("input.serialized", bytes);
    mistrace_fuzz::open("second.toml", b"[[objects]]\nfile = 'input.serialized'\npart = 1");

    let mut packer = flate2::write::ZlibEncoder::new(vec![0x1c, 0x04, 4, 0], flate2::Compression::none());
    packer.write_all(bytes).unwrap();
    mistrace_fuzz::open("input.serialized", &packer.finish().unwrap());
});
