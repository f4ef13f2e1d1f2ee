//! Finding the CUDA driver, and turning its failures into errors.

use std::ffi::{CStr, c_int};
use std::fmt;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};
use libloading::Library;
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::stub;
use crate::error::Error;

/// A CUDA version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// 13 in 13.0.
    pub major: u32,
    /// 0 in 13.0.
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

const OLDEST: Version = Version { major: 12, minor: 0 };

/// cudarc panics on a missing library or symbol, so nothing of it is called until this has succeeded.
pub fn driver_version() -> Result<Version, Error> {
    probed().map(|probed| probed.0)
}

/// A function that cudarc binds only for some versions of CUDA.
///
/// # Safety
///
/// `F` must be its type.
pub unsafe fn symbol<F: Copy>(name: &str) -> Result<F, Error> {
    let (version, library) = probed()?;
    let too_old =
        |_| Error::DriverTooOld { found: version.to_string(), needed: format!("one with `{name}`") };
    // SAFETY: as the caller promises. The library is never unloaded.
    unsafe { library.get::<F>(name) }.map(|function| *function).map_err(too_old)
}

/// Loading or freeing waits for running kernels and holds up launches. It must not come between the launches of
/// kernels that wait for each other, so each of those things holds this.
pub fn exclusive(ordinal: usize) -> ReentrantMutexGuard<'static, ()> {
    GATES[ordinal % GATES.len()].lock()
}

/// The same, unless another thread holds it.
pub(super) fn try_exclusive(ordinal: usize) -> Option<ReentrantMutexGuard<'static, ()>> {
    GATES[ordinal % GATES.len()].try_lock()
}

static GATES: [ReentrantMutex<()>; 64] = [const { ReentrantMutex::new(()) }; _];

fn probed() -> Result<&'static (Version, Library), Error> {
    static PROBED: OnceLock<Result<(Version, Library), Error>> = OnceLock::new();
    let probe = || {
        let missing = |error: libloading::Error| Error::DriverMissing {
            reason: std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string),
        };
        let mut number = 0;
        // SAFETY: this is the system's CUDA driver, and the function has the type that `cuda.h` gives it.
        let library = unsafe {
            let library =
                Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }).map_err(missing)?;
            let get = library
                .get::<unsafe extern "C" fn(*mut c_int) -> c_int>("cuDriverGetVersion")
                .map_err(missing)?;
            if get(&mut number) == CUresult::CUDA_ERROR_STUB_LIBRARY as c_int {
                return Err(stub::explain());
            }
            library
        };
        Ok((Version { major: number as u32 / 1000, minor: number as u32 % 1000 / 10 }, library))
    };
    PROBED.get_or_init(probe).as_ref().map_err(Clone::clone)
}

/// The GPUs in this machine.
pub fn gpu_count() -> Result<usize, Error> {
    let version = driver_version()?;
    if version < OLDEST {
        return Err(Error::DriverTooOld { found: version.to_string(), needed: format!("CUDA {OLDEST}") });
    }
    match result::init().and_then(|()| result::device::get_count()) {
        Ok(count) => Ok(count as usize),
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => Err(stub::explain()),
        Err(error) => Err(failure("start", error.0)),
    }
}

fn failure(action: &'static str, code: CUresult) -> Error {
    if code == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        return Error::OutOfMemory { device: "the GPU".into(), bytes: 0 };
    }
    let mut text = std::ptr::null();
    // SAFETY: on success the driver gives a static C string.
    let message = unsafe {
        match sys::cuGetErrorString(code, &mut text) {
            CUresult::CUDA_SUCCESS => CStr::from_ptr(text).to_string_lossy().into(),
            _ => "unknown error".into(),
        }
    };
    Error::Driver { action, code: code as u32, message }
}

/// Turns the driver's failures into errors.
pub trait Attempt<T> {
    /// Names what the call was for, as in `.to("launch a kernel")`.
    fn to(self, action: &'static str) -> Result<T, Error>;
}

impl<T> Attempt<T> for Result<T, DriverError> {
    fn to(self, action: &'static str) -> Result<T, Error> {
        self.map_err(|error| failure(action, error.0))
    }
}

impl Attempt<()> for CUresult {
    fn to(self, action: &'static str) -> Result<(), Error> {
        self.result().to(action)
    }
}
