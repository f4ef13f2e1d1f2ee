//! Buffers that peers can map, and swapping what processes need to set such things up.

use redop::__private::OperatorInfo;
use redop::DeviceValue;
use redop_runtime::{Buffer, Order};

use crate::exchange::{Exchange, Keep};
use crate::fingerprint::{CallName, Fingerprint};
use crate::gpu::{Window, ipc};
use crate::join::Rounds;
use crate::plan::Kind;
use crate::{Communicator, Error, Transport};

impl Communicator {
    /// A buffer of zeros that peers can read and write where it lies, with no staging. All ranks ask for one
    /// together, with the same type and length. Its memory is freed when all have dropped theirs. Between machines
    /// it is an ordinary buffer.
    pub fn symmetric<T: DeviceValue>(&mut self, len: usize) -> Result<Buffer<T>, Error> {
        self.poisoning(|this| {
            let hashes = this.known(&OperatorInfo::of::<T, Keep>()).hashes;
            let fingerprint =
                Fingerprint::new((CallName::Symmetric, Order::Fastest, None), len as u64, 0, hashes, 0);
            match (this.new_window(fingerprint, len as u128 * size_of::<T>() as u128)?, &this.gpu) {
                // SAFETY: the window is that large.
                (Some(window), Some(gpu)) => unsafe { gpu.zeros_in(&window, len) },
                _ => Ok(this.device.zeros(len)?),
            }
        })
    }

    fn new_window(
        &mut self,
        fingerprint: Fingerprint,
        bytes: u128,
    ) -> Result<Option<std::sync::Arc<Window>>, Error> {
        self.check()?;
        let place = self.gpu.as_ref().map(|gpu| (gpu.team().clone(), gpu.stream().clone()));
        if matches!(self.transport, Transport::CpuThreads | Transport::GpuThreads) {
            let made =
                self.group.meet((self.rank, self.group.everyone()), fingerprint, (), |fingerprints, _| {
                    Fingerprint::check(fingerprints)?;
                    Ok(place
                        .map(|(team, _)| Window::new(&team, bytes).map(std::sync::Arc::new))
                        .transpose()?)
                })?;
            return Ok((*made).clone());
        }
        self.in_rounds(CallName::Symmetric, |rounds| {
            let ((), all) = rounds.share(Ok(((), fingerprint.0)))?;
            Fingerprint::check(all.into_iter().map(Fingerprint).enumerate())?;
            let Some((team, stream)) = place else { return Ok(None) };
            let everyone = (0..rounds.size).collect();
            Ok(ipc::share(rounds, &stream, &[everyone], bytes)?
                .pop()
                .map(|memory| Window::of_processes(&team, memory).into()))
        })
    }

    /// Lets `work` use this communicator as a bootstrap.
    pub(crate) fn in_rounds<R>(
        &mut self,
        name: CallName,
        work: impl FnOnce(&mut Rounds) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let (rank, size) = (self.rank, self.size());
        let mut gather = |bytes: &[u8]| {
            let lengths = self.gather_on_host(name, &[bytes.len() as u64])?;
            let mut padded = bytes.to_vec();
            padded.resize(lengths.iter().copied().max().unwrap_or(0).div_ceil(8) as usize * 8, 0);
            let words: Vec<_> = padded.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
            let all: Vec<_> =
                self.gather_on_host(name, &words)?.into_iter().flat_map(u64::to_le_bytes).collect();
            Ok((0..)
                .zip(lengths)
                .map(|(rank, length)| all[rank * padded.len()..][..length as usize].to_vec())
                .collect())
        };
        work(&mut Rounds::new(rank, size, &mut gather))
    }

    /// Waits, and gives every rank's words.
    pub(crate) fn gather_on_host(&mut self, name: CallName, words: &[u64]) -> Result<Vec<u64>, Error> {
        let (own, mut all) = (self.device.upload(words)?, self.device.zeros(words.len() * self.size())?);
        self.apart(Exchange::new(name, Kind::AllGather), &Keep, &own, &mut all)?;
        self.synchronize()?;
        Ok(all.to_vec()?)
    }
}
