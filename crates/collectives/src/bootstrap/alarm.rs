//! Ending the waits of all the ranks that meet in a folder, from any thread.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

/// One rank's. Each has an empty file, to which whoever rings writes their rank.
#[derive(Debug)]
pub struct Alarm {
    pub(super) folder: PathBuf,
    pub(super) rank: usize,
    pub(super) size: usize,
}

impl Alarm {
    pub(super) fn name(rank: usize) -> String {
        format!("alarm.{rank}")
    }

    /// A rank that has left has no file. Any other that this fails to reach times out.
    pub fn ring(&self) {
        for rank in 0..self.size {
            let file = OpenOptions::new().write(true).open(self.folder.join(Self::name(rank)));
            let _ = file.and_then(|mut file| file.write_all(&self.rank.to_le_bytes()));
        }
    }

    /// The rank that has rung, if one has.
    pub fn ringer(&self) -> Option<usize> {
        let bytes = fs::read(self.folder.join(Self::name(self.rank))).ok()?;
        bytes.try_into().ok().map(usize::from_le_bytes)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // The folder goes with its last file.
        let _ = fs::remove_file(self.folder.join(Self::name(self.rank))).and(fs::remove_dir(&self.folder));
    }
}
