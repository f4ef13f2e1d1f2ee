//! Making the ranks of one process.

use std::sync::Arc;

use redop::ops::{Max, Sum};
use redop::{Reduction, Scalar};
use redop_runtime::__private::{stream, with_new_stream};
use redop_runtime::Device;

use crate::gpu::source::Switch;
use crate::gpu::{GpuRank, Status, Team, Window, survey};
use crate::group::Group;
use crate::plan::Topology;
use crate::{Algorithm, Communicator, Config, Error, Transport};

impl Communicator {
    /// A rank on each of 1 to 16 devices, for a thread each. Devices may repeat. GPUs must be able to map each
    /// other's memory.
    pub fn local(devices: &[Device], config: Config) -> Result<Vec<Self>, Error> {
        config.check(devices.len(), crate::MAX_RANKS)?;
        let position = |is_gpu| devices.iter().position(|device| device.is_gpu() == is_gpu);
        match (position(false), position(true)) {
            (Some(cpu), Some(gpu)) => Err(Error::MixedDevices { cpu, gpu }),
            (Some(_), None) => {
                let group = Arc::new(Group::new(devices.len(), config.timeout, Vec::new(), Vec::new()));
                let topology = Topology::nominal(devices.len(), &config);
                let new = |(rank, device): (_, &Device)| {
                    Self::new(
                        rank,
                        device.clone(),
                        group.clone(),
                        topology.clone(),
                        config.clone(),
                        Transport::CpuThreads,
                    )
                };
                Ok(devices.iter().enumerate().map(new).collect())
            }
            (None, _) => {
                let topology = survey::topology(devices, &config)?;
                if topology.has_switch {
                    match Self::on_gpus(devices, &topology, &config).and_then(test_the_switch) {
                        Ok(comms) => return Ok(comms),
                        Err(error) => tracing::warn!(%error, "multicast is off"),
                    }
                }
                Self::on_gpus(devices, &Topology { has_switch: false, ..topology }, &config)
            }
        }
    }

    fn on_gpus(devices: &[Device], topology: &Topology, config: &Config) -> Result<Vec<Self>, Error> {
        let devices = devices.iter().map(with_new_stream).collect::<Result<Vec<_>, _>>()?;
        let streams: Vec<_> = devices.iter().filter_map(stream).collect();
        let switch = match (topology.has_switch, config.testing.imitates_switch) {
            (false, _) => Switch::Unused,
            (true, false) => Switch::Real,
            (true, true) => Switch::Imitated,
        };
        let team = Arc::new(Team {
            contexts: streams.iter().map(|stream| stream.context.clone()).collect(),
            switch,
        });
        let window = Arc::new(Window::new(&team, topology.memory_bytes.into())?);
        let statuses = team
            .contexts
            .iter()
            .map(|context| Status::new(context, (0..streams.len()).collect(), config.timeout).map(Arc::new));
        let statuses = statuses.collect::<Result<Vec<_>, _>>()?;
        let group = Arc::new(Group::new(streams.len(), config.timeout, statuses.clone(), Vec::new()));
        let new = |rank: usize| {
            let sharers = (0..streams.len())
                .filter(|&peer| team.contexts[peer].ordinal() == team.contexts[rank].ordinal());
            let gpu = GpuRank::new(
                rank,
                sharers.map(|peer| 1 << peer).sum(),
                streams[rank],
                (&team, &window, &statuses[rank]),
                topology,
                config,
            )?;
            let mut comm = Self::new(
                rank,
                devices[rank].clone(),
                group.clone(),
                topology.clone(),
                config.clone(),
                Transport::GpuThreads,
            );
            comm.gpu = Some(gpu);
            Ok(comm)
        };
        (0..streams.len()).map(new).collect()
    }
}

/// Multicast is used only if it gives what peer loads give.
fn test_the_switch(mut comms: Vec<Communicator>) -> Result<Vec<Communicator>, Error> {
    std::thread::scope(|scope| {
        let ranks: Vec<_> =
            comms.iter_mut().map(|comm| scope.spawn(|| comm.poisoning(test_on_rank))).collect();
        ranks
            .into_iter()
            .try_for_each(|rank| rank.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(comms)
}

fn test_on_rank(comm: &mut Communicator) -> Result<(), Error> {
    let (forced, order) = (comm.forced, comm.device.order());
    comm.set_order(redop_runtime::Order::Fastest);
    compare_algorithms::<u64, _>(comm, Sum)?;
    compare_algorithms::<i32, _>(comm, Max)?;
    if comm.topology.allows_varying_sums {
        compare_algorithms::<f32, _>(comm, Sum)?;
    }
    comm.set_order(order);
    (comm.forced, comm.last_algorithm) = (forced, None);
    Ok(())
}

fn compare_algorithms<T: Scalar, Op: Reduction<T, Out = T>>(
    comm: &mut Communicator,
    op: Op,
) -> Result<(), Error> {
    const LEN: usize = 20_011;
    // Small integers, whose sums are exact in any order.
    let values: Vec<T> = (0..LEN).map(|at| ((at * (2 * comm.rank + 3) % 251) as u8).convert()).collect();
    let (staged, mut direct) = (comm.device.upload(&values)?, comm.symmetric::<T>(LEN)?);
    comm.device.write(&mut direct, &values)?;
    let (mut expected, mut found) = (comm.device.zeros(LEN)?, comm.device.zeros(LEN)?);
    comm.forced = Some(Algorithm::PeerLoads);
    comm.all_reduce(&op, &staged, &mut expected)?;
    comm.forced = Some(Algorithm::Multicast);
    comm.all_reduce(&op, &staged, &mut found)?;
    comm.all_reduce_in_place(&op, &mut direct)?;
    comm.synchronize()?;
    let expected = expected.to_vec()?;
    if found.to_vec()? == expected && direct.to_vec()? == expected {
        return Ok(());
    }
    Err(Error::RankFailed {
        rank: comm.rank,
        cause: "multicast and peer loads gave different results".into(),
    })
}
