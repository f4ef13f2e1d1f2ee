//! Sets ranks in separate processes up on the CPU.

use std::sync::Arc;

use redop_runtime::Device;

use super::hello::{self, Choice};
use crate::bootstrap::{Directory, Rounds};
use crate::communicator::Communicator;
use crate::config::Config;
use crate::cpu_processes::Mailroom;
use crate::error::Error;
use crate::group::Group;
use crate::limits::MAX_RANKS;
use crate::plan::Topology;
use crate::transport::Transport;

/// As [`connect`](super::connect).
pub fn connect_on_cpu(
    rounds: &mut Rounds,
    device: &Device,
    config: Config,
    choice: Choice,
) -> Result<Communicator, Error> {
    config.check(rounds.size, MAX_RANKS)?;
    let token = getrandom::u64().map_err(|error| Error::Bootstrap { cause: error.to_string() });
    let everyone = rounds.tell(token.map(|token| (choice, config.agreed_part(), token)))?;
    hello::check_settings(everyone.iter().map(|(_, settings, _)| settings))?;
    let choices: Vec<_> = everyone.iter().map(|(choice, ..)| *choice).collect();
    let members = hello::members(&choices, rounds.rank);
    let (rank, size) = (members.iter().take_while(|&&member| member != rounds.rank).count(), members.len());

    let job = format!("ranks on the CPU, {}", everyone[members[0]].2);
    let mailroom = Mailroom::open(Directory::from_env(&job, rank, size)?, config.timeout)?;
    let group = Arc::new(Group::new(size, config.timeout, Vec::new(), Vec::new()));
    let topology = Topology::nominal(size, &config);
    let mut comm = Communicator::new(rank, device.clone(), group, topology, config, Transport::CpuProcesses);
    comm.mailroom = Some(mailroom);
    Ok(comm)
}
