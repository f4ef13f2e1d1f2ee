//! Sets ranks in separate processes up. Every rank takes part in the same rounds, whatever its subgroup needs.

use std::sync::Arc;

use redop_runtime::__private::{Queue, queue, with_new_stream};
use redop_runtime::Device;
use rustc_hash::FxHashSet;

use super::hello::{self, Choice, Hello};
use super::islands::{self, Member};
use super::on_cpu::connect_on_cpu;
use crate::bootstrap::Rounds;
use crate::communicator::Communicator;
use crate::config::Config;
use crate::error::Error;
use crate::gpu::{GpuRank, Seat, SoloRunner};
use crate::group::Group;
use crate::memory::{Messenger, Status, Team, Window, ipc};
use crate::network::{self, Crew, Network, Peers, Teams};
use crate::plan::{Topology, Tuning};
use crate::transport::Transport;

/// The ranks of the new communicator.
struct Roster {
    /// This one's place among them.
    rank: usize,
    members: Vec<Member>,
    islands: usize,
    teams: Teams,
    tuning: &'static Tuning,
}

impl Roster {
    fn new(everyone: &[Member], rank_in_rounds: usize) -> Self {
        let choices: Vec<_> = everyone.iter().map(|member| member.hello.choice).collect();
        let members: Vec<_> =
            hello::members(&choices, rank_in_rounds).into_iter().map(|rank| everyone[rank].clone()).collect();
        let islands = islands::islands(&members);
        Self {
            rank: members.iter().take_while(|member| member.rank != rank_in_rounds).count(),
            islands: islands.iter().max().map_or(0, |last| last + 1),
            teams: Teams::new(&islands),
            tuning: Tuning::agreed(members.iter().map(|member| member.hello.hardware)),
            members,
        }
    }

    /// What this rank tells the others, so that NCCL can join them. It is empty unless it is rank 0's.
    fn network_id(&self) -> Result<Vec<u8>, Error> {
        if !self.needs_network() {
            return Ok(Vec::new());
        }
        hello::check_nccl_accepts(self.members.iter().map(|member| &member.hello))?;
        network::unique_id(self.rank)
    }

    /// Whether any machine has several of the ranks.
    fn shares_machines(&self) -> bool {
        let machines: FxHashSet<_> = self.members.iter().map(|member| &member.hello.machine).collect();
        machines.len() < self.members.len()
    }

    fn needs_network(&self) -> bool {
        self.islands > 1
    }
}

/// Ranks that chose one color form a communicator, in the order of their keys.
pub fn connect(
    rounds: &mut Rounds,
    device: &Device,
    config: Config,
    choice: Choice,
) -> Result<Communicator, Error> {
    let are_gpus = rounds.tell(Ok(device.is_gpu()))?;
    match [false, true].map(|wanted| are_gpus.iter().position(|&is_gpu| is_gpu == wanted)) {
        [Some(cpu), Some(gpu)] => Err(Error::MixedDevices { cpu, gpu }),
        [Some(_), None] => connect_on_cpu(rounds, device, config, choice),
        [None, _] => connect_on_gpus(rounds, device, config, choice),
    }
}

fn connect_on_gpus(
    rounds: &mut Rounds,
    device: &Device,
    config: Config,
    choice: Choice,
) -> Result<Communicator, Error> {
    let greeting =
        Hello::new(device, &config, choice).and_then(|hello| Ok((with_new_stream(device)?, hello)));
    let (device, everyone) = rounds.share(greeting)?;
    let queue = queue(&device).expect("only a GPU has a hello").clone();
    hello::check_alike(&everyone)?;
    let everyone = islands::try_links(rounds, &queue.stream, everyone, &config)?;
    let roster = Roster::new(&everyone, rounds.rank);

    let ids = rounds.tell(roster.network_id())?;
    let (group, mut crews) = form_crews(rounds, &queue, &roster, &config)?;
    if !roster.needs_network() {
        // Other subgroups open their networks in this round.
        rounds.all_succeed(Ok(()))?;
        let Crew { gpu, topology, .. } = crews.pop().expect("one island is one team");
        let mut comm = Communicator::new(roster.rank, device, group, topology, config, Transport::Processes);
        comm.gpu = Some(gpu);
        return Ok(comm);
    }

    let peers = Peers::open(&queue.stream, &group, roster.rank, &ids[roster.members[0].rank]);
    let solo = SoloRunner { queue, tuning: roster.tuning };
    let network = peers
        .and_then(|peers| Network::new(peers, &roster.teams, crews, solo, roster.shares_machines(), &config));
    let network = rounds.all_succeed(network)?;
    let transport = Transport::Network { islands: roster.islands, nccl: network.version() };
    let alone =
        Topology { tuning: roster.tuning, ..Topology::nominal(1, &Config { ring: None, ..config.clone() }) };
    let mut comm = Communicator::new(roster.rank, device, group, alone, config, transport);
    comm.network = Some(network);
    Ok(comm)
}

/// Gives each of this rank's teams a window.
fn form_crews(
    rounds: &mut Rounds,
    queue: &Arc<Queue>,
    roster: &Roster,
    config: &Config,
) -> Result<(Arc<Group>, Vec<Crew>), Error> {
    let config = match roster.needs_network() {
        true => Config { ring: None, memory_bytes: roster.tuning.team_bytes, ..config.clone() },
        false => config.clone(),
    };
    let teams = roster.teams.of_rank(roster.rank);
    let in_rounds: Vec<Vec<_>> =
        teams.iter().map(|team| team.iter().map(|&rank| roster.members[rank].rank).collect()).collect();
    let memories = ipc::share(rounds, &queue.stream, &in_rounds, config.memory_bytes.into())?;
    // Every window is cleared before a peer writes to it.
    rounds.all_succeed(settle_in(queue, roster, teams.into_iter().zip(memories), &config))
}

fn settle_in(
    queue: &Arc<Queue>,
    roster: &Roster,
    teams: impl Iterator<Item = (Vec<usize>, ipc::Shared)>,
    config: &Config,
) -> Result<(Arc<Group>, Vec<Crew>), Error> {
    let mut statuses = Vec::new();
    let mut messengers = Vec::new();
    let mut crews = Vec::new();
    for (ranks, memory) in teams {
        let members: Vec<_> = ranks.iter().map(|&rank| &roster.members[rank]).collect();
        let topology = islands::topology(&members, config)?;
        let position = ranks.iter().take_while(|&&member| member != roster.rank).count();
        let team = Arc::new(Team::of_processes());
        let window = Arc::new(Window::of_processes(&team, memory));
        let status = Arc::new(Status::new(&queue.stream.context, ranks.clone(), config.timeout)?);
        let seat = Seat {
            rank: position,
            sharers: 1 << position,
            queue,
            team: &team,
            window: &window,
            status: &status,
        };
        let gpu = GpuRank::new(seat, &topology, config)?;
        messengers.push(Messenger::new(&queue.stream, &window, position, &status)?);
        statuses.push(status);
        crews.push(Crew { ranks, gpu, topology });
    }
    Ok((Arc::new(Group::new(roster.members.len(), config.timeout, statuses, messengers)), crews))
}
