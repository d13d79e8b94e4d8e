//! An output folder that one process holds, and in which earlier work is kept from harm.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::checkpoint::{self, Checkpoint};
use super::file::TEMPORARY_PREFIX;
use super::owner::SHARED_FILES;
use super::{Owner, Summary, check_writable};

const LOCK: &str = ".lock";

/// The files of a render.
const RENDER_FILES: [&str; 9] = [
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

/// Work that took this many seconds is never overwritten unasked.
pub const LONG_SECONDS: f64 = 60.0;

/// Nor is work that took this many, by work that takes less than half as long.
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

    /// Whether a command has ever been given this folder for its output.
    pub(super) fn was_claimed(path: &Path) -> bool {
        path.join(LOCK).exists()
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

    /// Gives `owner` the names that all commands share. Returns the command that had them, whose files are renamed.
    pub fn take_over(&self, owner: Owner) -> Result<Option<Owner>> {
        let other = Owner::of(&self.path).filter(|&other| other != owner);
        let swap = |name| {
            let plain = self.path.join(name);
            other.map_or(Ok(()), |other| unless_missing(fs::rename(&plain, other.displaced(&self.path, name))))?;
            unless_missing(fs::rename(owner.displaced(&self.path, name), plain))
        };
        let swapped = SHARED_FILES.into_iter().try_for_each(swap);
        swapped.with_context(|| format!("cannot rename the files in {}", self.path.display()))?;
        Ok(other)
    }

    /// How long the owner's results here took, and the names of their files. Those of other commands are soon remade.
    fn work_of(&self, owner: Owner) -> (f64, Vec<String>) {
        let render_seconds = || match Checkpoint::open(&self.path) {
            Ok(Some(checkpoint)) => checkpoint.record().seconds,
            Ok(None) => Summary::read(&self.path).map_or(0.0, |summary| summary.seconds),
            // A newer release may be able to read it.
            Err(_) => f64::INFINITY,
        };
        match owner {
            Owner::Render => (render_seconds(), RENDER_FILES.map(String::from).into()),
            Owner::Compare => super::compare::work_in(&self.path),
            _ => (0.0, Vec::new()),
        }
    }

    /// After [`Self::take_over`], makes way for work that will take about so many seconds. If the owner's earlier work
    /// is worth keeping, moves it to a new folder `earlier-N` within this one, and returns that.
    pub fn set_aside(&self, owner: Owner, new_seconds: f64) -> Result<Option<PathBuf>> {
        let (seconds, files) = self.work_of(owner);
        if seconds < (2.0 * new_seconds).clamp(NOTICEABLE_SECONDS, LONG_SECONDS) {
            return Ok(None);
        }
        let mut names = (1u32..).map(|number| self.path.join(format!("earlier-{number}")));
        let aside = names.find(|path| path.symlink_metadata().is_err()).context("no free name")?;
        let shift = |name: &String| unless_missing(fs::rename(self.path.join(name), aside.join(name)));
        let moved = fs::create_dir(&aside).and_then(|()| files.iter().try_for_each(shift));
        moved.with_context(|| format!("cannot move the earlier results to {}", aside.display()))?;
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
                assert_eq!(folder.set_aside(Owner::Render, new).unwrap(), is_kept.then(|| root.path().join(name)));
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
