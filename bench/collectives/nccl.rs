//! The few NCCL calls that the benchmark makes.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;

use libloading::Library;
use redop_collectives::Algorithm;

use crate::{Collective, Datatype, Result};

type Handle = *mut c_void;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct UniqueId(pub [u8; 128]);

pub struct Nccl {
    library: Library,
    /// Processes must all use one of theirs.
    pub id: UniqueId,
}

/// The start of `ncclConfig_t`, as version 2.17 had it. Later ones give their other fields their defaults.
#[repr(C)]
struct Settings {
    size: usize,
    magic: u32,
    version: u32,
    blocking: c_int,
    cluster_size: c_int,
    least_blocks: c_int,
    most_blocks: c_int,
    network: *const c_char,
}

/// Calls a function of `nccl.h`, whose parameters have these types.
macro_rules! call {
    ($nccl:expr, $name:tt($($argument:expr => $ty:ty),*)) => {
        $nccl.check($name, $nccl.library.get::<unsafe extern "C" fn($($ty),*) -> c_int>($name)?($($argument),*))
    };
}

/// # Safety
///
/// No other thread may use the environment.
pub unsafe fn set_driver_variables() {
    // SAFETY: as the caller promises. Without these, NCCL's ranks on one GPU deadlock.
    unsafe { set([("CUDA_MODULE_LOADING", "EAGER"), ("CUDA_DEVICE_MAX_CONNECTIONS", "32")]) }
}

/// # Safety
///
/// As above.
pub unsafe fn set_variables(algorithm: Option<Algorithm>) {
    let name = algorithm.map(|algorithm| algorithm.to_string());
    let forced = name
        .as_deref()
        .and_then(|name| name.split_once('-'))
        .filter(|(shape, _)| ["ring", "tree"].contains(shape));
    // SAFETY: as the caller promises.
    unsafe {
        set([
            ("NCCL_MULTI_RANK_GPU_ENABLE", "1"),
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_IB_DISABLE", "1"),
            ("NCCL_RAS_ENABLE", "0"),
            // By default it adds an event to a graph after each call, in case other calls overlap a replay. None do.
            ("NCCL_GRAPH_MIXING_SUPPORT", "0"),
        ]);
        set(forced
            .into_iter()
            .flat_map(|(shape, protocol)| [("NCCL_ALGO", shape), ("NCCL_PROTO", protocol)]));
    }
}

/// What the user has set stays.
unsafe fn set<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
    for (name, value) in variables.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()) {
        // SAFETY: as the callers promise.
        unsafe { std::env::set_var(name, value) };
    }
}

impl Nccl {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user says that this is NCCL.
        unsafe {
            let (mut nccl, mut id) =
                (Self { library: Library::new(path)?, id: UniqueId([0; 128]) }, UniqueId([0; 128]));
            call!(nccl, "ncclGetUniqueId"(&mut id => *mut UniqueId))?;
            nccl.id = id;
            Ok(nccl)
        }
    }

    fn check(&self, name: &str, status: c_int) -> Result {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: it gives a static C string.
        let text = unsafe {
            CStr::from_ptr(self
                .library
                .get::<unsafe extern "C" fn(c_int) -> *const c_char>("ncclGetErrorString")?(
                status
            ))
        };
        Err(format!("{name}: {}", text.to_string_lossy()).into())
    }

    pub fn version(&self) -> String {
        let mut number = 0;
        // SAFETY: only the number is written.
        let mut ask = || -> Result { unsafe { call!(self, "ncclGetVersion"(&mut number => *mut c_int)) } };
        ask().map_or("unknown".into(), |()| {
            format!("{}.{}.{}", number / 10_000, number / 100 % 100, number % 100)
        })
    }

    /// On the current context. All ranks call it together, and only once.
    pub fn join(&self, rank: usize, ranks: usize, blocks: Blocks) -> Result<Comm<'_>> {
        const UNSET: c_int = c_int::MIN;
        let [least_blocks, most_blocks] =
            [blocks.least, blocks.most].map(|limit| limit.map_or(UNSET, |limit| limit as c_int));
        let settings = Settings {
            size: size_of::<Settings>(),
            magic: 0xcafe_beef,
            version: 21_700,
            blocking: UNSET,
            cluster_size: UNSET,
            least_blocks,
            most_blocks,
            network: std::ptr::null(),
        };
        let mut handle = std::ptr::null_mut();
        // SAFETY: only the handle is written.
        unsafe {
            call!(self, "ncclCommInitRankConfig"(
                &mut handle => *mut Handle, ranks as c_int => c_int, self.id => UniqueId, rank as c_int => c_int, &settings => *const Settings
            ))
        }?;
        Ok(Comm { nccl: self, handle })
    }
}

/// Limits on the blocks of a rank's kernels. NCCL chooses within them.
#[derive(Clone, Copy, Default)]
pub struct Blocks {
    pub least: Option<u32>,
    pub most: Option<u32>,
}

/// It and its memory last until the process ends.
pub struct Comm<'a> {
    nccl: &'a Nccl,
    handle: Handle,
}

impl Comm<'_> {
    /// All ranks call it together. NCCL's symmetric kernels need a registered window.
    pub fn allocate(&self, bytes: usize, is_symmetric: bool) -> Result<u64> {
        const COLLECTIVE_SYMMETRIC: c_int = 1;
        let (mut address, mut window) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: only the address and the window are written.
        unsafe {
            call!(self.nccl, "ncclMemAlloc"(&mut address => *mut Handle, bytes => usize))?;
            if is_symmetric {
                call!(self.nccl, "ncclCommWindowRegister"(
                    self.handle => Handle, address => Handle, bytes => usize, &mut window => *mut Handle, COLLECTIVE_SYMMETRIC => c_int
                ))?;
            }
        }
        Ok(address as u64)
    }

    /// Reductions are sums, and rank 0 broadcasts in its output. `count` is a rank's part if the call has parts.
    ///
    /// # Safety
    ///
    /// The addresses must have room for the call's input and output.
    pub unsafe fn queue(
        &self,
        collective: Collective,
        datatype: Datatype,
        [input, output]: [u64; 2],
        count: usize,
        stream: Handle,
    ) -> Result {
        // The number of `ncclSum`, and the root.
        const ZERO: c_int = 0;
        let datatype: c_int = if datatype == Datatype::Float { 7 } else { 9 };
        let (nccl, comm) = (self.nccl, self.handle);
        let (name, input) = match collective {
            Collective::ReduceScatter => ("ncclReduceScatter", input),
            Collective::AllReduce => ("ncclAllReduce", input),
            Collective::Broadcast => ("ncclBroadcast", output),
            Collective::AllToAll => {
                // SAFETY: the caller vouches for the addresses.
                return unsafe {
                    call!(nccl, "ncclAlltoAll"(input => u64, output => u64, count => usize, datatype => c_int, comm => Handle, stream => Handle))
                };
            }
        };
        // SAFETY: as above, and all three have this type.
        unsafe {
            call!(nccl, name(input => u64, output => u64, count => usize, datatype => c_int, ZERO => c_int, comm => Handle, stream => Handle))
        }
    }

    /// Sends each rank its part and receives one from each, with no arithmetic.
    ///
    /// # Safety
    ///
    /// Both addresses must have room for `bytes` for each rank.
    pub unsafe fn swap(&self, [from, to]: [u64; 2], bytes: usize, ranks: usize, stream: Handle) -> Result {
        const BYTES: c_int = 1;
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            call!(self.nccl, "ncclGroupStart"())?;
            for peer in 0..ranks {
                let offset = (peer * bytes) as u64;
                call!(self.nccl, "ncclSend"(from + offset => u64, bytes => usize, BYTES => c_int, peer as c_int => c_int, self.handle => Handle, stream => Handle))?;
                call!(self.nccl, "ncclRecv"(to + offset => u64, bytes => usize, BYTES => c_int, peer as c_int => c_int, self.handle => Handle, stream => Handle))?;
            }
            call!(self.nccl, "ncclGroupEnd"())
        }
    }
}
