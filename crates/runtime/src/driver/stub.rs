//! A toolkit has a stub of the driver, for linking. On the library path it loads in the driver's place.
//!
//! cudarc opens the driver by name, so we cannot steer it past a stub. We can tell whether the stub hides a GPU.

use std::ffi::{c_int, c_uint};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cudarc::driver::sys::CUresult;
use libloading::Library;

use crate::error::Error;

const STUB: c_int = CUresult::CUDA_ERROR_STUB_LIBRARY as c_int;
const NO_DEVICE: c_int = CUresult::CUDA_ERROR_NO_DEVICE as c_int;
const DRIVER: &str = "libcuda.so.1";

/// Where distributions, container runtimes and WSL put the driver.
const DRIVER_FOLDERS: &[&str] = &[
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/nvidia/lib64",
    "/usr/lib/wsl/lib",
    "/run/opengl-driver/lib",
];

type Init = unsafe extern "C" fn(c_uint) -> c_int;

/// The error for a driver that has said that it is a stub.
pub fn explain() -> Error {
    static EXPLANATION: LazyLock<Error> = LazyLock::new(|| {
        // cudarc tries the first of these names first.
        let mut loaded = ["libcuda.so", DRIVER].into_iter().filter_map(|name| start(Path::new(name)));
        let stub = loaded.find(|(status, _)| *status == STUB).map_or("libcuda.so".into(), |(_, file)| file);
        match hidden_driver() {
            Some(driver) => Error::DriverHidden { stub, driver },
            None => Error::DriverMissing { reason: format!("{stub:?} is only a toolkit's stub") },
        }
    });
    EXPLANATION.clone()
}

/// A driver that would not have left the work to the CPU.
fn hidden_driver() -> Option<PathBuf> {
    let library_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = std::env::split_paths(&library_path).chain(DRIVER_FOLDERS.iter().map(PathBuf::from));
    let paths = [DRIVER.into()].into_iter().chain(folders.map(|folder| folder.join(DRIVER)));
    let mut started = paths.filter_map(|path| start(&path));
    started.find(|(status, _)| !matches!(*status, STUB | NO_DEVICE)).map(|(_, file)| file)
}

/// What a library's `cuInit` returns, and the file that the loader chose.
fn start(path: &Path) -> Option<(c_int, PathBuf)> {
    // SAFETY: this is installed as the CUDA driver, and the function has the type that `cuda.h` gives it. A driver
    // that has started has threads, so the library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(path).ok()?));
        let init = *library.get::<Init>("cuInit").ok()?;
        Some((init(0), file_of(init).unwrap_or_else(|| path.into())))
    }
}

#[cfg(unix)]
fn file_of(function: Init) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: `Dl_info` is pointers, which may be null. A name that `dladdr` gives lasts while its library is loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(function as *const _, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(not(unix))]
fn file_of(_: Init) -> Option<PathBuf> {
    None
}
