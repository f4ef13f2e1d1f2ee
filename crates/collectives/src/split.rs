//! Subgroups.

use parking_lot::Mutex;
use redop_runtime::Device;

use crate::communicator::Communicator;
use crate::config::Config;
use crate::error::Error;
use crate::fingerprint::{CallName, Fingerprint};
use crate::join::{Choice, connect, members};

impl Communicator {
    /// Ranks that give the same `color` form a new communicator, in the order of their keys, and for equal keys of
    /// their ranks here. The new one has its own stream, memory and faults.
    ///
    /// Every rank calls it. It waits for them, and returns this rank of the new communicator. It fails as [any
    /// collective](Self#errors) does, or as [`local`](Self::local) or [`join`](Self::join) would for the new ranks.
    pub fn split(&mut self, color: u32, key: i64) -> Result<Self, Error> {
        self.poisoning(|this| {
            let choice = Choice { color, key };
            let device = this.device.clone();
            let config = Config { ring: None, ..this.config.clone() };
            if this.transport.is_threads() {
                return this.split_threads(choice, config);
            }
            this.in_rounds(CallName::Split, |rounds| connect(rounds, &device, config, choice))
        })
    }

    /// The last rank to arrive makes everyone's.
    fn split_threads(&self, choice: Choice, config: Config) -> Result<Self, Error> {
        self.check()?;
        // The subgroups run side by side, so they share a GPU as their ranks did.
        let config = config.with_max_blocks(self.topology.max_blocks as u32);
        let make_all = |fingerprints, wishes| {
            Fingerprint::check(fingerprints)?;
            subgroups(wishes, &config).map(Mutex::new)
        };
        let wish = (choice, self.device.clone());
        let made = self.group.meet(
            self.rank,
            self.group.everyone(),
            Fingerprint::of(CallName::Split),
            wish,
            make_all,
        )?;
        Ok(made.lock()[self.rank].take().expect("each rank takes its own, once"))
    }
}

/// Each rank's new communicator, for it to take.
fn subgroups(wishes: Vec<(Choice, Device)>, config: &Config) -> Result<Vec<Option<Communicator>>, Error> {
    let (choices, devices): (Vec<_>, Vec<_>) = wishes.into_iter().unzip();
    let mut made: Vec<_> = choices.iter().map(|_| None).collect();
    for rank in 0..made.len() {
        if made[rank].is_some() {
            continue;
        }
        let members = members(&choices, rank);
        let devices: Vec<_> = members.iter().map(|&member| devices[member].clone()).collect();
        for (member, comm) in members.into_iter().zip(Communicator::local(&devices, config.clone())?) {
            made[member] = Some(comm);
        }
    }
    Ok(made)
}
