//! Writes files whole or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

/// How the name of a file that is still being written begins.
pub(super) const TEMPORARY_PREFIX: &str = ".mistrace-";

/// Writes a file through a temporary one beside it, so that a failure or a kill leaves the old file as it was.
///
/// Missing folders are created.
pub fn write_with(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let attempt = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Opened here, because `tempfile` would make it readable by its owner alone.
        let temporary =
            tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, |path| File::create_new(path))?;
        let mut writer = BufWriter::with_capacity(1 << 16, temporary.as_file());
        write(&mut writer)?;
        writer.into_inner().map_err(|error| error.into_error())?;
        temporary.persist(path).map_err(|error| error.error)?;
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// As [`write_with`], for a large file of exactly this many bytes, whose room on the disk is claimed first.
///
/// That makes the writing quicker, and ext4 then replaces an old file without first sending the new one to the disk.
pub(super) fn write_sized(
    path: &Path,
    bytes: u64,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    write_with(path, |writer| {
        // Not every file system can do it, and a full one will refuse the bytes too.
        _ = fs4::FileExt::allocate(*writer.get_ref(), bytes);
        write(writer)
    })
}

/// Creates a folder and makes sure that it can be written to, so that a bad path fails before the work.
pub fn check_writable(folder: &Path) -> Result<()> {
    let attempt = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    attempt.map(drop).with_context(|| format!("cannot write to {}", folder.display()))
}

/// Writes these bytes as [`write_with`] does.
pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |writer| Ok(writer.write_all(bytes.as_ref())?))
}

/// Writes indented JSON as [`write_with`] does.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_file(path, serde_json::to_string_pretty(value)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        write_file(&path, "old").unwrap();
        let error = write_with(&path, |writer| {
            writer.write_all(&[0; 100_000])?;
            anyhow::bail!("disk full")
        });
        assert!(format!("{:#}", error.unwrap_err()).ends_with("file: disk full"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn files_get_the_usual_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, plain] = ["ours", "plain"].map(|name| folder.path().join(name));
        write_file(&ours, "").unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!(fs::metadata(ours).unwrap().permissions(), fs::metadata(plain).unwrap().permissions());
    }
}
