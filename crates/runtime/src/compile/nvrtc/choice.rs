//! Choosing among the NVRTCs that are installed. Each is large, so it is loaded only if those before it do not serve.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use super::library::{Nvrtc, OLDEST_MAJOR};
use crate::compile::locate::find_library;
use crate::driver::driver_version;
use crate::error::Error;

const NEWEST_MAJOR: u32 = 13;
const OLDEST_ARCHITECTURE: u32 = 75;
const VARIABLE: &str = "REDOP_NVRTC";

struct Candidate {
    path: PathBuf,
    loaded: OnceLock<Result<Nvrtc, Error>>,
}

static CANDIDATES: LazyLock<Vec<Candidate>> = LazyLock::new(|| {
    let name = |major| {
        if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
    };
    let names: Vec<_> = majors().into_iter().map(name).collect();
    let paths = find_library(&names, VARIABLE, |name| std::env::var_os(name));
    paths.into_iter().map(|path| Candidate { path, loaded: OnceLock::new() }).collect()
});

impl Candidate {
    fn load(&self) -> &Result<Nvrtc, Error> {
        self.loaded.get_or_init(|| {
            let nvrtc = Nvrtc::load(&self.path)?;
            match newest_for_the_driver() {
                Some(newest) if nvrtc.version.major > newest => Err(Error::DriverTooOld {
                    found: newest.to_string(),
                    needed: format!("CUDA {} for {:?}", nvrtc.version.major, self.path),
                }),
                _ => Ok(nvrtc),
            }
        })
    }
}

impl Nvrtc {
    /// The first that loads.
    pub fn first() -> Result<&'static Self, Error> {
        usable().next().ok_or_else(why_none_loads)
    }

    /// The first that can compile for sm_`architecture`.
    pub fn for_architecture(architecture: u32) -> Result<&'static Self, Error> {
        let serves = |nvrtc: &&Self| architecture >= OLDEST_ARCHITECTURE && nvrtc.knows(architecture);
        usable().find(serves).ok_or_else(|| match usable().map(|nvrtc| nvrtc.version).max() {
            Some(newest) => Error::UnsupportedArchitecture { architecture, version: newest.to_string() },
            None => why_none_loads(),
        })
    }
}

fn usable() -> impl Iterator<Item = &'static Nvrtc> {
    CANDIDATES.iter().filter_map(|candidate| candidate.load().as_ref().ok())
}

/// A driver loads cubins of its own major version and older.
fn newest_for_the_driver() -> Option<u32> {
    driver_version().ok().map(|driver| driver.major.max(OLDEST_MAJOR))
}

/// Best first.
fn majors() -> Vec<u32> {
    (OLDEST_MAJOR..=newest_for_the_driver().unwrap_or(NEWEST_MAJOR)).rev().collect()
}

fn chosen_place() -> Option<OsString> {
    std::env::var_os(VARIABLE).filter(|value| !value.is_empty())
}

fn why_none_loads() -> Error {
    let place = chosen_place();
    // A bare name was only a question to the loader, so its failure says nothing.
    let files = CANDIDATES.iter().filter(|candidate| candidate.path.is_absolute() || place.is_some());
    if let Some(error) = files.rev().find_map(|candidate| candidate.load().as_ref().err()) {
        return error.clone();
    }
    let majors = majors();
    let reason = match place {
        Some(place) => format!("{VARIABLE} is {place:?}, which has none for CUDA {majors:?}"),
        None => format!("no toolkit, conda environment or Python here has one for CUDA {majors:?}"),
    };
    Error::NvrtcMissing { reason }
}
