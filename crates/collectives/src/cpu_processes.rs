//! Ranks that are processes on the CPU. They swap their elements as they joined: through files, slowly.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::bootstrap::{Alarm, Bootstrap, Directory, Rounds};
use crate::error::Error;
use crate::fingerprint::Fingerprint;

/// What a rank tells the others in each call.
#[derive(Serialize, Deserialize)]
enum Note {
    Elements { fingerprint: [u64; Fingerprint::WORDS], bytes: Vec<u8> },
    Failed { cause: String },
}

pub struct Mailroom {
    /// None once the peers know of a failure, or cannot be told.
    directory: Mutex<Option<Directory>>,
    timeout: Duration,
    /// A rank rings it to abort.
    pub alarm: Arc<Alarm>,
}

impl Mailroom {
    /// Waits until every rank has reached the folder.
    pub fn open(mut directory: Directory, timeout: Duration) -> Result<Self, Error> {
        let alarm = directory.set_alarm(timeout)?;
        Ok(Self { directory: Mutex::new(Some(directory)), timeout, alarm })
    }

    /// Gives every rank's bytes, if their fingerprints agree.
    pub fn share(&self, fingerprint: Fingerprint, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>, Error> {
        let open = |(rank, note)| match note {
            Note::Elements { fingerprint, bytes } => Ok((Fingerprint::from_words(fingerprint), bytes)),
            Note::Failed { cause } => Err(Error::RankFailed { rank, cause }),
        };
        let mut directory = self.directory.lock();
        let own = Note::Elements { fingerprint: fingerprint.to_words(), bytes };
        let shared =
            self.swap(directory.as_mut().expect("no call follows a failure"), own).and_then(|notes| {
                let (fingerprints, all): (Vec<_>, _) =
                    notes.into_iter().enumerate().map(open).collect::<Result<_, _>>()?;
                Fingerprint::check(fingerprints.into_iter().enumerate()).map(|()| all)
            });
        shared.inspect_err(|_| *directory = None)
    }

    /// Tells the peers, which are making or will make the call that this rank could not, unless they know.
    pub fn report(&self, error: &Error) {
        let note = Note::Failed { cause: error.to_string() };
        // If this fails they time out, which is all that could be done about it.
        let _ = self.directory.lock().take().map(|mut directory| self.swap(&mut directory, note));
    }

    fn swap(&self, directory: &mut Directory, own: Note) -> Result<Vec<Note>, Error> {
        let (rank, size) = (directory.rank(), directory.size());
        let notes =
            Rounds::new(rank, size, &mut |bytes| directory.all_gather(bytes, self.timeout)).tell(Ok(own));
        self.alarm.ringer().map_or(notes, |rank| Err(Error::Aborted { rank }))
    }
}
