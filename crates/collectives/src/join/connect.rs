//! Sets ranks in separate processes up. Every rank takes part in the same rounds, whatever its subgroup needs.

use std::sync::Arc;

use redop_runtime::__private::{Stream, stream, with_new_stream};
use redop_runtime::Device;

use super::Rounds;
use super::hello::{self, Hello};
use crate::gpu::{GpuRank, Messenger, Status, Team, Window, ipc};
use crate::group::Group;
use crate::network::{self, Crew, Network, Teams};
use crate::plan::Topology;
use crate::{Communicator, Config, Error, Transport};

/// Ranks with one color in `choice` form a communicator, in the order of their keys.
pub fn connect(
    rounds: &mut Rounds,
    device: &Device,
    config: Config,
    choice: (u32, i64),
) -> Result<Communicator, Error> {
    let opened = with_new_stream(device).map_err(Error::from).and_then(|device| {
        let stream = stream(&device)
            .ok_or(redop_runtime::Error::NeedsGpu { action: "a rank in its own process" })?
            .clone();
        let hello = Hello::new(&stream.context, &config, choice)?;
        Ok(((device, stream), hello))
    });
    let ((device, stream), everyone) = rounds.share(opened)?;
    hello::check_alike(&everyone)?;
    let members =
        crate::split::members(&everyone.iter().map(|hello| hello.choice).collect::<Vec<_>>(), rounds.rank);
    let rank = members.iter().take_while(|&&member| member != rounds.rank).count();
    let hellos: Vec<_> = members.iter().map(|&member| everyone[member].clone()).collect();
    let islands = hello::islands(&hellos);
    let is_direct = islands.iter().all(|&island| island == 0);

    let teams = Teams::new(&islands);
    let (_, ids) = rounds.share(if is_direct {
        Ok(((), Vec::new()))
    } else {
        network::unique_id(rank).map(|id| ((), id))
    })?;
    let team_config = if is_direct {
        config.clone()
    } else {
        Config { ring: None, memory_bytes: network::TEAM_BYTES, ..config.clone() }
    };
    let own_teams = teams.of_rank(rank);
    let in_rounds: Vec<Vec<_>> =
        own_teams.iter().map(|team| team.iter().map(|&rank| members[rank]).collect()).collect();
    let shared = ipc::share(rounds, &stream, &in_rounds, team_config.memory_bytes.into())?;

    let crews = own_teams.into_iter().zip(shared).map(|(ranks, memory)| {
        let topology =
            hello::topology(&ranks.iter().map(|&rank| &hellos[rank]).collect::<Vec<_>>(), &team_config)?;
        Ok((ranks, memory, topology))
    });
    let ready = crews
        .collect::<Result<Vec<_>, Error>>()
        .and_then(|crews| settle_in(&stream, rank, members.len(), crews, &team_config));
    // Every window is cleared before a peer writes to it.
    let ((group, mut crews), _) = rounds.share(ready.map(|ready| (ready, ())))?;

    let network = (!is_direct).then(|| {
        Network::open(&stream, &group, (rank, &ids[members[0]]), teams, std::mem::take(&mut crews), &config)
    });
    let (network, _) = rounds.share(network.transpose().map(|network| (network, ())))?;
    let transport = match &network {
        Some(network) => Transport::Network {
            islands: islands.iter().max().map_or(0, |last| last + 1),
            nccl: network.version(),
        },
        None => Transport::Processes,
    };
    let direct = crews.pop();
    let topology =
        direct.as_ref().map_or_else(|| Topology::nominal(1, &team_config), |crew| crew.topology.clone());
    let mut comm = Communicator::new(rank, device, group, topology, config, transport);
    (comm.gpu, comm.network) = (direct.map(|crew| crew.gpu), network);
    Ok(comm)
}

fn settle_in(
    stream: &Arc<Stream>,
    rank: usize,
    size: usize,
    teams: Vec<(Vec<usize>, ipc::Shared, Topology)>,
    config: &Config,
) -> Result<(Arc<Group>, Vec<Crew>), Error> {
    let (mut statuses, mut messengers, mut crews) = (Vec::new(), Vec::new(), Vec::new());
    for (ranks, memory, topology) in teams {
        let position = ranks.iter().take_while(|&&member| member != rank).count();
        let team = Arc::new(Team::of_processes());
        let window = Arc::new(Window::of_processes(&team, memory));
        let status = Arc::new(Status::new(&stream.context, ranks.clone(), config.timeout)?);
        let gpu =
            GpuRank::new(position, 1 << position, stream, (&team, &window, &status), &topology, config)?;
        messengers.push(Messenger::new(stream, &window, position, &status)?);
        statuses.push(status);
        crews.push(Crew { ranks, gpu, topology });
    }
    Ok((Arc::new(Group::new(size, config.timeout, statuses, messengers)), crews))
}
