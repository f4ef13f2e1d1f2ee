//! Finding out how the ranks' GPUs are joined.

use std::ffi::CStr;

use cudarc::driver::{CudaContext, sys};
use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::{P2pCapabilitiesIndex, P2pStatus};
use redop_runtime::__private::{Attempt, stream};
use redop_runtime::Device;

use super::multicast;
use crate::plan::{Link, Place, Topology};
use crate::{Config, Error};

pub fn survey(devices: &[Device], config: &Config) -> Result<Topology, Error> {
    let contexts: Vec<_> = devices.iter().filter_map(stream).map(|stream| &stream.context).collect();
    let pairs = contexts.iter().flat_map(|from| contexts.iter().map(move |to| (&*from.raw, &*to.raw)));
    let pairs: Vec<_> = pairs.filter(|(from, to)| from.ordinal() != to.ordinal()).collect();
    for (from, to) in &pairs {
        let mut can_access = 0;
        // SAFETY: both devices are open, and only the answer is written.
        unsafe { sys::cuDeviceCanAccessPeer(&mut can_access, from.cu_device(), to.cu_device()) }
            .to("ask about peer access")?;
        if can_access == 0 {
            return Err(Error::NoPeerAccess { from: from.ordinal(), to: to.ordinal() });
        }
    }
    let link = match &pairs[..] {
        [] => Link::OneGpu,
        pairs if have_nvlink(pairs) => Link::NvLink,
        _ => Link::Pcie,
    };
    let are_distinct = pairs.len() == contexts.len() * (contexts.len() - 1);
    let can_multicast = link == Link::NvLink
        && are_distinct
        && contexts.iter().all(|context| multicast::is_supported(&context.raw));
    let places = contexts
        .iter()
        .map(|context| Place { gpu: context.ordinal(), multiprocessors: context.target.multiprocessors });
    Topology::new(&places.collect::<Vec<_>>(), link, can_multicast || config.testing.imitates_switch, config)
}

/// Peer access does not imply NVLink. Only NVML tells, and without it PCIe is assumed.
fn have_nvlink(pairs: &[(&CudaContext, &CudaContext)]) -> bool {
    let Ok(nvml) = Nvml::init() else { return false };
    let find = |context: &CudaContext| {
        let mut id = [0u8; 32];
        // SAFETY: the driver writes at most that many bytes.
        unsafe { sys::cuDeviceGetPCIBusId(id.as_mut_ptr().cast(), id.len() as i32, context.cu_device()) }
            .result()
            .ok()?;
        nvml.device_by_pci_bus_id(CStr::from_bytes_until_nul(&id).ok()?.to_str().ok()?).ok()
    };
    pairs.iter().all(|(from, to)| {
        let status =
            find(from).zip(find(to)).map(|(from, to)| from.p2p_status(&to, P2pCapabilitiesIndex::NvLink));
        matches!(status, Some(Ok(P2pStatus::Ok)))
    })
}
