//! What the program prints, and where.

use std::process::{Command, Stdio};

use tempfile::tempdir;

use super::{mistrace, stderr, stdout};

const LINES: [&str; 6] = [
    "render furnace --size 8x8 --spp 2 -o out",
    "merge out -o merged",
    "diff out merged --tolerance 100%",
    "compare furnace --size 8x8 --spp 2 --strategies power --theory-stride 0",
    "probe furnace --size 8x8 --pixel 0,0 --spp 8 --time 1ms",
    "info furnace",
];

#[test]
fn with_quiet_and_json_there_is_nothing_but_the_summary() {
    let home = tempdir().unwrap();
    for line in LINES.into_iter().chain(["lesson"]) {
        let run = mistrace(home.path(), line, &["--quiet", "--json"]).success();
        assert!(stderr(&run).lines().all(|line| line.starts_with("warning: ")), "{line}: {}", stderr(&run));
        assert!(serde_json::from_str::<serde_json::Value>(&stdout(&run)).is_ok(), "{line}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = tempdir().unwrap();
    for line in LINES.into_iter().chain(["lesson", "info furnace --json", "completions bash", "render --help"]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_mistrace"));
        command.current_dir(home.path()).args(line.split(' ')).stdin(Stdio::null());
        assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success(), "{line}");
    }
}

#[test]
fn no_color_wins_over_forced_colour() {
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mistrace"));
        let help = command.arg("--help").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).output().unwrap();
        assert_eq!(help.stdout.contains(&0x1b), is_coloured);
    }
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    let home = tempdir().unwrap();
    for shell in ["bash", "fish", "zsh", "powershell"] {
        assert!(stdout(&mistrace(home.path(), "completions", &[shell]).success()).contains("theory-stride"), "{shell}");
    }
    mistrace(home.path(), "man pages", &[]).success();
    let page = |name: &str| std::fs::read_to_string(home.path().join("pages").join(name)).unwrap().replace('\\', "");
    assert!(page("mistrace.1").contains("mistrace-probe(1)") && page("mistrace-probe.1").contains("--exceeds"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_picture_that_does_not_fit_in_memory_gets_a_message() {
    let home = tempdir().unwrap();
    for command in ["render", "compare", "probe --strategy auto"] {
        let script = format!("ulimit -v 2000000; exec \"$0\" {command} furnace --size 8000x8000 --spp 1 --threads 1");
        let mut shell = assert_cmd::Command::new("sh");
        let run = shell.current_dir(home.path()).args(["-c", &script, env!("CARGO_BIN_EXE_mistrace")]).assert();
        assert!(stderr(&run.code(1)).contains("smaller --size"), "{command}");
    }
}
