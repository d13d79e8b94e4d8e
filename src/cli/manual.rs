//! `mistrace completions` and `mistrace man`, which are made from the definition of the arguments.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use super::console::Console;
use crate::output::write_with;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mistrace completions bash > ~/.local/share/bash-completion/completions/mistrace
  mistrace completions fish > ~/.config/fish/completions/mistrace.fish")]
pub struct Completions {
    shell: Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mistrace man ~/.local/share/man/man1")]
pub struct Man {
    /// Where the pages go
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn completions(arguments: Completions, mut program: Command, console: &Console) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut program, "mistrace", &mut script);
    console.print(String::from_utf8(script)?);
    Ok(ExitCode::SUCCESS)
}

pub fn man(arguments: Man, program: Command, console: &Console) -> Result<ExitCode> {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    std::iter::once(&program)
        .chain(program.get_subcommands())
        .try_for_each(|each| write_page(&arguments.folder, each))?;
    console.remark(arguments.folder.join("mistrace.1").display());
    Ok(ExitCode::SUCCESS)
}

fn write_page(folder: &Path, command: &Command) -> Result<()> {
    let page = clap_mangen::Man::new(command.clone()).source(concat!("mistrace ", env!("CARGO_PKG_VERSION")));
    write_with(&folder.join(page.get_filename()), |file| Ok(page.render(file)?))
}
