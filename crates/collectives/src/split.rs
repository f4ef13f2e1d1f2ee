//! Subgroups.

use parking_lot::Mutex;
use redop_runtime::{Device, Order};

use crate::fingerprint::{CallName, Fingerprint};
use crate::join::connect;
use crate::{Communicator, Config, Error, Transport};

/// The ranks that chose the color that `rank` did, by key and then by rank.
pub fn members(choices: &[(u32, i64)], rank: usize) -> Vec<usize> {
    let mut members: Vec<_> =
        (0..choices.len()).filter(|&other| choices[other].0 == choices[rank].0).collect();
    members.sort_by_key(|&member| choices[member].1);
    members
}

impl Communicator {
    /// Ranks that give the same `color` form a new communicator, in the order of their keys, and for equal keys
    /// of their ranks here. Every rank calls it, and waits. The new one has its own stream, memory and faults.
    pub fn split(&mut self, color: u32, key: i64) -> Result<Self, Error> {
        self.poisoning(|this| {
            let (device, mut config) = (this.device.clone(), Config { ring: None, ..this.config.clone() });
            if !matches!(this.transport, Transport::CpuThreads | Transport::GpuThreads) {
                return this
                    .in_rounds(CallName::Split, |rounds| connect(rounds, &device, config, (color, key)));
            }
            // The subgroups run side by side, so they share a GPU as their ranks did.
            config.max_blocks = Some(this.topology.max_blocks as u32);
            let make_all = |fingerprints, wishes: Vec<((u32, i64), Device)>| {
                Fingerprint::check(fingerprints)?;
                let (choices, devices): (Vec<_>, Vec<_>) = wishes.into_iter().unzip();
                let mut made: Vec<_> = choices.iter().map(|_| None).collect();
                for rank in 0..made.len() {
                    if made[rank].is_none() {
                        let members = members(&choices, rank);
                        let comms = Self::local(
                            &members.iter().map(|&member| devices[member].clone()).collect::<Vec<_>>(),
                            config.clone(),
                        )?;
                        members.into_iter().zip(comms).for_each(|(member, comm)| made[member] = Some(comm));
                    }
                }
                Ok(Mutex::new(made))
            };
            this.check()?;
            let fingerprint = Fingerprint::new((CallName::Split, Order::Fastest, None), 0, 0, [0; 2], 0);
            let made = this.group.meet(
                (this.rank, this.group.everyone()),
                fingerprint,
                ((color, key), device),
                make_all,
            )?;
            Ok(made.lock()[this.rank].take().expect("each rank takes its own, once"))
        })
    }
}
