//! Times a collective in redop and in NCCL, with the main flags and columns of nccl-tests.
//! `docs/performance.md` has the method.

mod inputs;
mod nccl;
mod network;
mod rank;

use std::path::PathBuf;
use std::sync::{Barrier, Mutex};

use clap::{Parser, ValueEnum};
use half::bf16;
use redop::ops::Sum;
use redop::prelude::*;
use redop_collectives::{Algorithm, Communicator, Config};
use redop_runtime::Device;

use nccl::{Blocks, Nccl};
use rank::Shared;

/// Anything that goes wrong ends the benchmark.
type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Collective {
    ReduceScatter,
    AllReduce,
    Broadcast,
    AllToAll,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Datatype {
    Float,
    Bfloat16,
}

#[derive(Parser)]
struct Options {
    #[arg(value_delimiter = ',', default_value = "reduce_scatter")]
    collectives: Vec<Collective>,
    /// The least input for a rank, as 4K or 128M
    #[arg(short = 'b', long, default_value = "4K", value_parser = bytes)]
    minbytes: usize,
    /// The most
    #[arg(short = 'e', long, default_value = "128M", value_parser = bytes)]
    maxbytes: usize,
    #[arg(short = 'f', long, default_value = "2", value_parser = clap::value_parser!(u64).range(2..))]
    stepfactor: u64,
    /// The ranks, a thread each. They take the machine's GPUs in turn
    #[arg(short = 't', long, default_value = "2")]
    nthreads: usize,
    /// The calls in a graph. A large size gets fewer, down to 8
    #[arg(short = 'n', long, default_value = "200", value_parser = clap::value_parser!(u64).range(1..))]
    iters: u64,
    /// The timed replays of it
    #[arg(short = 'G', long, default_value = "5", value_parser = clap::value_parser!(u64).range(1..))]
    cudagraph: u64,
    #[arg(short = 'd', long, value_delimiter = ',', default_value = "float")]
    datatype: Vec<Datatype>,
    /// Forces one, such as ring-LL128. NCCL is then held to the same ring or tree
    #[arg(short = 'a', long, value_parser = algorithm)]
    algorithm: Option<Algorithm>,
    /// The most blocks for a rank, in both libraries [default: 128 over the ranks on a GPU, at most 64]
    #[arg(long)]
    blocks: Option<u32>,
    /// The path of libnccl.so.2. Ranks that share a GPU need version 2.30 or later
    #[arg(long)]
    nccl: Option<PathBuf>,
    /// Instead runs as one process of a job, and times a reduce-scatter of 64 MiB over NCCL's transport
    #[arg(long)]
    processes: bool,
    /// Prints lines of JSON for `bench/report`
    #[arg(long)]
    json: bool,
}

fn bytes(text: &str) -> std::result::Result<usize, String> {
    let shift = ["K", "M", "G"].iter().position(|unit| text.ends_with(unit)).map_or(0, |unit| 10 * unit + 10);
    let number: u32 = text.trim_end_matches(['K', 'M', 'G']).parse().map_err(|error| format!("{error}"))?;
    Ok((number as usize).max(1) << shift)
}

fn algorithm(text: &str) -> std::result::Result<Algorithm, String> {
    let names: Vec<_> = Algorithm::ALL.iter().map(Algorithm::to_string).collect();
    let position = names.iter().position(|name| name.eq_ignore_ascii_case(text));
    position.map(|position| Algorithm::ALL[position]).ok_or(format!("it must be one of {}", names.join(", ")))
}

/// A sum as a user would write it.
#[reduction_op(identity = 0.0, commutative)]
fn add(a: f32, b: f32) -> f32 {
    a + b
}

fn main() -> Result {
    let options = Options::parse();
    if options.processes {
        return network::run(options.nccl);
    }
    // SAFETY: no other thread exists yet. The driver reads these when it starts.
    unsafe { nccl::set_driver_variables() };
    let (ranks, gpus) = (options.nthreads, redop_runtime::inspect::gpus()?.len().max(1));
    let blocks = options.blocks.unwrap_or((128 / ranks.div_ceil(gpus).max(1) as u32).min(64));
    // SAFETY: the driver's threads do not read the environment again, and NCCL has not been loaded.
    unsafe { nccl::set_variables(options.algorithm) };

    let devices =
        (0..ranks).map(|rank| Device::gpu(rank % gpus)).collect::<std::result::Result<Vec<_>, _>>()?;
    let mut comms = Communicator::local(&devices, Config::default().with_max_blocks(blocks))?;
    comms.iter_mut().for_each(|comm| comm.set_algorithm(options.algorithm));
    // NCCL is timed twice: with all the blocks that redop may have, and with as many of those as it chooses.
    let mut nccl = Vec::new();
    for (path, least) in options.nccl.iter().flat_map(|path| [(path, Some(blocks)), (path, None)]) {
        nccl.push((Nccl::load(path)?, Blocks { least, most: Some(blocks) }));
    }
    let version = nccl.first().map(|(nccl, _)| nccl.version());
    if options.json {
        println!("{}", serde_json::json!({"gpu": devices[0].to_string(), "NCCL": version}));
    } else {
        println!(
            "# {ranks} ranks on {} x {}, {blocks} blocks each, NCCL {}",
            gpus.min(ranks),
            devices[0],
            version.unwrap_or("absent".into())
        );
        println!(
            "# {:>10} {:>9} {:>26} {:>12} {:>10} {:>9} {:>9} {:>7}",
            "size (B)", "type", "who", "algorithm", "time (us)", "algbw", "busbw", "#wrong"
        );
    }

    let shared =
        Shared { options: &options, nccl: &nccl, together: Barrier::new(ranks), results: Mutex::default() };
    std::thread::scope(|scope| {
        for comm in comms {
            scope.spawn(|| {
                // The other ranks would wait for this one for ever.
                if let Err(error) = run_rank(&shared, comm) {
                    eprintln!("error: {error}");
                    std::process::exit(1);
                }
            });
        }
    });
    Ok(())
}

fn run_rank(shared: &Shared, comm: Communicator) -> Result {
    let mut rank = rank::Rank::new(shared, comm)?;
    for &datatype in &shared.options.datatype {
        match datatype {
            Datatype::Float => rank.sweep::<f32>(datatype, Sum, Some(Add))?,
            Datatype::Bfloat16 => {
                rank.sweep::<bf16>(datatype, Sum.cast::<bf16>(), None::<redop::ops::Max>)?
            }
        }
    }
    Ok(())
}
