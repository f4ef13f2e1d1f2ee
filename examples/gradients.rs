//! One step of data-parallel training: average bf16 gradients in f32, and find their global norm for clipping.

use half::bf16;
use redop::ops::{Mean, Norm2};
use redop_collectives::{Communicator, Config, Error};
use redop_runtime::Device;

const RANKS: usize = 4;
const PARAMETERS: usize = 1 << 18;

fn gradient(rank: usize, parameter: usize) -> bf16 {
    bf16::from_f32(((parameter * (rank + 7)) as f32).sin() * 1e-3)
}

fn run_rank(mut comm: Communicator) -> Result<f32, Error> {
    // Peers read a symmetric buffer where it lies. Any other buffer works too, through staging.
    let mut gradients = comm.symmetric::<bf16>(PARAMETERS)?;
    let own: Vec<_> = (0..PARAMETERS).map(|parameter| gradient(comm.rank(), parameter)).collect();
    comm.device().write(&mut gradients, &own)?;

    // Each rank keeps the mean of its own shard. Nothing is rounded to bf16 on the way.
    let mut shard = comm.device().zeros::<f32>(PARAMETERS / comm.size())?;
    comm.reduce_scatter(&Mean, &gradients, &mut shard)?;
    comm.reduce_sharded(&Norm2, &shard)
}

fn main() -> Result<(), Error> {
    let device = Device::best()?;
    let comms = Communicator::local(&vec![device.clone(); RANKS], Config::default())?;
    let ranks: Vec<_> = comms.into_iter().map(|comm| std::thread::spawn(|| run_rank(comm))).collect();
    let norms =
        ranks.into_iter().map(|rank| rank.join().expect("a rank panicked")).collect::<Result<Vec<_>, _>>()?;

    let mean =
        |parameter| (0..RANKS).map(|rank| gradient(rank, parameter).to_f64()).sum::<f64>() / RANKS as f64;
    let exact = (0..PARAMETERS).map(|parameter| mean(parameter).powi(2)).sum::<f64>().sqrt();
    assert!(norms.iter().all(|&norm| norm == norms[0] && (f64::from(norm) / exact - 1.0).abs() < 1e-5));
    println!("on {device}: {RANKS} ranks agree that the mean gradient's norm is {}", norms[0]);
    Ok(())
}
