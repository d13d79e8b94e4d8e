//! Tests of the commands, which run the real program.

mod bad_input;
mod bias;
mod compare;
mod diff;
mod folders;
mod lesson;
mod manual;
mod merge;
mod probe;
mod resume;
mod terminal;

use std::path::Path;

/// Runs the program in a folder. The words of `line` are its first arguments.
fn mistrace(folder: &Path, line: &str, more: &[&str]) -> assert_cmd::assert::Assert {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_mistrace"));
    command.current_dir(folder).args(line.split_whitespace()).args(more).assert()
}

fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn stdout(run: &assert_cmd::assert::Assert) -> String {
    String::from_utf8_lossy(&run.get_output().stdout).into_owned()
}

fn stderr(run: &assert_cmd::assert::Assert) -> String {
    String::from_utf8_lossy(&run.get_output().stderr).into_owned()
}
