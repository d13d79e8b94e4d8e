//! An output folder that one process holds, and in which earlier work is kept from harm.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::checkpoint::{self, Checkpoint};
use super::file::TEMPORARY_PREFIX;
use super::{Summary, check_writable};

const LOCK: &str = ".lock";

/// The files of a render.
const FILES: [&str; 9] = [
    checkpoint::FILE_NAME,
    "render.exr",
    "summary.json",
    "image.png",
    "variance.png",
    "ess.png",
    "sheet.png",
    super::bias::MAP_FILE,
    super::learned::SHEET_FILE,
];

/// A render that took this many seconds is never overwritten unasked.
pub const LONG_SECONDS: f64 = 60.0;

/// Nor is one that took this many, by one that takes less than half as long.
const NOTICEABLE_SECONDS: f64 = 1.0;

pub struct Folder {
    pub path: PathBuf,
    /// The system frees the lock when the process ends, however it does.
    _lock: File,
}

impl Folder {
    /// Creates a folder and locks it, or fails if another process holds it.
    pub fn claim(path: &Path) -> Result<Self> {
        Self::lock(path, File::try_lock)
    }

    /// As [`Self::claim`], but waits for the other process.
    pub fn await_turn(path: &Path) -> Result<Self> {
        Self::lock(path, |file| file.lock().map_err(TryLockError::Error))
    }

    fn lock(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self> {
        check_writable(path)?;
        let file = File::options().write(true).create(true).truncate(false).open(path.join(LOCK));
        let file = file.with_context(|| format!("cannot write to {}", path.display()))?;
        match lock(&file) {
            Ok(()) => sweep(path),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another mistrace is writing to {}; wait for it, or choose another folder with -o",
                    path.display()
                )
            }
            // Some cluster file systems have no locks. Each file is still replaced whole.
            Err(TryLockError::Error(_)) => {}
        }
        Ok(Self { path: path.to_owned(), _lock: file })
    }

    /// Makes way for a render that will take about so many seconds. If the one that is there is worth keeping, moves it
    /// to a new folder `earlier-N` within this one, and returns that.
    pub fn set_aside(&self, new_seconds: f64) -> Result<Option<PathBuf>> {
        let seconds = match Checkpoint::open(&self.path) {
            Ok(Some(checkpoint)) => checkpoint.record().seconds,
            Ok(None) => Summary::read(&self.path).map_or(0.0, |summary| summary.seconds),
            // A newer release may be able to read it.
            Err(_) => f64::INFINITY,
        };
        if seconds < (2.0 * new_seconds).clamp(NOTICEABLE_SECONDS, LONG_SECONDS) {
            return Ok(None);
        }
        let mut names = (1u32..).map(|number| self.path.join(format!("earlier-{number}")));
        let aside = names.find(|path| path.symlink_metadata().is_err()).context("no free name")?;
        let shift = |name| unless_missing(fs::rename(self.path.join(name), aside.join(name)));
        let moved = fs::create_dir(&aside).and_then(|()| FILES.into_iter().try_for_each(shift));
        moved.with_context(|| format!("cannot move the earlier render to {}", aside.display()))?;
        Ok(Some(aside))
    }

    /// Makes the next `--resume` start afresh.
    pub fn forget_checkpoint(&self) -> Result<()> {
        let path = self.path.join(checkpoint::FILE_NAME);
        unless_missing(fs::remove_file(&path)).with_context(|| format!("cannot remove {}", path.display()))
    }
}

/// A file that is not there needs no moving or removing.
fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Removes the half-written files of a process that was killed.
fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::write_json;

    #[test]
    fn only_work_that_took_time_is_set_aside() {
        for (old, new, is_kept) in [(0.5, 0.01, false), (5.0, 4.0, false), (5.0, 2.0, true), (60.0, 3600.0, true)] {
            let root = tempfile::tempdir().unwrap();
            let folder = Folder::claim(root.path()).unwrap();
            for name in ["earlier-1", "earlier-2"] {
                write_json(&root.path().join("summary.json"), &Summary { seconds: old, ..Summary::default() }).unwrap();
                assert_eq!(folder.set_aside(new).unwrap(), is_kept.then(|| root.path().join(name)));
                assert_eq!(Summary::read(&root.path().join(name)).is_ok(), is_kept);
            }
        }
    }

    #[test]
    fn a_folder_has_one_holder_who_clears_up_after_a_kill() {
        let root = tempfile::tempdir().unwrap();
        let first = Folder::claim(root.path()).unwrap();
        let partial = root.path().join(format!("{TEMPORARY_PREFIX}abc"));
        fs::write(&partial, "").unwrap();
        assert!(Folder::claim(root.path()).is_err() && partial.exists());
        drop(first);
        assert!(Folder::await_turn(root.path()).is_ok() && !partial.exists());
    }
}
