//! Finding out how GPUs are joined.

use std::ffi::CStr;
use std::sync::LazyLock;

use cudarc::driver::{result, sys};
use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::{P2pCapabilitiesIndex, P2pStatus};
use redop_runtime::__private::{Attempt, count, stream};
use redop_runtime::Device;
use serde::{Deserialize, Serialize};

use super::multicast;
use crate::plan::{Link, Place, Topology};
use crate::{Config, Error};

/// A GPU, and the others whose memory it can map. All are named by their PCI addresses, which every process of a
/// machine agrees on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reach {
    pub gpu: String,
    pub peers: Vec<(String, Link)>,
}

impl Reach {
    pub fn link_to(&self, other: &Self) -> Option<Link> {
        let peer = || self.peers.iter().find(|peer| peer.0 == other.gpu).map(|peer| peer.1);
        if self.gpu == other.gpu { Some(Link::OneGpu) } else { peer() }
    }
}

fn address(ordinal: usize) -> Result<(sys::CUdevice, String), Error> {
    let (device, mut id) = (result::device::get(ordinal as i32).to("find a GPU")?, [0u8; 32]);
    // SAFETY: the driver writes at most that many bytes.
    unsafe { sys::cuDeviceGetPCIBusId(id.as_mut_ptr().cast(), id.len() as i32, device) }.to("name a GPU")?;
    Ok((device, CStr::from_bytes_until_nul(&id).unwrap_or_default().to_string_lossy().into()))
}

/// Peer access does not imply NVLink. Only NVML tells, and without it PCIe is assumed.
fn link(from: &str, to: &str) -> Link {
    static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());
    let find = |address| NVML.as_ref()?.device_by_pci_bus_id(address).ok();
    let status =
        find(from).zip(find(to)).map(|(from, to)| from.p2p_status(&to, P2pCapabilitiesIndex::NvLink));
    if matches!(status, Some(Ok(P2pStatus::Ok))) { Link::NvLink } else { Link::Pcie }
}

pub fn reach(ordinal: usize) -> Result<Reach, Error> {
    let ((device, gpu), mut peers) = (address(ordinal)?, Vec::new());
    for other in (0..count()?).filter(|&other| other != ordinal) {
        let ((other, peer), mut can_access) = (address(other)?, 0);
        // SAFETY: both devices are the driver's, and only the answer is written.
        unsafe { sys::cuDeviceCanAccessPeer(&mut can_access, device, other) }.to("ask about peer access")?;
        peers.extend((can_access != 0).then(|| (peer.clone(), link(&gpu, &peer))));
    }
    Ok(Reach { gpu, peers })
}

/// For the ranks of one process.
pub fn topology(devices: &[Device], config: &Config) -> Result<Topology, Error> {
    let contexts: Vec<_> = devices.iter().filter_map(stream).map(|stream| &stream.context).collect();
    let reaches = contexts
        .iter()
        .map(|context| Ok((context.ordinal(), reach(context.ordinal())?)))
        .collect::<Result<Vec<_>, Error>>()?;
    let pairs = reaches.iter().flat_map(|from| reaches.iter().map(move |to| (from, to)));
    let links =
        pairs.map(|(from, to)| from.1.link_to(&to.1).ok_or(Error::NoPeerAccess { from: from.0, to: to.0 }));
    let links = links.collect::<Result<Vec<_>, _>>()?;
    let link = links.iter().copied().max().unwrap_or(Link::OneGpu);
    let are_distinct = links.iter().filter(|&&link| link == Link::OneGpu).count() == contexts.len();
    let can_multicast = link == Link::NvLink
        && are_distinct
        && contexts.iter().all(|context| multicast::is_supported(&context.raw));
    let places = contexts
        .iter()
        .map(|context| Place { gpu: context.ordinal(), multiprocessors: context.target.multiprocessors });
    Topology::new(&places.collect::<Vec<_>>(), link, can_multicast || config.testing.imitates_switch, config)
}
