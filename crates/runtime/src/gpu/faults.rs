//! How a fault on the GPU reaches whoever reads the result.
//!
//! A call that can fault gets a record in host memory that its kernels can write. The buffers computed from
//! that call hold on to the record, and look at it once they have waited.

use std::sync::Arc;

use cudarc::driver::sys;
use redop::__private::{OperatorInfo, Panic};

use super::driver::{Attempt, exclusive};
use super::graphs::Uncaptured;
use super::memory::Block;
use super::stream::Stream;
use crate::Error;

/// A buffer that is written piecemeal and never read waits for its calls once it has this many records.
pub const MAX_PENDING: usize = 256;
/// As in `segments.cuh`.
const BAD_OFFSETS: u64 = 100;
/// The call, the code and three values, padded to a cache line.
type Record = [u64; 8];
const RECORDS_PER_PAGE: usize = 512;

pub type Faults = Vec<Arc<dyn Watch>>;

/// Queued work that may find a fault.
pub trait Watch: Send + Sync {
    /// Meaningful once the work has ended.
    fn fault(&self) -> Option<Error>;

    /// The address of a word that kernels can read, and the value that it has after a fault.
    fn mark(&self) -> [u64; 2];

    /// Whether the work is known to have ended well.
    fn has_passed(&self) -> bool {
        false
    }
}

/// A stream's records. One is reused only on the same stream and under a new call number, so a kernel that
/// still has it can do no harm.
#[derive(Default)]
pub struct Records {
    gate: Option<Block>,
    pages: Vec<usize>,
    free: Vec<usize>,
    calls: u64,
}

/// One call's record.
pub struct CallWatch {
    stream: Arc<Stream>,
    operator: OperatorInfo,
    /// The length that offsets were checked against.
    len: u64,
    /// The gate, the record and the call: `FaultSink` in `operator.cuh`.
    pub sink: [u64; 3],
}

impl CallWatch {
    /// The context must be current.
    pub fn new(stream: &Arc<Stream>, operator: OperatorInfo, len: u64) -> Result<Arc<Self>, Error> {
        let mut records = stream.records.lock();
        let gate = match &records.gate {
            Some(gate) => gate.address,
            None => records.gate.insert(stream.scratch_block(8)?).address,
        };
        let record = match records.free.pop() {
            Some(record) => record,
            None => records.add_page()?,
        };
        records.calls += 1;
        Ok(Arc::new(Self {
            stream: stream.clone(),
            operator,
            len,
            sink: [gate, record as u64, records.calls],
        }))
    }
}

impl Watch for CallWatch {
    fn mark(&self) -> [u64; 2] {
        [self.sink[1], self.sink[2]]
    }

    fn fault(&self) -> Option<Error> {
        // SAFETY: the stream keeps the page, and no kernel writes the record between this call's end and its
        // return to the free list.
        let [call, code, segment, begin, end, ..] =
            unsafe { (self.sink[1] as *const Record).read_volatile() };
        (call == self.sink[2]).then(|| match code {
            BAD_OFFSETS => Error::BadOffsets { segment, begin, end, len: self.len },
            _ => Error::Panicked {
                operator: self.operator.name(),
                message: Panic::from_code(code as u32).map_or("unknown fault", Panic::message).into(),
            },
        })
    }
}

impl Drop for CallWatch {
    fn drop(&mut self) {
        self.stream.records.lock().free.push(self.sink[1] as usize);
    }
}

impl Records {
    /// Returns one of the new records.
    fn add_page(&mut self) -> Result<usize, Error> {
        let _uncaptured = Uncaptured::new();
        let (mut page, bytes) = (std::ptr::null_mut(), RECORDS_PER_PAGE * size_of::<Record>());
        // SAFETY: the driver gives `bytes` of memory. Addressing is unified, so kernels use the same pointer.
        unsafe {
            sys::cuMemHostAlloc(&mut page, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)
                .to("allocate pinned memory")?;
            page.cast::<u8>().write_bytes(0, bytes);
        }
        self.pages.push(page as usize);
        self.free.extend((1..RECORDS_PER_PAGE).map(|at| page as usize + at * size_of::<Record>()));
        Ok(page as usize)
    }

    /// The stream must be idle, and no `CallWatch` left.
    pub fn free(&mut self, ordinal: usize) {
        let _gate = exclusive(ordinal);
        for page in self.pages.drain(..) {
            // SAFETY: nothing uses the page now.
            unsafe { sys::cuMemFreeHost(page as *mut _) };
        }
    }

    pub fn is_used(&self) -> bool {
        !self.pages.is_empty()
    }
}

pub fn merge(faults: &mut Faults, more: &Faults) {
    faults.retain(|watch| !watch.has_passed());
    for watch in more {
        if !watch.has_passed() && !faults.iter().any(|known| Arc::ptr_eq(known, watch)) {
            faults.push(watch.clone());
        }
    }
}

/// Once all their calls have ended, keeps only the first fault, and returns it.
pub fn settle(faults: &mut Faults) -> Option<Error> {
    faults.retain(|watch| watch.fault().is_some());
    faults.truncate(1);
    faults.first().and_then(|watch| watch.fault())
}
