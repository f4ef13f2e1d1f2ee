//! Making the ranks of one process.

use std::sync::Arc;

use redop_runtime::__private::{Queue, queue, with_new_stream};
use redop_runtime::Device;

use crate::communicator::Communicator;
use crate::config::Config;
use crate::error::Error;
use crate::gpu::{GpuRank, Seat, survey};
use crate::group::Group;
use crate::limits::MAX_RANKS;
use crate::memory::probe::{Trial, link_works, new_token};
use crate::memory::{Status, Switch, Team, Window, transfer};
use crate::plan::Topology;
use crate::switch_check::test_the_switch;
use crate::transport::Transport;

impl Communicator {
    /// Returns a rank on each of 1 to 16 devices, in order, for a thread each. Devices may repeat.
    ///
    /// It fails with [`Error::BadConfig`] for a setting or a number of devices that is out of range,
    /// [`Error::MixedDevices`] unless all are GPUs or all the CPU, [`Error::TooManyOnOneGpu`] if a GPU's ranks cannot
    /// run at once, and [`Error::Runtime`] if there is no room. If the GPUs cannot all map each other's memory, it
    /// fails with [`Error::NoPeerAccess`], [`Error::BrokenPeerAccess`] or [`Error::TooManyPeers`].
    pub fn local(devices: &[Device], config: Config) -> Result<Vec<Self>, Error> {
        config.check(devices.len(), MAX_RANKS)?;
        let position = |is_gpu| devices.iter().position(|device| device.is_gpu() == is_gpu);
        match (position(false), position(true)) {
            (Some(cpu), Some(gpu)) => Err(Error::MixedDevices { cpu, gpu }),
            (Some(_), None) => Ok(Self::on_cpu(devices, &config)),
            (None, _) => Self::on_gpus(devices, &config),
        }
    }

    fn on_cpu(devices: &[Device], config: &Config) -> Vec<Self> {
        let group = Arc::new(Group::new(devices.len(), config.timeout, Vec::new(), Vec::new()));
        let topology = Topology::nominal(devices.len(), config);
        let new = |(rank, device)| {
            Self::new(rank, device, group.clone(), topology.clone(), config.clone(), Transport::CpuThreads)
        };
        devices.iter().cloned().enumerate().map(new).collect()
    }

    fn on_gpus(devices: &[Device], config: &Config) -> Result<Vec<Self>, Error> {
        let topology = survey::topology(devices, config)?;
        let with_switch = |switches_narrow_floats| {
            let topology = Topology { switches_narrow_floats, ..topology.clone() };
            let tested = Self::with_topology(devices, &topology, config).and_then(test_the_switch);
            tested
                .inspect_err(
                    |error| tracing::warn!(%error, switches_narrow_floats, "multicast failed its self-test"),
                )
                .ok()
        };
        // Narrow floats are tested only if they may be used, and are the likeliest to fail.
        let attempts = match (topology.has_switch, topology.allows_varying_sums) {
            (false, _) => [].as_slice(),
            (true, false) => &[true],
            (true, true) => &[true, false],
        };
        match attempts.iter().copied().find_map(with_switch) {
            Some(comms) => Ok(comms),
            None => Self::with_topology(devices, &Topology { has_switch: false, ..topology }, config),
        }
    }

    fn with_topology(devices: &[Device], topology: &Topology, config: &Config) -> Result<Vec<Self>, Error> {
        let ranks = devices.len();
        let devices = devices.iter().map(with_new_stream).collect::<Result<Vec<_>, _>>()?;
        let queues: Vec<_> = devices.iter().filter_map(queue).collect();
        let switch = match (topology.has_switch, config.testing.imitates_switch) {
            (false, _) => Switch::Unused,
            (true, false) => Switch::Real,
            (true, true) => Switch::Imitated,
        };
        let contexts = queues.iter().map(|queue| queue.stream.context.clone()).collect();
        let team = Arc::new(Team { contexts, switch });
        let window = Arc::new(Window::new(&team, topology.memory_bytes.into())?);
        if switch == Switch::Real && window.multicast_address().is_none() {
            return Err(Error::Unsupported { what: "multicast with no multicast object to spare" });
        }
        try_links(&window, &queues)?;
        let new_status = |context| Status::new(context, (0..ranks).collect(), config.timeout).map(Arc::new);
        let statuses = team.contexts.iter().map(new_status).collect::<Result<Vec<_>, _>>()?;
        let group = Arc::new(Group::new(ranks, config.timeout, statuses.clone(), Vec::new()));
        let new = |rank: usize| {
            let shares_gpu = |&peer: &usize| team.contexts[peer].ordinal() == team.contexts[rank].ordinal();
            let sharers = (0..ranks).filter(shares_gpu).map(|peer| 1 << peer).sum();
            let seat = Seat {
                rank,
                sharers,
                queue: queues[rank],
                team: &team,
                window: &window,
                status: &statuses[rank],
            };
            let gpu = GpuRank::new(seat, topology, config)?;
            let device = devices[rank].clone();
            let mut comm = Self::new(
                rank,
                device,
                group.clone(),
                topology.clone(),
                config.clone(),
                Transport::GpuThreads,
            );
            comm.gpu = Some(gpu);
            Ok(comm)
        };
        (0..ranks).map(new).collect()
    }
}

/// Tries each link between two GPUs, in a window that is yet to be cleared.
fn try_links(window: &Window, queues: &[&Arc<Queue>]) -> Result<(), Error> {
    let gpu = |rank: usize| queues[rank].stream.context.ordinal();
    let word = |rank: usize, number: u64| window.address(rank) + 8 * number;
    let firsts: Vec<_> =
        (0..queues.len()).filter(|&rank| (0..rank).all(|other| gpu(other) != gpu(rank))).collect();
    for &from in &firsts {
        for &to in firsts.iter().filter(|&&to| to != from) {
            let token = new_token();
            let trial =
                Trial { own: word(from, 2), peers_token: (word(to, 0), token), peers_spare: word(to, 1) };
            // SAFETY: every GPU of the team maps the whole window, and nothing uses it yet.
            let works = unsafe {
                transfer::write(&queues[to].stream, word(to, 0), &[token])?;
                link_works(&queues[from].stream, trial)?
            };
            if !works {
                return Err(Error::BrokenPeerAccess { from: gpu(from), to: gpu(to) });
            }
        }
    }
    Ok(())
}
