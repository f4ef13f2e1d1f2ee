//! What each process first tells the others.

use redop_runtime::Device;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::error::Error;
use crate::gpu::survey::{self, GpuName};
use crate::plan::Hardware;

/// The subgroup that a rank asks to be in.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Choice {
    pub color: u32,
    pub key: i64,
}

/// The ranks that chose the color that `rank` did, by key and then by rank.
pub fn members(choices: &[Choice], rank: usize) -> Vec<usize> {
    let mut members: Vec<_> =
        (0..choices.len()).filter(|&other| choices[other].color == choices[rank].color).collect();
    members.sort_by_key(|&member| choices[member].key);
    members
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub choice: Choice,
    pub settings: String,
    /// `REDOP_MACHINE` overrides it, so that one machine can stand for several.
    pub machine: String,
    /// The machine as NCCL sees it, or none if NCCL has been told to let ranks share a GPU.
    nccl_host: Option<String>,
    /// Tells processes apart, even in containers that give each the same id.
    process: u64,
    pub gpu: GpuName,
    pub hardware: Hardware,
}

/// The value of `variable`, or else what tells this machine from others.
fn machine(variable: &str) -> String {
    if let Some(name) = std::env::var_os(variable) {
        return name.to_string_lossy().into();
    }
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    format!("{:?} {boot:?}", rustix::system::uname().nodename())
}

impl Hello {
    pub fn new(device: &Device, config: &Config, choice: Choice) -> Result<Self, Error> {
        static PROCESS: std::sync::LazyLock<u64> =
            std::sync::LazyLock::new(|| getrandom::u64().unwrap_or(std::process::id().into()));
        let may_share = std::env::var_os("NCCL_MULTI_RANK_GPU_ENABLE").is_some_and(|value| value == "1");
        let place = survey::place(device)?;
        Ok(Self {
            choice,
            settings: config.agreed_part(),
            machine: machine("REDOP_MACHINE"),
            nccl_host: (!may_share).then(|| machine("NCCL_HOSTID")),
            process: *PROCESS,
            gpu: survey::name(place.gpu)?,
            hardware: place.hardware,
        })
    }

    #[cfg(test)]
    pub fn imaginary(gpu: u8) -> Self {
        Self {
            choice: Choice::default(),
            settings: String::new(),
            machine: String::new(),
            nccl_host: None,
            process: 0,
            gpu: GpuName { pci_address: gpu.to_string(), uuid: [gpu; 16] },
            hardware: Hardware { architecture: 90, multiprocessors: 132, is_scaled_down: false },
        }
    }
}

pub fn check_settings<'a>(mut all: impl Iterator<Item = &'a String>) -> Result<(), Error> {
    let Some(first) = all.next() else { return Ok(()) };
    match (1..).zip(all).find(|(_, settings)| *settings != first) {
        Some((rank, its)) => {
            Err(Error::Incompatible { rank, what: "`Config`", its: its.clone(), first: first.clone() })
        }
        None => Ok(()),
    }
}

pub fn check_alike(all: &[Hello]) -> Result<(), Error> {
    check_settings(all.iter().map(|hello| &hello.settings))?;
    let mut processes = FxHashSet::default();
    match all.iter().position(|hello| !processes.insert(hello.process)) {
        Some(rank) => Err(Error::Bootstrap {
            cause: format!("rank {rank} shares a process with another; threads use `Communicator::local`"),
        }),
        None => Ok(()),
    }
}

/// NCCL would refuse two ranks on one GPU, but only after a long start and in words of its own.
pub fn check_nccl_accepts<'a>(all: impl Iterator<Item = &'a Hello>) -> Result<(), Error> {
    let mut seen = FxHashMap::default();
    for (second, hello) in all.enumerate() {
        let Some(host) = &hello.nccl_host else { continue };
        if let Some(first) = seen.insert((host, &hello.gpu.pci_address), second) {
            return Err(Error::SharedGpu { first, second });
        }
    }
    Ok(())
}
