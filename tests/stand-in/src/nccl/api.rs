//! The functions of `nccl.h`.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use parking_lot::Mutex;

use super::arithmetic::Arithmetic;
use super::mesh::Mesh;
use super::transfer::{Message, Transfer};
use crate::abi::{Fault, Out};
use crate::driver::streams::submit_polled;

/// A `ncclResult_t`.
#[derive(Clone, Copy)]
#[repr(i32)]
enum Outcome {
    Success = 0,
    CudaError = 1,
    SystemError = 2,
    InvalidArgument = 4,
    RemoteError = 6,
    InProgress = 7,
}

/// `ncclUint8`, the only type that redop moves without reducing.
const BYTES: i32 = 1;

#[derive(Clone, Copy)]
#[repr(C)]
struct UniqueId([u64; 16]);

struct Communicator {
    /// None once it has been aborted.
    mesh: Option<Mesh>,
    has_failed: bool,
    /// Transfers run one at a time, in the order of their calls, even on different streams. So do NCCL's.
    issued: u64,
    finished: u64,
}

/// A `ncclComm_t`. It is never freed, so queued work can outlast an abort.
type Handle = &'static Mutex<Communicator>;

/// A transfer, and where it is to run.
struct Request {
    comm: Handle,
    stream: u64,
    transfer: Transfer,
}

thread_local! {
    /// Within a group: its sends and receives, once it has any.
    static GROUP: RefCell<Option<Option<Request>>> = const { RefCell::new(None) };
}

/// Each is leaked, since a caller may hold it for any time.
static LAST_ERROR: Mutex<&std::ffi::CStr> = Mutex::new(c"");

fn explain(error: impl ToString) {
    *LAST_ERROR.lock() = Box::leak(CString::new(error.to_string()).unwrap_or_default().into_boxed_c_str());
}

impl Request {
    fn submit(self) -> Outcome {
        let Self { comm, stream, transfer } = self;
        let number = {
            let issued = &mut comm.lock().issued;
            std::mem::replace(issued, *issued + 1)
        };
        let running = Mutex::new(Running { transfer, number, has_started: false });
        submit_polled(stream, move || running.lock().poll(&mut comm.lock()))
            .map_or(Outcome::CudaError, |()| Outcome::Success)
    }
}

struct Running {
    transfer: Transfer,
    number: u64,
    has_started: bool,
}

impl Running {
    /// Gives whether the stream may go on.
    fn poll(&mut self, comm: &mut Communicator) -> Result<bool, Fault> {
        let Some(mesh) = &mut comm.mesh else { return Ok(true) };
        if comm.has_failed || comm.finished < self.number {
            return Ok(false);
        }
        if !std::mem::replace(&mut self.has_started, true) {
            self.transfer.load()?;
        }
        match self.transfer.advance(mesh) {
            Ok(true) => {
                comm.finished += 1;
                self.transfer.store().map(|()| true)
            }
            Ok(false) => Ok(false),
            Err(error) => {
                explain(error);
                comm.has_failed = true;
                Ok(false)
            }
        }
    }
}

/// Sends each rank `bytes`, and receives as many from each. The closures give the addresses for a rank.
fn with_all(comm: Handle, bytes: usize, from: impl Fn(u64) -> u64, to: impl Fn(u64) -> u64) -> Transfer {
    let size = comm.lock().mesh.as_ref().map_or(0, Mesh::size);
    let messages = |address: &dyn Fn(u64) -> u64| {
        (0..size).map(|peer| Message::new(peer, address(peer as u64), bytes)).collect()
    };
    Transfer { sends: messages(&from), receives: messages(&to), arithmetic: None }
}

/// Outside a group, a message is a transfer by itself.
fn add_message(data_type: i32, comm: Handle, stream: u64, add: impl FnOnce(&mut Transfer)) -> Outcome {
    if data_type != BYTES {
        return Outcome::InvalidArgument;
    }
    let new = || Request { comm, stream, transfer: Transfer::default() };
    GROUP.with_borrow_mut(|group| match group {
        Some(request) => {
            add(&mut request.get_or_insert_with(new).transfer);
            Outcome::Success
        }
        None => {
            let mut request = new();
            add(&mut request.transfer);
            request.submit()
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn ncclGetVersion(version: Out<i32>) -> Outcome {
    let _ = version.set(2_28_00);
    Outcome::Success
}

#[unsafe(no_mangle)]
extern "C" fn ncclGetErrorString(_outcome: i32) -> *const c_char {
    c"the stand-in for NCCL failed".as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn ncclGetLastError(_comm: usize) -> *const c_char {
    LAST_ERROR.lock().as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn ncclGetUniqueId(id: Out<UniqueId>) -> Outcome {
    let _ = id.set(UniqueId([u64::from(std::process::id()) << 32 | u64::from(fastrand::u32(..)); 16]));
    Outcome::Success
}

#[unsafe(no_mangle)]
extern "C" fn ncclCommInitRankConfig(
    comm: Out<Handle>,
    size: i32,
    id: UniqueId,
    rank: i32,
    _config: usize,
) -> Outcome {
    match Mesh::listen(id.0[0], rank as usize, size as usize) {
        Ok(mesh) => {
            let _ = comm.set(Box::leak(Box::new(Mutex::new(Communicator {
                mesh: Some(mesh),
                has_failed: false,
                issued: 0,
                finished: 0,
            }))));
            Outcome::InProgress
        }
        Err(error) => {
            explain(error);
            Outcome::SystemError
        }
    }
}

/// Joining goes on only while the caller asks.
#[unsafe(no_mangle)]
extern "C" fn ncclCommGetAsyncError(comm: Handle, state: Out<Outcome>) -> Outcome {
    let comm = &mut *comm.lock();
    let Some(mesh) = &mut comm.mesh else { return Outcome::InvalidArgument };
    let has_joined = mesh.join().map_err(explain);
    comm.has_failed |= has_joined.is_err();
    let _ = state.set(match has_joined {
        _ if comm.has_failed => Outcome::RemoteError,
        Ok(true) => Outcome::Success,
        _ => Outcome::InProgress,
    });
    Outcome::Success
}

#[unsafe(no_mangle)]
extern "C" fn ncclCommAbort(comm: Handle) -> Outcome {
    comm.lock().mesh = None;
    Outcome::Success
}

#[unsafe(no_mangle)]
extern "C" fn ncclGroupStart() -> Outcome {
    GROUP.set(Some(None));
    Outcome::Success
}

#[unsafe(no_mangle)]
extern "C" fn ncclGroupEnd() -> Outcome {
    GROUP.take().flatten().map_or(Outcome::Success, Request::submit)
}

#[unsafe(no_mangle)]
extern "C" fn ncclSend(
    from: u64,
    count: usize,
    data_type: i32,
    peer: i32,
    comm: Handle,
    stream: u64,
) -> Outcome {
    add_message(data_type, comm, stream, |transfer| {
        transfer.sends.push(Message::new(peer as usize, from, count))
    })
}

#[unsafe(no_mangle)]
extern "C" fn ncclRecv(
    to: u64,
    count: usize,
    data_type: i32,
    peer: i32,
    comm: Handle,
    stream: u64,
) -> Outcome {
    add_message(data_type, comm, stream, |transfer| {
        transfer.receives.push(Message::new(peer as usize, to, count))
    })
}

#[unsafe(no_mangle)]
extern "C" fn ncclAllGather(
    from: u64,
    to: u64,
    count: usize,
    data_type: i32,
    comm: Handle,
    stream: u64,
) -> Outcome {
    if data_type != BYTES {
        return Outcome::InvalidArgument;
    }
    Request { comm, stream, transfer: with_all(comm, count, |_| from, |peer| to + peer * count as u64) }
        .submit()
}

#[unsafe(no_mangle)]
extern "C" fn ncclAllReduce(
    from: u64,
    to: u64,
    count: usize,
    data_type: i32,
    operation: i32,
    comm: Handle,
    stream: u64,
) -> Outcome {
    let Some(arithmetic) = Arithmetic::new(data_type, operation) else { return Outcome::InvalidArgument };
    let transfer = with_all(comm, count * arithmetic.element_bytes, |_| from, |_| to);
    Request { comm, stream, transfer: Transfer { arithmetic: Some(arithmetic), ..transfer } }.submit()
}

#[unsafe(no_mangle)]
extern "C" fn ncclReduceScatter(
    from: u64,
    to: u64,
    count: usize,
    data_type: i32,
    operation: i32,
    comm: Handle,
    stream: u64,
) -> Outcome {
    let Some(arithmetic) = Arithmetic::new(data_type, operation) else { return Outcome::InvalidArgument };
    let bytes = count * arithmetic.element_bytes;
    let transfer = with_all(comm, bytes, |peer| from + peer * bytes as u64, |_| to);
    Request { comm, stream, transfer: Transfer { arithmetic: Some(arithmetic), ..transfer } }.submit()
}
