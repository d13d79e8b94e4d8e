//! `mistrace render --slurm`: the shards as a job array, and their merge as a job that depends on it.
//!
//! Each job runs the user's own command again, with `--task` added. There is no state but the checkpoints and the
//! queue, in which our jobs are known by their working folder.

mod queue;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;

use self::queue::quoted;
use super::console::Console;
use super::render::Request;
use super::{merge, session, stored};
use crate::job::Shard;
use crate::output::{Checkpoint, Folder, Record, Summary, check_writable};

#[derive(clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "Long renders")]
pub struct Arguments {
    /// Submit N shards and their merge to Slurm; run it again to submit whatever is missing
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MAX_COUNT)))]
    pub slurm: Option<u32>,

    /// With --slurm, wait until the merged render is there
    #[arg(long, requires = "slurm")]
    wait: bool,

    /// With --slurm, options for sbatch
    #[arg(last = true, value_name = "SBATCH_OPTIONS", requires = "slurm")]
    sbatch: Vec<OsString>,

    /// What this process is within a submission: the shard of that number, or the merge if it is N.
    #[arg(long, hide = true, requires = "slurm")]
    task: Option<u32>,
}

pub fn run(request: Request, count: u32, console: &Console) -> Result<ExitCode> {
    let arguments = request.arguments;
    match arguments.slurm.task {
        None => Submission::new(request, count)?.run(console),
        Some(index) if index < count => {
            let shard = Shard { index, count };
            // A task that was cancelled may still be saving.
            let folder = Folder::await_turn(&request.folder_of(shard))?;
            request.render(folder, Some(shard), true, console)
        }
        Some(_) => {
            let submission = Submission::new(request, count)?;
            submission.check_shards()?;
            let folders = submission.shards().map(|shard| submission.request.folder_of(shard)).collect();
            let (output, style) = (Some(submission.request.folder), arguments.style.clone());
            merge::run(
                merge::Arguments { folders, output, complete: true, overwrite: arguments.overwrite, style },
                console,
            )
        }
    }
}

struct Submission<'a> {
    request: Request<'a>,
    count: u32,
    /// The folder of the shards' folders, and the jobs' working folder.
    home: PathBuf,
}

impl<'a> Submission<'a> {
    fn new(request: Request<'a>, count: u32) -> Result<Self> {
        request.target_of(Some(Shard { index: 0, count }))?;
        let home = request.shards_folder(count);
        check_writable(&home)?;
        Ok(Self { home: home.canonicalize()?, request, count })
    }

    fn shards(&self) -> impl Iterator<Item = Shard> + use<> {
        let count = self.count;
        (0..count).map(move |index| Shard { index, count })
    }

    /// The shard's record if it has reached its target. One of another render is an error.
    fn finished(&self, shard: Shard) -> Result<Option<Record>> {
        let (request, target) = (&self.request, self.request.target_of(Some(shard))?);
        let checkpoint = stored::open_to_resume(&request.folder_of(shard), &request.recipe, request.part(Some(shard)));
        let checkpoint = checkpoint.map_err(|error| anyhow!("{error:#}\n--overwrite starts all shards afresh"))?;
        let is_done = |record: &Record| record.is_finished && record.target == target;
        Ok(checkpoint.map(|checkpoint| checkpoint.record().clone()).filter(is_done))
    }

    /// The shards that are unfinished, and the samples of the others.
    fn survey(&self) -> Result<(Vec<u32>, u64)> {
        let (mut unfinished, mut samples) = (Vec::new(), 0);
        for shard in self.shards() {
            match self.finished(shard)? {
                Some(record) => samples += record.samples,
                None => unfinished.push(shard.index),
            }
        }
        Ok((unfinished, samples))
    }

    /// The samples of all shards, or an error that names those which are unfinished.
    fn check_shards(&self) -> Result<u64> {
        match self.survey()? {
            (unfinished, samples) if unfinished.is_empty() => Ok(samples),
            (unfinished, _) => bail!(
                "unfinished shards: {} (of {}). Their logs are under {}; the same command submits them again",
                queue::ranges(&unfinished),
                self.count,
                self.home.display()
            ),
        }
    }

    /// Whether the output folder holds the merge of these shards, with so many samples.
    fn is_merged(&self, samples: u64) -> bool {
        let request = &self.request;
        let Ok(Some(checkpoint)) = Checkpoint::open(&request.folder) else { return false };
        let Record { recipe, parts, samples: merged, .. } = checkpoint.record();
        let is_of_these = parts.iter().copied().eq(self.shards().map(|shard| request.part(Some(shard))));
        is_of_these && *merged == samples && recipe.differences(&request.recipe).is_empty()
    }

    fn run(&self, console: &Console) -> Result<ExitCode> {
        let has_jobs = self.submit(console)?;
        let folder = &self.request.folder;
        if has_jobs {
            if !self.request.arguments.slurm.wait {
                return Ok(ExitCode::SUCCESS);
            } else if !self.wait(console)? {
                console.remark("the jobs go on; the same command waits for them again");
                return Ok(console.exit_code());
            } else if !self.is_merged(self.check_shards()?) {
                bail!("the merge failed; its log is {}", folder.join("merge.log").display());
            }
        }
        session::report(&Summary::read(folder)?, folder, console)?;
        Ok(ExitCode::SUCCESS)
    }

    /// Submits what is neither done nor queued. Returns false if the merged render is there already.
    fn submit(&self, console: &Console) -> Result<bool> {
        let _turn = Folder::await_turn(&self.home)?;
        // The queue comes first: a shard that ends in between is then seen to be finished.
        let (tasks, merges): (Vec<_>, Vec<_>) =
            queue::jobs_in(&self.home)?.into_iter().partition(|job| job.task.is_some());
        if self.request.arguments.overwrite {
            ensure!(tasks.is_empty(), "job {} is still at work on these shards; cancel it first", tasks[0].id);
            for shard in self.shards() {
                Folder::await_turn(&self.request.folder_of(shard))?.forget_checkpoint()?;
            }
        }
        let (mut missing, samples) = self.survey()?;
        if missing.is_empty() && self.is_merged(samples) {
            console.remark("all shards are finished and merged; there is nothing to submit");
            return Ok(false);
        }
        let queued: BTreeSet<_> = tasks.iter().filter_map(|job| job.task).collect();
        missing.retain(|index| !queued.contains(index));

        let mut arrays: BTreeSet<_> = tasks.iter().map(|job| job.id).collect();
        if !missing.is_empty() {
            for &index in &missing {
                check_writable(&self.request.folder_of(Shard { index, count: self.count }))?;
            }
            let (log, array) = (queue::log_option(&self.home, "%a/slurm.log"), queue::ranges(&missing));
            arrays.insert(self.submit_job(
                "mistrace",
                log,
                Some(format!("--array={array}")),
                "\"$SLURM_ARRAY_TASK_ID\"",
            )?);
            // A merge that is waiting knows nothing of the new tasks.
            merges.iter().try_for_each(|&job| queue::cancel(job))?;
        }
        let merge = match merges.first() {
            Some(job) if missing.is_empty() => job.id,
            _ => {
                let log = queue::log_option(&self.request.folder.canonicalize()?, "merge.log");
                let ids: String = arrays.iter().map(|id| format!(":{id}")).collect();
                // After any end: `afterok` would leave it in the queue for ever once a task has failed.
                let dependency = (!ids.is_empty()).then(|| format!("--dependency=afterany{ids}"));
                self.submit_job("mistrace-merge", log, dependency, &self.count.to_string())?
            }
        };
        self.announce(&missing, &arrays, merge, console).map(|()| true)
    }

    fn announce(&self, submitted: &[u32], arrays: &BTreeSet<u64>, merge: u64, console: &Console) -> Result<()> {
        let shards = match submitted {
            [] => "no shard is missing".to_owned(),
            _ => format!("submitted shards {} of {}", queue::ranges(submitted), self.count),
        };
        let jobs = arrays.iter().map(|id| format!("array job {id}, ")).collect::<String>();
        let text = format!("{shards}: {jobs}merge job {merge}");
        if !console.json {
            console.print(text);
        } else if self.request.arguments.slurm.wait {
            // Standard output is kept for the render's summary.
            console.remark(text);
        } else {
            console.summary(&json!({ "submitted": submitted, "array_jobs": arrays, "merge_job": merge }))?;
        }
        Ok(())
    }

    /// The user's options override our name and log, but not what the jobs rely on. `task` is a word of shell code.
    fn submit_job(&self, name: &str, log: OsString, needed: Option<String>, task: &str) -> Result<u64> {
        let mut options = vec![format!("--job-name={name}").into(), log, "--open-mode=append".into()];
        options.extend(self.request.arguments.slurm.sbatch.iter().cloned());
        options.extend(["--chdir".into(), self.home.clone().into()]);
        options.extend(needed.map(OsString::from));

        let arguments = std::env::args_os().skip(1).take_while(|argument| argument != "--");
        let words: Vec<_> = std::iter::once(std::env::current_exe()?.into()).chain(arguments).map(quoted).collect();
        let script: [&[u8]; 7] = [
            b"#!/bin/sh\nexport RAYON_NUM_THREADS=\"$SLURM_CPUS_ON_NODE\"\ncd ",
            &quoted(std::env::current_dir()?),
            b" && exec ",
            &words.join(&b' '),
            b" --task ",
            task.as_bytes(),
            b"\n",
        ];
        queue::submit(&options, &script.concat())
    }

    /// Returns once our jobs have left the queue, or false if it is interrupted.
    fn wait(&self, console: &Console) -> Result<bool> {
        const MOST_FAILURES: u32 = 10;
        console.catch_interrupts();
        let mut failures = 0;
        loop {
            // The scheduler is shared, so it is asked less often as time goes on.
            let pause = (console.started.elapsed() / 20).clamp(Duration::from_secs(1), Duration::from_secs(60));
            let next = Instant::now() + pause;
            while Instant::now() < next {
                if console.is_interrupted() {
                    return Ok(false);
                }
                std::thread::sleep(Duration::from_millis(100));
            }
            match queue::jobs_in(&self.home) {
                Ok(jobs) if jobs.is_empty() => return Ok(true),
                Ok(_) => failures = 0,
                Err(error) if failures == MOST_FAILURES => return Err(error),
                Err(_) => failures += 1,
            }
        }
    }
}
