//! Getting machine code from this user's folder, or else from NVRTC.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use super::counters::{COMPILES, DISK_FAULTS, DISK_HITS};
use super::disk::{Disk, Key, Usage};
use super::dump;
use crate::compile::nvrtc::{Nvrtc, Request};
use crate::compile::source::KernelSource;
use crate::driver::driver_version;
use crate::error::Error;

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

/// Returns the folder, and what it holds. One that does not exist yet holds nothing.
///
/// It fails with [`Error::Cache`] if the folder cannot be read, or another user can write to it. It also does if
/// there is no default folder and none is named, or `REDOP_CACHE_MIB` is not a whole number.
pub fn usage() -> Result<Usage, Error> {
    disk()?.usage()
}

/// Removes every entry from the folder, and nothing else. Kernels that are loaded stay so.
///
/// It fails with [`Error::Cache`] if the folder cannot be read or an entry removed, and for the settings that
/// [`usage`] refuses.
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
    let (key, nvrtc) = (Key::of(&request), Nvrtc::for_architecture(architecture));
    let found = disk().ok().and_then(|disk| match &nvrtc {
        Ok(nvrtc) => disk.read(&key, nvrtc.version),
        // A driver loads cubins of its own major version and older.
        Err(_) => disk.read_any(&key, driver_version().map_or(u32::MAX, |driver| driver.major)),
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

impl KernelSource {
    /// Compiles it for sm_`architecture` into the [`cache`](crate::cache) on disk, unless it is there. With
    /// `REDOP_CACHE_MIB=0` nothing is stored.
    ///
    /// It fails as [`compile`](Self::compile) does, and with [`Error::Cache`] if the kernel cannot be stored.
    pub fn compile_into_cache(&self, architecture: u32) -> Result<(), Error> {
        cubin(self, architecture)?.1
    }
}
