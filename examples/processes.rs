//! One rank in each process. Start it with either of:
//!
//! ```sh
//! torchrun --no-python --nproc-per-node 3 target/release/examples/processes
//! for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 REDOP_JOB=$$ target/release/examples/processes & done; wait
//! ```

use redop::ops::{ArgMax, Mean};
use redop_collectives::{Communicator, Config, Error};

fn run() -> Result<(), Error> {
    let mut comm = Communicator::from_env(Config::default())?;
    let (rank, size) = (comm.rank(), comm.size());

    let mut losses = comm.device().upload(&[rank as f32, 2.0 * rank as f32])?;
    comm.all_reduce_in_place(&Mean, &mut losses)?;
    comm.synchronize()?;
    assert_eq!(losses.to_vec()?, [(size - 1) as f32 / 2.0, (size - 1) as f32]);

    // Rank r holds r + 1 scores, so the last of all has this index.
    let scores = comm.device().upload(&(0..=rank as u32).collect::<Vec<_>>())?;
    let best = comm.reduce_sharded(&ArgMax, &scores)?;
    assert_eq!(best.index as usize, size * (size + 1) / 2 - 1);
    println!("rank {rank} of {size}, as {}: the best score is at {}", comm.transport(), best.index);
    Ok(())
}

fn main() {
    if let Err(error) = run() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
