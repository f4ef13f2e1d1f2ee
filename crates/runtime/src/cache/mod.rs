//! The kernel cache: in memory for each context, and on disk for each user. `docs/deployment.md` describes it.
//!
//! | variable | meaning |
//! | --- | --- |
//! | `REDOP_CACHE_DIR` | The folder. The default is `redop` in the platform's cache folder. |
//! | `REDOP_CACHE_MIB` | Its size, by default 256. With 0 the disk is not used. |
//! | `REDOP_DUMP_DIR` | A folder to write each kernel's source to. Kernels then have line information. |

mod disk;
mod dump;
mod memory;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use disk::{Disk, Key};
pub(crate) use memory::Memo;

use crate::inspect::KernelSource;
use crate::nvrtc::{Nvrtc, Request};
use crate::{Error, gpu};

/// What this process has done to get kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Kernels that were already loaded when a call was planned.
    pub memory_hits: u64,
    /// Kernels that were read from disk.
    pub disk_hits: u64,
    /// Kernels that NVRTC compiled.
    pub compiles: u64,
    /// Entries that were damaged, or could not be written.
    pub disk_faults: u64,
}

/// What the folder holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The folder, which need not exist yet.
    pub folder: PathBuf,
    /// The kernels in it.
    pub entries: usize,
    /// Their size.
    pub bytes: u64,
    /// Past this size, those that were used longest ago are removed.
    pub limit_bytes: u64,
}

static MEMORY_HITS: AtomicU64 = AtomicU64::new(0);
static DISK_HITS: AtomicU64 = AtomicU64::new(0);
static COMPILES: AtomicU64 = AtomicU64::new(0);
static DISK_FAULTS: AtomicU64 = AtomicU64::new(0);

static DISK: LazyLock<Result<Disk, Error>> = LazyLock::new(|| {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let refuse = |folder, reason| Error::Cache { folder, reason };
    let folder =
        variable("REDOP_CACHE_DIR").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("redop")));
    let folder =
        folder.ok_or_else(|| refuse(PathBuf::new(), "this user has no home; set REDOP_CACHE_DIR".into()))?;
    let size = variable("REDOP_CACHE_MIB").unwrap_or("256".into());
    match size.to_string_lossy().trim().parse::<u32>() {
        Ok(mib) => Ok(Disk::new(folder, u64::from(mib) << 20)),
        Err(_) => Err(refuse(folder, format!("REDOP_CACHE_MIB is {size:?}, which is not a whole number"))),
    }
});

fn disk() -> Result<&'static Disk, Error> {
    DISK.as_ref().map_err(Clone::clone)
}

/// The counts since the process started.
pub fn counters() -> Counters {
    let [memory_hits, disk_hits, compiles, disk_faults] =
        [&MEMORY_HITS, &DISK_HITS, &COMPILES, &DISK_FAULTS].map(|counter| counter.load(Ordering::Relaxed));
    Counters { memory_hits, disk_hits, compiles, disk_faults }
}

/// Looks at the folder.
pub fn usage() -> Result<Usage, Error> {
    disk()?.usage()
}

/// Removes every entry from the folder, and nothing else. Kernels that are loaded stay so.
pub fn clear() -> Result<(), Error> {
    disk()?.clear()
}

/// Whether a machine with no NVRTC could run anything.
pub(crate) fn has_any(architecture: u32) -> bool {
    disk().is_ok_and(|disk| disk.has_any(architecture))
}

/// From disk, or else from NVRTC. The second result says whether it is on disk now, which only filling cares about.
pub(crate) fn cubin(kernel: &KernelSource, architecture: u32) -> Result<(Vec<u8>, Result<(), Error>), Error> {
    let _span = tracing::debug_span!("cache", kernel = kernel.name(), architecture).entered();
    let mut request = Request::new(kernel, architecture);
    dump::if_asked(&mut request);
    let (key, nvrtc) = (Key::of(&request), Nvrtc::get());
    let found = disk().ok().and_then(|disk| match &nvrtc {
        Ok(nvrtc) => disk.read(&key, nvrtc.version),
        // A driver loads cubins of its own major version and older.
        Err(_) => disk.read_any(&key, gpu::driver_version().map_or(u32::MAX, |driver| driver.major)),
    });
    tracing::debug!(is_on_disk = found.is_some());
    if let Some(cubin) = found {
        DISK_HITS.fetch_add(1, Ordering::Relaxed);
        return Ok((cubin, Ok(())));
    }
    let nvrtc = nvrtc?;
    let cubin = nvrtc.compile(&request)?.cubin;
    COMPILES.fetch_add(1, Ordering::Relaxed);
    let stored = disk().and_then(|disk| disk.write(&key, nvrtc.version, &cubin)).inspect_err(|error| {
        DISK_FAULTS.fetch_add(1, Ordering::Relaxed);
        tracing::warn!(%error, "a kernel was not stored");
    });
    Ok((cubin, stored))
}
