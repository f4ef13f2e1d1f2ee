//! Buffers that peers can map.

use std::sync::Arc;

use redop::__private::OperatorInfo;
use redop::DeviceValue;
use redop_runtime::Buffer;

use crate::communicator::Communicator;
use crate::error::Error;
use crate::fingerprint::{CallName, Fingerprint};
use crate::memory::{Window, ipc};
use crate::operators::Keep;

impl Communicator {
    /// A buffer of zeros that peers can read and write where it lies, with no staging. All ranks ask for one
    /// together, with the same type and length. Its memory is freed when all have dropped theirs. Between machines it
    /// is an ordinary buffer.
    ///
    /// Peers write such a buffer when it is a call's output. If that call fails they may go on doing so, and reading
    /// the buffer is then an error for good.
    ///
    /// It waits for every rank, and returns the buffer. It fails as [any collective](Self#errors) does: with
    /// [`Error::Mismatch`] if types or lengths differ, and with [`Error::Runtime`] if there is no room.
    pub fn symmetric<T: DeviceValue>(&mut self, len: usize) -> Result<Buffer<T>, Error> {
        self.poisoning(|this| {
            let types = this.known(&OperatorInfo::of::<T, Keep>()).hashes;
            let fingerprint =
                Fingerprint { count: len as u64, types, ..Fingerprint::of(CallName::Symmetric) };
            match (this.new_window(fingerprint, len as u128 * size_of::<T>() as u128)?, &this.gpu) {
                // SAFETY: the window is that large.
                (Some(window), Some(gpu)) => unsafe { gpu.zeros_in(&window, len) },
                _ => Ok(this.device.zeros(len)?),
            }
        })
    }

    /// None unless all ranks are on GPUs that map each other's memory.
    fn new_window(&mut self, fingerprint: Fingerprint, bytes: u128) -> Result<Option<Arc<Window>>, Error> {
        self.check()?;
        let team = self.gpu.as_ref().map(|gpu| gpu.team().clone());
        if self.transport.is_threads() {
            let allocate = |fingerprints, _| {
                Fingerprint::check(fingerprints)?;
                Ok(team.map(|team| Window::new(&team, bytes)).transpose()?.map(Arc::new))
            };
            let made = self.group.meet(self.rank, self.group.everyone(), fingerprint, (), allocate)?;
            return Ok((*made).clone());
        }
        let stream = self.gpu.as_ref().map(|gpu| gpu.stream().clone());
        self.in_rounds(CallName::Symmetric, |rounds| {
            let all = rounds.tell(Ok(fingerprint.to_words()))?;
            Fingerprint::check(all.into_iter().map(Fingerprint::from_words).enumerate())?;
            let Some((team, stream)) = team.zip(stream) else { return Ok(None) };
            let everyone = (0..rounds.size).collect();
            let memory = ipc::share(rounds, &stream, &[everyone], bytes)?.pop();
            Ok(memory.map(|memory| Arc::new(Window::of_processes(&team, memory))))
        })
    }
}
