//! The library that `peers/cub.cu` builds.

use std::path::Path;

use libloading::Library;

use crate::Result;

/// Never unloaded, so its functions stay valid.
pub struct Cub(&'static Library);

/// Addresses are on the GPU. With no scratch memory, a function only sets how much it needs.
#[repr(C)]
#[derive(Default)]
pub struct Call {
    pub scratch: u64,
    pub scratch_bytes: usize,
    pub input: u64,
    pub output: u64,
    pub offsets: u64,
    pub rows: usize,
    pub length: usize,
    pub stream: usize,
}

impl Cub {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the caller built this library from `peers/cub.cu`.
        Ok(Self(Box::leak(Box::new(unsafe { Library::new(path.canonicalize()?) }?))))
    }

    pub fn version(&self) -> String {
        // SAFETY: the function has this type.
        let number =
            unsafe { self.0.get::<extern "C" fn() -> i32>("version") }.map_or(0, |version| version());
        format!("{}.{}.{}", number / 100_000, number / 100 % 1000, number % 100)
    }

    /// # Safety
    ///
    /// Each call of the result must name arrays of the sizes that it gives, which last until its work has ended.
    pub unsafe fn function(&self, name: &str) -> Result<impl Fn(&mut Call) -> Result + use<>> {
        // SAFETY: every function but `version` has this type.
        let function = *unsafe { self.0.get::<unsafe extern "C" fn(&mut Call) -> i32>(name) }?;
        Ok(move |call: &mut Call| {
            // SAFETY: as the caller promises.
            let status = unsafe { function(call) };
            if status == 0 { Ok(()) } else { Err(format!("CUB failed with error {status}").into()) }
        })
    }
}
