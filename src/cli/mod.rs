//! The command line. Only this module prints or decides an exit status.

mod arguments;
mod compare;
mod console;
mod diff;
mod folder;
mod info;
mod lesson;
mod manual;
mod merge;
mod probe;
mod render;
mod session;
mod slurm;
mod stored;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// A physically based path tracer that shows its own statistics.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// How many threads to use [default: one for each core]
    #[arg(help_heading = EVERYWHERE)]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,

    /// Also print the summary on standard output, as JSON
    #[arg(long, global = true, help_heading = EVERYWHERE)]
    json: bool,

    /// Print neither progress nor remarks; warnings and errors still appear
    #[arg(short, long, global = true, help_heading = EVERYWHERE)]
    quiet: bool,
}

const EVERYWHERE: &str = "Every command";

const EXAMPLES: &str = "Examples:
  mistrace render veach-mis
  mistrace render room.xml --time 30s -o renders/room
  mistrace compare cornell-box --strategies bsdf,light,power
  mistrace probe cornell-box
  mistrace lesson infinite-variance

The built-in scenes are cornell-box, door-ajar, fog, furnace, lanterns, sunset and veach-mis.";

#[derive(Subcommand)]
enum Command {
    /// Render a scene, with maps of its variance and effective sample size
    Render(render::Arguments),

    /// Set strategies side by side, as a figure and a page that show why one wins
    Compare(compare::Arguments),

    /// Tell whether two renders are the same image, up to noise
    Diff(diff::Arguments),

    /// Pool shards, or renders with different seeds, into one render
    Merge(merge::Arguments),

    /// Say why a pixel is noisy, and how likely a firefly is there
    Probe(probe::Arguments),

    /// Measure and draw one result of the theory, or list them all
    Lesson(lesson::Arguments),

    /// Say what a scene holds, and what was approximated or ignored
    Info(info::Arguments),

    /// Print a script that lets a shell complete these commands
    Completions(manual::Completions),

    /// Write the man pages
    Man(manual::Man),
}

/// Room for reading the most deeply nested files.
const STACK_SIZE: usize = 32 << 20;

/// Runs the program with the process's arguments.
pub fn main() -> ExitCode {
    let started = Instant::now();
    let cli = Cli::parse();
    let console = console::Console { started, json: cli.json, quiet: cli.quiet };
    let threads = cli.threads.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
    let outcome = pool.map_err(anyhow::Error::from).and_then(|pool| pool.install(|| run(cli.command, &console)));
    outcome.unwrap_or_else(|error| {
        console.error(&error);
        ExitCode::FAILURE
    })
}

fn run(command: Command, console: &console::Console) -> Result<ExitCode> {
    match command {
        Command::Render(arguments) => render::run(arguments, console),
        Command::Compare(arguments) => compare::run(arguments, console),
        Command::Diff(arguments) => Ok(diff::run(arguments, console)),
        Command::Merge(arguments) => merge::run(arguments, console),
        Command::Probe(arguments) => probe::run(arguments, console),
        Command::Lesson(arguments) => lesson::run(arguments, console),
        Command::Info(arguments) => info::run(arguments, console),
        Command::Completions(arguments) => manual::completions(arguments, Cli::command(), console),
        Command::Man(arguments) => manual::man(arguments, Cli::command(), console),
    }
}
