//! A bootstrap through files. Rank 0 gathers, and replies to each.
//!
//! Every name has a random token in it. A rank believes only a reply to its own token, and rank 0 only answers to
//! its own call, so nothing that an earlier run left can be mistaken for this one's.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::alarm::Alarm;
use super::interface::Bootstrap;
use super::placement::Placement;
use crate::error::Error;
use crate::fingerprint::hash;

/// How much longer than rank 0 the others wait, and how long it stays to tell latecomers of a failure.
const GRACE: Duration = Duration::from_secs(1);

/// A [`Bootstrap`] through a folder that every process can reach. Its files are private to the user, and are gone
/// when a call returns.
#[derive(Debug)]
pub struct Directory {
    folder: PathBuf,
    rank: usize,
    size: usize,
    token: u64,
    /// Rank 0's token, once it is known.
    session: Option<u64>,
    round: u64,
    alarm: Option<Arc<Alarm>>,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    size: usize,
    bytes: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Verdict {
    Gathered { session: u64, all: Vec<Vec<u8>> },
    Missing(usize),
    Duplicate(usize),
    OtherSize { rank: usize, size: usize, first_size: usize },
}

/// Polls often at first, and then seldom enough for a network file system.
fn pause(start: Instant) {
    std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(50)));
}

impl Directory {
    /// Returns a bootstrap that uses a folder inside `parent`. Jobs that run at the same time need different names
    /// for `job`.
    ///
    /// It fails with [`Error::Bootstrap`] unless `rank` is below `size`, and that at most
    /// [`MAX_PROCESSES`](crate::MAX_PROCESSES). It touches no file, so a folder that cannot be used fails the first
    /// `all_gather`.
    pub fn new(parent: &Path, job: &str, rank: usize, size: usize) -> Result<Self, Error> {
        Placement::check(rank, size)?;
        let folder = parent.join(format!("redop-{}-{:016x}", rustix::process::geteuid().as_raw(), hash(job)));
        let token = getrandom::u64().map_err(|error| Error::Bootstrap { cause: error.to_string() })?;
        Ok(Self { folder, rank, size, token, session: None, round: 0, alarm: None })
    }

    /// Uses a folder inside `REDOP_MEET_DIR`, or else inside the temporary one.
    pub(crate) fn from_env(job: &str, rank: usize, size: usize) -> Result<Self, Error> {
        let parent = std::env::var_os("REDOP_MEET_DIR").filter(|folder| !folder.is_empty());
        Self::new(&parent.map_or_else(std::env::temp_dir, Into::into), job, rank, size)
    }

    /// Waits until every rank has an alarm. Once one rings, every wait ends as if it had timed out.
    pub(crate) fn set_alarm(&mut self, timeout: Duration) -> Result<Arc<Alarm>, Error> {
        let alarm = Arc::new(Alarm { folder: self.folder.clone(), rank: self.rank, size: self.size });
        self.put(&Alarm::name(self.rank), &[]).map_err(|error| self.broken(&error))?;
        self.all_gather(&[], timeout)?;
        Ok(self.alarm.insert(alarm).clone())
    }

    fn is_over(&self, start: Instant, limit: Duration) -> bool {
        start.elapsed() >= limit || self.alarm.as_ref().is_some_and(|alarm| alarm.ringer().is_some())
    }

    fn broken(&self, error: &io::Error) -> Error {
        Error::Bootstrap { cause: format!("{:?}: {error}", self.folder) }
    }

    /// Makes a file appear whole. Another rank may remove the folder at any moment that it is empty.
    fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let attempt = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            self.check_private()?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(bytes)?;
            Ok(file.persist(self.folder.join(name)).map(drop)?)
        };
        let is_race = |result: &io::Result<()>| {
            result
                .as_ref()
                .is_err_and(|error| [ErrorKind::NotFound, ErrorKind::AlreadyExists].contains(&error.kind()))
        };
        (0..100).map(|_| attempt()).find(|result| !is_race(result)).unwrap_or_else(attempt)
    }

    fn check_private(&self) -> io::Result<()> {
        let found = self.folder.symlink_metadata()?;
        if found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0 {
            return Ok(());
        }
        Err(io::Error::other("it is not a folder that only this user can use"))
    }

    /// The numbers in the names that start with `kind`.
    fn list<const N: usize>(&self, kind: &str) -> io::Result<Vec<[u64; N]>> {
        let entries = match self.check_private().and_then(|()| fs::read_dir(&self.folder)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let numbers = |name: String| -> Option<[u64; N]> {
            name.strip_prefix(kind)?
                .split('.')
                .map(|number| number.parse().ok())
                .collect::<Option<Vec<_>>>()?
                .try_into()
                .ok()
        };
        Ok(entries.filter_map(|entry| numbers(entry.ok()?.file_name().into_string().ok()?)).collect())
    }

    fn get<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        postcard::from_bytes(&fs::read(self.folder.join(name)).ok()?).ok()
    }

    /// Whoever else would have removed it may be dead, or may have done so.
    fn remove(&self, name: &str) {
        let _ = fs::remove_file(self.folder.join(name));
    }

    fn answer_name(&self, session: u64, rank: usize, token: u64) -> String {
        format!("answer.{session}.{}.{rank}.{token}", self.round)
    }

    /// The ranks and tokens that have answered `session` in this round.
    fn answers(&self, session: u64) -> io::Result<Vec<(usize, u64)>> {
        let found = self.list(&format!("answer.{session}.{}.", self.round))?;
        Ok(found.into_iter().map(|[rank, token]| (rank as usize, token)).collect())
    }

    /// Answers the session or, until that is known, every call. Rank 0 does so too, to be found if it is one of two.
    fn answer(&self, answer: &[u8], answered: &mut Vec<u64>) -> io::Result<()> {
        let calls = self.session.map_or_else(|| self.list("call."), |session| Ok(vec![[session]]))?;
        for [session] in calls {
            if session != self.token && !answered.contains(&session) {
                self.put(&self.answer_name(session, self.rank, self.token), answer)?;
                answered.push(session);
            }
        }
        Ok(())
    }

    fn take_reply(&self) -> io::Result<Option<Verdict>> {
        let reply = format!("reply.{}.{}", self.token, self.round);
        // Listing the folder gets past a network file system's memory that the file was absent.
        let is_there = self.list("reply.")?.contains(&[self.token, self.round]);
        Ok(is_there.then(|| self.get(&reply)).flatten().inspect(|_| self.remove(&reply)))
    }

    fn follow(&self, answer: &[u8], answered: &mut Vec<u64>, timeout: Duration) -> io::Result<Verdict> {
        let start = Instant::now();
        while !self.is_over(start, timeout + GRACE) {
            self.answer(answer, answered)?;
            if let Some(verdict) = self.take_reply()? {
                return Ok(verdict);
            }
            pause(start);
        }
        Ok(Verdict::Missing(0))
    }

    fn lead(
        &self,
        bytes: &[u8],
        answer: &[u8],
        answered: &mut Vec<u64>,
        timeout: Duration,
    ) -> io::Result<Verdict> {
        let start = Instant::now();
        let call = format!("call.{}", self.token);
        if self.session.is_none() {
            self.put(&call, &[])?;
        }
        let mut heard = BTreeMap::from([(0, (self.token, bytes.to_vec()))]);
        let verdict = loop {
            self.answer(answer, answered)?;
            // Only a second rank 0 replies to this one.
            if let Some(failure) = self.listen(&mut heard)?.or(self.take_reply()?) {
                break failure;
            }
            match (0..self.size).find(|rank| !heard.contains_key(rank)) {
                None => {
                    break Verdict::Gathered {
                        session: self.token,
                        all: heard.values().map(|heard| heard.1.clone()).collect(),
                    };
                }
                Some(rank) if self.is_over(start, timeout) => break Verdict::Missing(rank),
                Some(_) => pause(start),
            }
        };
        let told = self.tell(&verdict, &call, timeout);
        self.remove(&call);
        told.map(|()| verdict)
    }

    fn listen(&self, heard: &mut BTreeMap<usize, (u64, Vec<u8>)>) -> io::Result<Option<Verdict>> {
        for (rank, token) in self.answers(self.token)? {
            match heard.get(&rank) {
                Some(known) if known.0 == token => {}
                Some(_) => return Ok(Some(Verdict::Duplicate(rank))),
                None => match self.get(&self.answer_name(self.token, rank, token)) {
                    Some(Answer { size, .. }) if size != self.size => {
                        return Ok(Some(Verdict::OtherSize { rank, size, first_size: self.size }));
                    }
                    Some(Answer { bytes, .. }) => drop(heard.insert(rank, (token, bytes))),
                    None => {}
                },
            }
        }
        Ok(None)
    }

    /// Replies to everyone, waits for them to take it, and removes what the dead have left.
    fn tell(&self, verdict: &Verdict, call: &str, timeout: Duration) -> io::Result<()> {
        let start = Instant::now();
        let has_gathered = matches!(verdict, Verdict::Gathered { .. });
        if has_gathered {
            // A rank may go straight on to join again.
            self.remove(call);
        }
        let master = format!("verdict.{}", self.token);
        let reply = |token| format!("reply.{token}.{}", self.round);
        self.put(&master, &postcard::to_stdvec(verdict).map_err(io::Error::other)?)?;
        let mut told = BTreeMap::new();
        let waited = loop {
            let linked = self.answers(self.token).and_then(|answers| {
                let mut new = answers.into_iter().filter(|&(rank, token)| told.insert(token, rank).is_none());
                new.try_for_each(|(_, token)| {
                    match fs::hard_link(self.folder.join(&master), self.folder.join(reply(token))) {
                        // A second rank 0 has replied first.
                        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
                        linked => linked,
                    }
                })
            });
            let is_taken = || told.keys().all(|&token| !self.folder.join(reply(token)).exists());
            if linked.is_err()
                || self.is_over(start, if has_gathered { timeout } else { GRACE })
                || (has_gathered && is_taken())
            {
                break linked;
            }
            pause(start);
        };
        for (token, rank) in told {
            self.remove(&reply(token));
            self.remove(&self.answer_name(self.token, rank, token));
        }
        self.remove(&master);
        waited
    }
}

impl Bootstrap for Directory {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn all_gather(&mut self, bytes: &[u8], timeout: Duration) -> Result<Vec<Vec<u8>>, Error> {
        let mut answered = Vec::new();
        let verdict = postcard::to_stdvec(&Answer { size: self.size, bytes: bytes.into() })
            .map_err(io::Error::other)
            .and_then(|answer| {
                if self.rank == 0 {
                    self.lead(bytes, &answer, &mut answered, timeout)
                } else {
                    self.follow(&answer, &mut answered, timeout)
                }
            });
        // Calls that were never followed up are those of a rank 0 that has died.
        let are_dead = matches!(verdict, Ok(Verdict::Gathered { .. } | Verdict::Missing(0)));
        for session in answered {
            self.remove(&self.answer_name(session, self.rank, self.token));
            if are_dead {
                self.remove(&format!("call.{session}"));
            }
        }
        let _ = fs::remove_dir(&self.folder);
        self.round += 1;
        match verdict.map_err(|error| self.broken(&error))? {
            Verdict::Gathered { session, all } => {
                self.session = Some(session);
                Ok(all)
            }
            Verdict::Missing(rank) => Err(Error::Timeout { rank, timeout }),
            Verdict::Duplicate(rank) => Err(Error::DuplicateRank { rank }),
            Verdict::OtherSize { rank, size, first_size } => Err(Error::Incompatible {
                rank,
                what: "size",
                its: size.to_string(),
                first: first_size.to_string(),
            }),
        }
    }
}
