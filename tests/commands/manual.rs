//! Runs every `mistrace` command in the README, the docs and the help texts, on a small picture with few samples.
//!
//! A page's commands run in order in one folder. Lessons and Slurm's jobs stop once their arguments are accepted:
//! `tests/external` runs those.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tempfile::tempdir;

use super::diff::export;
use super::{mistrace, stderr, stdout};

/// The scene of the reader's own that the examples speak of.
const ROOM: &str = r#"<scene version="3.0.0"><shape type="sphere"/><emitter type="constant"/></scene>"#;
const SIZE: &str = "16x12";

/// The commands in a text's blocks of shell code, its spans of code and its examples of help.
fn commands(text: &str) -> Vec<String> {
    let text = text.replace("\\\n", " ").replace("cargo run --release --", "mistrace");
    let in_spans = text.split('`').filter(|span| span.split(' ').count() > 2 && !span.contains('\n'));
    let in_blocks = text.split("```sh").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    let in_help = text.split("Examples:").skip(1).flat_map(str::lines).map(str::trim);
    let lines = in_blocks.chain(in_spans).chain(in_help).filter_map(|line| line.strip_prefix("mistrace "));
    lines.map(|line| line.split(['#', '>', '|']).next().unwrap().replace('~', "home")).collect()
}

fn words(line: &str) -> Vec<String> {
    let pieces = line.split('"').enumerate();
    let words =
        pieces.flat_map(|(at, piece)| if at % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
    words.map(|word| word.replace("SCENE", "room.xml").replace("COMMAND", "render")).collect()
}

fn shrink(words: &mut Vec<String>) {
    let small = [
        ("--size", SIZE),
        ("--spp", "16"),
        ("--time", "20ms"),
        ("--pixel", "8,6"),
        ("--inset", "4,4,4"),
        ("--crop", "2,2,4x4"),
    ];
    for at in 1..words.len() {
        small.iter().find(|(flag, _)| *flag == words[at - 1]).inspect(|(_, value)| words[at] = value.to_string());
    }
    let has = |words: &[String], flag: &str| words.iter().any(|word| word == flag);
    let needed = match words[0].as_str() {
        "render" | "compare" if !has(words, "--from") => &small[..2],
        "probe" => &small[..3],
        _ => &[],
    };
    for &(flag, value) in needed {
        if !has(words, flag) {
            words.splice(1..1, [flag.into(), value.into()]);
        }
    }
}

/// Makes the renders and images that a command reads and that no earlier one has made, and expands `*`.
fn provide(home: &Path, words: Vec<String>) -> Vec<String> {
    let (mut is_input, mut expanded) = (false, Vec::new());
    for (seed, word) in words.into_iter().enumerate() {
        let opens = ["diff", "merge", "--from", "--reference"].contains(&word.as_str());
        is_input &= !word.starts_with('-');
        let path = home.join(word.replace('*', "0"));
        if is_input && !path.exists() {
            let folder = if path.extension().is_some() { home.join("made") } else { path.clone() };
            let line = format!("render room.xml --size {SIZE} --spp 16 --seed {seed} -o");
            mistrace(home, &line, &[folder.to_str().unwrap()]).success();
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match path.extension() {
                Some(extension) if extension == "exr" => drop(fs::copy(folder.join("render.exr"), &path).unwrap()),
                Some(_) => export(&folder, 1.0, &path),
                None => {}
            }
        }
        expanded.push(word.replace('*', "0"));
        is_input |= opens;
    }
    expanded
}

/// Returns how many commands the page has.
fn run_page(name: &str, text: &str) -> usize {
    let home = tempdir().unwrap();
    fs::write(home.path().join("room.xml"), ROOM).unwrap();
    for (file, scene) in
        text.split("```toml\n# ").skip(1).filter_map(|block| block.split("```").next()?.split_once('\n'))
    {
        fs::write(home.path().join(file), scene).unwrap();
    }
    let lines = commands(text);
    for line in &lines {
        let mut words = provide(home.path(), words(line));
        shrink(&mut words);
        let (codes, hint) = match words[0].as_str() {
            _ if line.contains("--slurm") => (&[1][..], "cannot run squeue"),
            "lesson" if words.len() > 1 => {
                words.push("-Dstop-here=1".into());
                (&[1][..], "`stop-here`")
            }
            "diff" => (&[0, 1, 3][..], ""),
            _ => (&[0][..], ""),
        };
        // Without a path, no job can reach a real cluster.
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_mistrace"));
        let run = command.current_dir(home.path()).env("PATH", "").args(&words).assert();
        let (code, message) = (run.get_output().status.code().unwrap(), stderr(&run));
        assert!(codes.contains(&code) && message.contains(hint), "{name}: mistrace {line}\n{words:?}\n{message}");
    }
    lines.len()
}

#[test]
fn every_command_in_the_manual_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = docs.filter(|path| path.is_file()).chain([root.join("README.md")]).collect();
    let run = |page: &PathBuf| run_page(page.to_str().unwrap(), &fs::read_to_string(page).unwrap());
    assert!(pages.par_iter().map(run).sum::<usize>() > 35);
}

#[test]
fn every_help_text_has_examples_that_run() {
    let help = |command: &str| stdout(&mistrace(Path::new("."), command, &["--help"]).success());
    let overview = help("");
    let listed = overview.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    let names: Vec<&str> = listed.filter(|&name| name != "help").chain([""]).collect();
    assert!(names.len() > 7 && names.par_iter().all(|name| run_page(name, &help(name)) > 0));
}
