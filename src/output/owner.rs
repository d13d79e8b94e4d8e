//! Which command a folder's results belong to.
//!
//! All commands write files of the same few names. When two share a folder, the later has the plain names, and the
//! earlier's files wait under names such as `render-sheet.png`.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::summary::{SUMMARY_FILE, read_json};

pub(super) const SHARED_FILES: [&str; 3] = ["sheet.png", "report.html", SUMMARY_FILE];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// `render` or `merge`.
    Render,
    Compare,
    Diff,
    Probe,
    Lesson,
    /// `lesson all`.
    Course,
}

impl Owner {
    /// Whose the plain names are, to judge by a field that only its summary has.
    pub(super) fn of(folder: &Path) -> Option<Self> {
        use Owner::*;
        let summary: Value = read_json(&folder.join(SUMMARY_FILE)).ok()?;
        let marks = [
            (Render, "rel_mse"),
            (Compare, "strategies"),
            (Diff, "whole"),
            (Probe, "pixel"),
            (Lesson, "lesson"),
            (Course, "lessons"),
        ];
        marks.into_iter().find(|(_, field)| summary.get(field).is_some()).map(|(owner, _)| owner)
    }

    /// Where one of its shared files waits while another command has the plain name.
    pub(super) fn displaced(self, folder: &Path, name: &str) -> PathBuf {
        folder.join(format!("{self}-{name}"))
    }

    /// Where its summary is now.
    pub(super) fn summary_in(self, folder: &Path) -> PathBuf {
        Some(self.displaced(folder, SUMMARY_FILE)).filter(|path| path.exists()).unwrap_or(folder.join(SUMMARY_FILE))
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
