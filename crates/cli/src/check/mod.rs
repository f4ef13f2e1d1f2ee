//! `redop check`: a first run of the collectives on new hardware. One failure does not hide the other results.

mod trial;

use std::io::Write;
use std::time::Duration;

use comfy_table::{Table, presets};
use redop_collectives::__private::{Kind, assumptions, link, prediction};
use redop_collectives::{Algorithm, Communicator, Config};
use redop_runtime::{Device, inspect};

use crate::{Error, doctor};
use trial::{Outcome, Trial};

#[derive(clap::Args)]
pub struct Options {
    /// The GPU of each rank [default: every GPU, or two ranks on the only one]
    #[arg(long, value_delimiter = ',')]
    gpus: Vec<usize>,
    /// The sizes of the messages, in KiB
    #[arg(long, value_delimiter = ',', default_value = "4,256,16384", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    kib: Vec<u32>,
    /// The calls that are timed for each figure
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    calls: u32,
}

pub fn run(options: &Options, out: &mut impl Write) -> Result<(), Error> {
    writeln!(out, "redop   {}", env!("CARGO_PKG_VERSION"))?;
    doctor::run(out)?;
    if !Device::best()?.is_gpu() {
        return Err(redop_runtime::Error::NeedsGpu { action: "checking the collectives" }.into());
    }
    let count = inspect::gpus()?.len();
    for from in 0..count {
        let links = (0..count).map(|to| link(from, to)).collect::<Result<Vec<_>, _>>()?;
        writeln!(out, "links   from GPU {from}: {}", links.join(", "))?;
    }
    let gpus = match count {
        _ if !options.gpus.is_empty() => options.gpus.clone(),
        1 => vec![0, 0],
        _ => (0..count).collect(),
    };
    writeln!(out, "ranks   on GPUs {gpus:?}")?;
    let mut ranks = Ranks::join(&gpus)?;
    writeln!(out, "model   {}\n", assumptions(&ranks.0[0]))?;

    let mut failures = 0;
    for kind in [Kind::ReduceScatter, Kind::AllReduce, Kind::AllGather, Kind::AllToAll] {
        let trial_of = |&kib: &u32| Trial {
            kind,
            len: (kib as usize * 256).next_multiple_of(gpus.len()),
            calls: options.calls,
        };
        let trials: Vec<Trial> = options.kib.iter().map(trial_of).collect();
        let title = format!("{}, µs (model)", trials[0].name());
        let sizes = options.kib.iter().map(|kib| format!("{kib} KiB"));
        let (mut table, mut notes) = (Table::new(), String::new());
        table.load_preset(presets::NOTHING).set_header([title].into_iter().chain(sizes));
        for &algorithm in Algorithm::ALL {
            let mut row = vec![algorithm.to_string()];
            for &trial in &trials {
                row.push(ranks.cell(trial, algorithm).or_else(|problem| {
                    failures += 1;
                    notes += &format!("{algorithm}, {} elements: {problem}\n", trial.len);
                    // A communicator that has failed serves no more calls.
                    ranks = Ranks::join(&gpus)?;
                    Ok::<_, Error>("FAILED".into())
                })?);
            }
            table.add_row(row);
        }
        writeln!(out, "{}\n{notes}", table.trim_fmt())?;
    }
    if failures > 0 {
        return Err(Error::ChecksFailed { failures });
    }
    Ok(writeln!(out, "Every result was right. A dash is a call that the algorithm does not serve here.")?)
}

struct Ranks(Vec<Communicator>);

impl Ranks {
    fn join(gpus: &[usize]) -> Result<Self, Error> {
        let devices = gpus.iter().map(|&gpu| Device::gpu(gpu)).collect::<Result<Vec<_>, _>>()?;
        let config = Config::default().with_varying_sums(true).with_timeout(Duration::from_secs(30));
        Ok(Self(Communicator::local(&devices, config)?))
    }

    /// The slowest rank's time beside the model's, or else what went wrong.
    fn cell(&mut self, trial: Trial, algorithm: Algorithm) -> Result<String, String> {
        let Ok(predicted) = prediction(&self.0[0], trial.kind, trial.len, algorithm) else {
            return Ok("-".into());
        };
        let run = move |comm: &mut Communicator| {
            comm.set_algorithm(Some(algorithm));
            trial.run(comm).inspect_err(|_| comm.abort())
        };
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = self.0.iter_mut().map(|comm| scope.spawn(move || run(comm))).collect();
            threads.into_iter().map(|thread| thread.join().expect("a trial does not panic")).collect()
        });
        let (mut slowest, mut problems) = (0.0f64, Vec::new());
        for outcome in outcomes {
            match outcome {
                Ok(Outcome::Right { microseconds }) => slowest = slowest.max(microseconds),
                Ok(Outcome::Wrong { rank, index, found, expected }) => {
                    problems.push(format!("rank {rank} has {found} at {index}, and not {expected}"));
                }
                Err(error) => problems.push(error.to_string()),
            }
        }
        problems.dedup();
        if problems.is_empty() {
            Ok(format!("{slowest:.1} ({predicted:.1})"))
        } else {
            Err(problems.join("; "))
        }
    }
}
