//! Slurm's own commands: `sbatch`, `squeue` and `scancel`.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A job, or one task of an array, that is waiting or running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    pub id: u64,
    pub task: Option<u32>,
}

/// The user's jobs whose working folder this is.
pub fn jobs_in(folder: &Path) -> Result<Vec<Job>> {
    let listing =
        call(Command::new("squeue").args(["--me", "--all", "--array", "--noheader", "--format=%F %K %T %Z"]), &[])?;
    Ok(parse_jobs(&listing, &folder.to_string_lossy()))
}

fn parse_jobs(listing: &str, folder: &str) -> Vec<Job> {
    let job = |line: &str| {
        let [id, task, state, place] = line.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
        // A job that is completing has been cancelled or has ended, and will do no more work.
        (place == folder && state != "COMPLETING").then_some(Job { id: id.parse().ok()?, task: task.parse().ok() })
    };
    listing.lines().filter_map(job).collect()
}

/// Submits a script and returns its job's id. Of two options that clash, the later wins.
pub fn submit(options: &[OsString], script: &[u8]) -> Result<u64> {
    let answer = call(Command::new("sbatch").args(options).arg("--parsable"), script)?;
    let id = answer.lines().last().and_then(|line| line.split(';').next()?.trim().parse().ok());
    id.with_context(|| format!("sbatch gave no job id, but `{}`", answer.trim()))
}

pub fn cancel(job: Job) -> Result<()> {
    call(Command::new("scancel").arg(job.id.to_string()), &[]).map(drop)
}

/// Returns the command's output. What it says on standard error goes straight to the user.
fn call(command: &mut Command, input: &[u8]) -> Result<String> {
    let name = command.get_program().display().to_string();
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child =
        child.with_context(|| format!("cannot run {name}; --slurm needs a machine with Slurm's commands"))?;
    // A command that ends without reading explains itself by its status.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{name} failed ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// One word for the shell, whatever it holds.
pub fn quoted(word: impl AsRef<OsStr>) -> Vec<u8> {
    let pieces: Vec<_> = word.as_ref().as_encoded_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
}

/// The option that sends a job's messages to `pattern` within a folder. Slurm reads `%` in the folder's name as a
/// pattern too, and has no way to write a backslash beside a pattern; such a folder gets no log.
pub fn log_option(folder: &Path, pattern: &str) -> OsString {
    match folder.to_str().filter(|folder| !folder.contains('\\')) {
        Some(folder) => format!("--output={}/{pattern}", folder.replace('%', "%%")).into(),
        None => "--output=/dev/null".into(),
    }
}

/// Tasks as `--array` takes them, such as `0-3,7`.
pub fn ranges(tasks: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    tasks.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_live_jobs_of_the_folder_count() {
        let listing = "7 0 RUNNING /a b\n7 1 COMPLETING /a b\n8 N/A PENDING /a b\n9 2 RUNNING /a\nCLUSTER: x\n";
        assert_eq!(parse_jobs(listing, "/a b"), [Job { id: 7, task: Some(0) }, Job { id: 8, task: None }]);
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(quoted("it's $HOME"), br"'it'\''s $HOME'");
        assert_eq!(log_option(Path::new("/100%a"), "%a/log"), "--output=/100%%a/%a/log");
        assert_eq!(ranges(&[0, 1, 2, 4, 6, 7]), "0-2,4,6-7");
    }
}
