//! Where a command's files go, and what becomes of those that are there.

use std::path::PathBuf;

use anyhow::Result;

use super::console::Console;
use crate::output::{Folder, Owner};

/// The folder that the user has named, or `renders/NAME`.
pub fn output_folder(chosen: Option<&PathBuf>, name: &str) -> PathBuf {
    chosen.cloned().unwrap_or_else(|| PathBuf::from("renders").join(name))
}

/// To be called before a command first writes. Another command's results are always kept. Given the seconds that the
/// new work takes, so is earlier work of the same command that is worth more.
pub fn make_way(folder: &Folder, owner: Owner, new_seconds: Option<f64>, console: &Console) -> Result<()> {
    if let Some(other) = folder.take_over(owner)? {
        let kept = folder.path.join(format!("{other}-*"));
        console.remark(format_args!("the figure and summary of the earlier `{other}` are kept as {}", kept.display()));
    }
    if let Some(aside) = new_seconds.map_or(Ok(None), |seconds| folder.set_aside(owner, seconds))? {
        let aside = aside.display();
        console.remark(format_args!("the earlier results are kept in {aside}; --overwrite would have replaced them"));
    }
    Ok(())
}
