//! A user's operator beside `ncclReduceScatter`, over the same NCCL transport.

use std::path::PathBuf;
use std::time::Instant;

use cudarc::driver::sys;
use redop_collectives::{Communicator, Config, Transport};

use crate::nccl::Nccl;
use crate::{Add, Collective, Datatype, Result};

const BYTES: usize = 64 << 20;
const CALLS: usize = 9;

pub fn run(library: Option<PathBuf>) -> Result {
    let mut comm = Communicator::from_env(Config::default())?;
    if !matches!(comm.transport(), Transport::Network { .. }) {
        return Err(format!("the ranks are {}; give each its own REDOP_MACHINE", comm.transport()).into());
    }
    let (device, rank, ranks) = (comm.device().clone(), comm.rank(), comm.size());
    // The bare name finds the library that redop has loaded.
    let (mut nccl, mut ids) =
        (Nccl::load(&library.unwrap_or("libnccl.so.2".into()))?, device.zeros(128 * ranks)?);
    comm.all_gather(&device.upload(&nccl.id.0)?, &mut ids)?;
    nccl.id.0.copy_from_slice(&ids.to_vec()?[..128]);
    let (theirs, part) = (nccl.join(rank, ranks, Default::default())?, BYTES / 4 / ranks);

    let values = |rank: usize| {
        let mut random = fastrand::Rng::with_seed(rank as u64);
        (0..part * ranks).map(|_| f32::from(random.i16(..))).collect::<Vec<_>>()
    };
    let all: Vec<_> = (0..ranks).map(values).collect();
    let expected: Vec<f32> =
        (rank * part..(rank + 1) * part).map(|at| all.iter().map(|values| values[at]).sum()).collect();
    let (input, mut outputs) =
        (device.upload(&all[rank])?, [device.zeros::<f32>(part)?, device.zeros::<f32>(part)?]);
    let stream: sys::CUstream = device.stream().ok_or("timing needs a GPU")?.cu_stream();
    let addresses = [&input, &outputs[1]].map(|buffer| buffer.device_ptr().unwrap_or(0));

    let swapped = device.zeros::<f32>(part * ranks)?;
    let swap = [addresses[0], swapped.device_ptr().unwrap_or(0)];

    let mut times = [Vec::new(), Vec::new(), Vec::new()];
    for call in 0..3 * (1 + CALLS) {
        comm.barrier()?;
        let start = Instant::now();
        match call % 3 {
            0 => comm.reduce_scatter(&Add, &input, &mut outputs[0])?,
            // SAFETY: the input has a part for each rank, and the output one.
            1 => unsafe {
                theirs.queue(Collective::ReduceScatter, Datatype::Float, addresses, part, stream.cast())
            }?,
            // SAFETY: both have a part for each rank.
            _ => unsafe { theirs.swap(swap, 4 * part, ranks, stream.cast()) }?,
        }
        comm.synchronize()?;
        times[call % 3].extend((call >= 3).then(|| start.elapsed().as_secs_f64() * 1e6));
    }
    let step = std::env::var("NCCL_P2P_NET_CHUNKSIZE").unwrap_or("default".into());
    let case = format!("network/{step}");
    let shares = swapped.to_vec()?;
    let summed = (0..part).map(|at| shares[at..].iter().step_by(part).sum()).collect();
    let found = [outputs[0].to_vec()?, outputs[1].to_vec()?, summed];
    for ((who, mut times), found) in
        ["redop", "NCCL", "NCCL send and receive"].into_iter().zip(times).zip(found)
    {
        if found != expected {
            return Err(format!("{who}'s result is wrong on rank {rank}").into());
        }
        times.sort_by(f64::total_cmp);
        let slowest = comm.reduce_sharded(&redop::ops::Max, &device.upload(&[times[CALLS / 2]])?)?;
        if rank == 0 {
            let plan = comm.transport().to_string();
            println!(
                "{}",
                serde_json::json!({"case": case, "who": who, "micros": slowest, "bytes": BYTES, "plan": plan})
            );
        }
    }
    Ok(())
}
