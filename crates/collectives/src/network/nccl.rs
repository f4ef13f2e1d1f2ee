//! The one module that calls NCCL, which it loads at run time.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

use libloading::Library;
use redop::__private::{Operation, Prim};
use redop_runtime::__private::{Stream, find_library};

use crate::error::Error;

/// It has communicators that do not block.
const OLDEST: c_int = 2_14_03;
const IN_PROGRESS: c_int = 7;
const BYTES: c_int = 1;

type Handle = *mut c_void;

#[derive(Clone, Copy)]
#[repr(C)]
struct UniqueId([u8; 128]);

/// The start of `ncclConfig_t`. NCCL reads only as much as `size` says.
#[repr(C)]
struct Settings {
    size: usize,
    magic: u32,
    version: u32,
    blocking: c_int,
    cluster_size: c_int,
}

/// Declares the functions, with the parameters that `nccl.h` gives them.
macro_rules! api {
    ($($field:ident = $name:literal($($ty:ty),*) -> $out:ty;)*) => {
        pub struct Api {
            $($field: unsafe extern "C" fn($($ty),*) -> $out,)*
            _library: Library,
        }

        impl Api {
            /// # Safety
            ///
            /// The library must be NCCL.
            unsafe fn of(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: as the caller promises.
                unsafe { Ok(Self { $($field: *library.get($name)?,)* _library: library }) }
            }
        }
    };
}

api! {
    get_version = "ncclGetVersion"(*mut c_int) -> c_int;
    get_unique_id = "ncclGetUniqueId"(*mut UniqueId) -> c_int;
    init = "ncclCommInitRankConfig"(*mut Handle, c_int, UniqueId, c_int, *mut Settings) -> c_int;
    get_state = "ncclCommGetAsyncError"(Handle, *mut c_int) -> c_int;
    abort = "ncclCommAbort"(Handle) -> c_int;
    error_string = "ncclGetErrorString"(c_int) -> *const c_char;
    last_error = "ncclGetLastError"(Handle) -> *const c_char;
    group_start = "ncclGroupStart"() -> c_int;
    group_end = "ncclGroupEnd"() -> c_int;
    send = "ncclSend"(u64, usize, c_int, c_int, Handle, Handle) -> c_int;
    receive = "ncclRecv"(u64, usize, c_int, c_int, Handle, Handle) -> c_int;
    all_gather = "ncclAllGather"(u64, u64, usize, c_int, Handle, Handle) -> c_int;
    all_reduce = "ncclAllReduce"(u64, u64, usize, c_int, c_int, Handle, Handle) -> c_int;
    reduce_scatter = "ncclReduceScatter"(u64, u64, usize, c_int, c_int, Handle, Handle) -> c_int;
}

impl Api {
    pub fn get() -> Result<&'static Self, Error> {
        static LOADED: OnceLock<Result<Api, String>> = OnceLock::new();
        LOADED.get_or_init(Self::find).as_ref().map_err(|reason| Error::NeedsNccl { reason: reason.clone() })
    }

    fn find() -> Result<Self, String> {
        if !cfg!(feature = "nccl") {
            return Err("redop-collectives was built without its feature `nccl`".into());
        }
        let mut failure = "libnccl.so.2 was not found".to_owned();
        for path in find_library(&["libnccl.so.2".into()], "REDOP_NCCL", |name| std::env::var_os(name)) {
            // SAFETY: loading runs the initialisers of a library that the user installed as NCCL.
            match unsafe { Library::new(&path).and_then(|library| Self::of(library)) } {
                Ok(api) if api.number() >= OLDEST => return Ok(api),
                Ok(api) => failure = format!("{path:?} is version {}, and 2.14.3 is needed", api.version()),
                Err(error) if path.is_absolute() => {
                    failure = format!("{path:?} did not load as libnccl ({error})")
                }
                Err(_) => {}
            }
        }
        Err(format!("{failure}; run `pip install nvidia-nccl-cu13` (or `-cu12`), or point REDOP_NCCL at it"))
    }

    fn number(&self) -> c_int {
        let mut number = 0;
        // SAFETY: only the number is written.
        unsafe { (self.get_version)(&mut number) };
        number
    }

    pub fn version(&self) -> String {
        format!("{}.{}.{}", self.number() / 10_000, self.number() / 100 % 100, self.number() % 100)
    }

    /// Gives whether the work is still in progress.
    fn check(&self, status: c_int) -> Result<bool, Error> {
        if status == 0 || status == IN_PROGRESS {
            return Ok(status == IN_PROGRESS);
        }
        // SAFETY: both give static C strings.
        let [kind, detail] = unsafe {
            [(self.error_string)(status), (self.last_error)(std::ptr::null_mut())]
                .map(|text| CStr::from_ptr(text))
        };
        Err(Error::Network {
            cause: format!("{} ({})", kind.to_string_lossy(), detail.to_string_lossy().trim().escape_debug()),
        })
    }

    fn unique_id(&self) -> Result<Vec<u8>, Error> {
        let mut id = UniqueId([0; 128]);
        // SAFETY: only the id is written.
        self.check(unsafe { (self.get_unique_id)(&mut id) })?;
        Ok(id.0.into())
    }

    /// Starts joining, on the current context.
    pub fn open(&'static self, id: &[u8], rank: usize, size: usize) -> Result<Comm, Error> {
        let id =
            UniqueId(id.try_into().map_err(|_| Error::Bootstrap { cause: "NCCL's id is damaged".into() })?);
        let mut settings = Settings {
            size: size_of::<Settings>(),
            magic: 0xcafe_beef,
            version: OLDEST as u32,
            blocking: 0,
            cluster_size: c_int::MIN,
        };
        let mut handle = std::ptr::null_mut();
        // SAFETY: only the handle is written.
        self.check(unsafe { (self.init)(&mut handle, size as c_int, id, rank as c_int, &mut settings) })?;
        Ok(Comm { api: self, handle })
    }
}

/// Every rank looks for NCCL, and rank 0 makes the id.
pub fn unique_id(rank: usize) -> Result<Vec<u8>, Error> {
    let api = Api::get()?;
    if rank == 0 { api.unique_id() } else { Ok(Vec::new()) }
}

/// Bytes that go to a peer, or come from one.
#[derive(Clone, Copy)]
pub struct Message {
    pub peer: usize,
    pub address: u64,
    pub bytes: u64,
}

/// NCCL's numbers for a type and an operation.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    data_type: c_int,
    operation: c_int,
}

/// One thing for NCCL to do. Addresses are the GPU's.
pub enum Transfer {
    /// Sends and receives, all at once.
    Swap { sends: Vec<Message>, receives: Vec<Message> },
    /// `bytes` from each rank.
    Gather { from: u64, to: u64, bytes: u64 },
    /// NCCL's own arithmetic, for `count` results on each rank.
    Reduce { from: u64, to: u64, count: u64, how: Arithmetic, scatters: bool },
}

impl Arithmetic {
    /// None unless NCCL means the same by them.
    pub fn of(prim: Prim, operation: Operation) -> Option<Self> {
        let data_type = match prim {
            Prim::I32 => 2,
            Prim::U32 => 3,
            Prim::I64 => 4,
            Prim::U64 => 5,
            Prim::F32 => 7,
            Prim::F64 => 8,
            _ => return None,
        };
        let operation = match operation {
            Operation::Add => 0,
            Operation::Max => 2,
            Operation::Min => 3,
            _ => return None,
        };
        Some(Self { data_type, operation })
    }
}

/// Its calls do not block. Dropping it aborts whatever is running.
pub struct Comm {
    api: &'static Api,
    handle: Handle,
}

// SAFETY: NCCL lets any one thread at a time use a communicator.
unsafe impl Send for Comm {}

impl Comm {
    /// Whether the last call has yet to reach its stream. An error may also come from work on the stream.
    pub fn is_busy(&self) -> Result<bool, Error> {
        let mut state = 0;
        // SAFETY: only the state is written.
        self.api.check(unsafe { (self.api.get_state)(self.handle, &mut state) })?;
        self.api.check(state)
    }

    /// # Safety
    ///
    /// The ranges must be this context's, and last until the stream has done the work. It must not be busy.
    pub unsafe fn start(&mut self, transfer: &Transfer, stream: &Stream) -> Result<(), Error> {
        let Self { api, handle: comm } = *self;
        let stream = stream.raw().cu_stream().cast();
        // SAFETY: as the caller promises. A group is always ended, and then reports what went wrong within it.
        let status = unsafe {
            match *transfer {
                Transfer::Swap { ref sends, ref receives } => {
                    (api.group_start)();
                    for (function, messages) in [(api.send, sends), (api.receive, receives)] {
                        for &Message { peer, address, bytes } in messages {
                            function(address, bytes as usize, BYTES, peer as c_int, comm, stream);
                        }
                    }
                    (api.group_end)()
                }
                Transfer::Gather { from, to, bytes } => {
                    (api.all_gather)(from, to, bytes as usize, BYTES, comm, stream)
                }
                Transfer::Reduce { from, to, count, how, scatters } => {
                    let reduce = if scatters { api.reduce_scatter } else { api.all_reduce };
                    reduce(from, to, count as usize, how.data_type, how.operation, comm, stream)
                }
            }
        };
        api.check(status).map(drop)
    }
}

impl Drop for Comm {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle after this. Unlike destroying, aborting waits for no peer.
        unsafe { (self.api.abort)(self.handle) };
    }
}
