//! Tells ranks in other processes of a failure or a departure, by writing to their windows.

use std::sync::Arc;

use cudarc::driver::sys;
use redop_runtime::__private::{Attempt, Stream};
use serde::{Deserialize, Serialize};

use super::arguments::{DEPARTED, NOTE_BYTES, NOTES, POISON};
use super::{Status, Window, ipc};
use crate::{Error, MAX_RANKS};

pub struct Messenger {
    /// Apart from the rank's own, which may be waiting for a peer.
    stream: Arc<Stream>,
    window: Arc<Window>,
    position: usize,
    status: Arc<Status>,
}

/// Zeroed memory reads as the first.
#[derive(Serialize, Deserialize)]
enum Note {
    Blank,
    Aborted(usize),
    Failed(usize, String),
}

impl Messenger {
    pub fn new(
        stream: &Stream,
        window: &Arc<Window>,
        position: usize,
        status: &Arc<Status>,
    ) -> Result<Self, Error> {
        Ok(Self {
            stream: Stream::new_in(&stream.context)?,
            window: window.clone(),
            position,
            status: status.clone(),
        })
    }

    /// If this fails the peers time out, which is all that could be done about it.
    fn write_to_peers(&self, offset: u64, bytes: &[u8]) {
        for peer in (0..self.status.ranks.len()).filter(|&peer| peer != self.position) {
            // SAFETY: callers stay within the start of a window.
            let _ = unsafe { ipc::write(&self.stream, self.window.address(peer) + offset, bytes) };
        }
    }

    pub fn tell_of(&self, failure: &Error) {
        // What a kernel found, it has told them itself.
        if self.status.has_failed() {
            return;
        }
        let shortened = |text: String| text.chars().take(NOTE_BYTES / 4 - 4).collect();
        let note = match failure {
            Error::Aborted { rank } => Note::Aborted(*rank),
            Error::RankFailed { rank, cause } => Note::Failed(*rank, shortened(cause.clone())),
            other => Note::Failed(self.status.ranks[self.position], shortened(other.to_string())),
        };
        self.write_to_peers(
            NOTES + (self.position * NOTE_BYTES) as u64,
            &postcard::to_stdvec(&note).unwrap_or_default(),
        );
        self.write_to_peers(POISON, &Status::stopped_fault(self.position).to_le_bytes());
    }

    pub fn depart(&self) {
        self.write_to_peers(DEPARTED + 8 * self.position as u64, &[1]);
    }

    /// Why this rank's kernel gave up, if one has.
    pub fn news(&self) -> Option<Error> {
        let unexplained = || Error::RankFailed {
            rank: self.status.ranks[self.position],
            cause: "a peer stopped it".into(),
        };
        self.status
            .has_failed()
            .then(|| self.status.fault().or_else(|| self.read_notes()).unwrap_or_else(unexplained))
    }

    fn read_notes(&self) -> Option<Error> {
        let mut notes = vec![0u8; MAX_RANKS * NOTE_BYTES];
        self.stream.context.bind().ok()?;
        let from = self.window.address(self.position) + NOTES;
        // SAFETY: the notes are within the window, and the wait ends the copy.
        unsafe {
            sys::cuMemcpyDtoHAsync_v2(
                notes.as_mut_ptr().cast(),
                from,
                notes.len(),
                self.stream.raw().cu_stream(),
            )
        }
        .to("read notes")
        .and_then(|()| self.stream.synchronize())
        .ok()?;
        notes.chunks(NOTE_BYTES).find_map(|note| match postcard::from_bytes(note).ok()? {
            Note::Blank => None,
            Note::Aborted(rank) => Some(Error::Aborted { rank }),
            Note::Failed(rank, cause) => Some(Error::RankFailed { rank, cause }),
        })
    }
}
