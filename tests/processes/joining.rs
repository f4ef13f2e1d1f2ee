//! Meeting through a folder. Threads stand for processes, so this needs no GPU.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use redop_collectives::{Bootstrap, Communicator, Config, Directory, Error};
use redop_runtime::Device;

const LONG: Duration = Duration::from_secs(30);
const SHORT: Duration = Duration::from_millis(300);

type Gathered = Result<Vec<Vec<u8>>, Error>;

/// Each member is a job, a rank and a size. In each of three rounds it sends its job's name, `rank + round` times.
fn meet(parent: &Path, members: &[(&str, usize, usize)], timeout: Duration) -> Vec<Gathered> {
    let member = |&(job, rank, size): &(&str, usize, usize)| {
        let mut directory = Directory::new(parent, job, rank, size)?;
        (0..3).try_fold(Vec::new(), |_, round| {
            directory.all_gather(job.repeat(rank + round).as_bytes(), timeout)
        })
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = members.iter().map(|own| scope.spawn(move || member(own))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn gathered(job: &str, size: usize) -> Gathered {
    Ok((0..size).map(|rank| job.repeat(rank + 2).into()).collect())
}

fn all_fail(members: &[(&str, usize, usize)], timeout: Duration) -> Error {
    let parent = tempfile::tempdir().unwrap();
    let results = meet(parent.path(), members, timeout);
    assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0, "files were left");
    results[0].clone().unwrap_err()
}

#[test]
fn jobs_share_a_folder_and_leave_nothing_in_it() {
    let parent = tempfile::Builder::new().prefix("a folder, é").tempdir().unwrap();
    let members: Vec<_> =
        (0..12).map(|rank| ("a", rank, 12)).chain([("../b", 1, 2), ("../b", 0, 2), ("c", 0, 1)]).collect();
    let expected: Vec<_> = members.iter().map(|&(job, _, size)| gathered(job, size)).collect();
    assert_eq!(meet(parent.path(), &members, LONG), expected);
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
}

#[test]
fn what_a_killed_run_left_is_private_and_is_not_believed() {
    let (parent, mut left) = (tempfile::tempdir().unwrap(), Vec::new());
    std::thread::scope(|scope| {
        scope.spawn(|| meet(parent.path(), &[("job", 0, 3), ("job", 1, 3)], Duration::from_secs(2)));
        // The files of a run that is waiting for its last rank: a call, and an answer to it.
        while left.len() < 2 {
            let files = fs::read_dir(parent.path())
                .unwrap()
                .flatten()
                .flat_map(|folder| fs::read_dir(folder.path()))
                .flatten()
                .flatten();
            let files = files.filter(|file| !file.file_name().to_string_lossy().starts_with('.'));
            left = files
                .map(|file| {
                    (
                        file.path(),
                        fs::read(file.path()).unwrap(),
                        file.metadata().unwrap().permissions().mode(),
                    )
                })
                .collect();
        }
    });
    let folder = left[0].0.parent().unwrap().to_owned();
    fs::create_dir(&folder).unwrap();
    for (path, bytes, mode) in left {
        assert_eq!(mode & 0o077, 0);
        fs::write(path, bytes).unwrap();
    }
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(
        meet(parent.path(), &[("job", 0, 1)], SHORT)[0]
            .as_ref()
            .unwrap_err()
            .to_string()
            .contains("only this user")
    );
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).unwrap();
    assert_eq!(
        meet(parent.path(), &[("job", 0, 2)], SHORT),
        [Err(Error::Timeout { rank: 1, timeout: SHORT })]
    );
    assert_eq!(
        meet(parent.path(), &[("job", 0, 2), ("job", 1, 2)], LONG),
        [gathered("job", 2), gathered("job", 2)]
    );
}

#[test]
fn a_rank_that_never_joins_is_named() {
    assert_eq!(all_fail(&[("job", 0, 3), ("job", 2, 3)], SHORT), Error::Timeout { rank: 1, timeout: SHORT });
    assert_eq!(all_fail(&[("job", 1, 3), ("job", 2, 3)], SHORT), Error::Timeout { rank: 0, timeout: SHORT });
}

#[test]
fn a_duplicate_rank_is_named() {
    assert_eq!(
        all_fail(&[("job", 0, 3), ("job", 1, 3), ("job", 1, 3)], LONG),
        Error::DuplicateRank { rank: 1 }
    );
    assert_eq!(
        all_fail(&[("job", 0, 3), ("job", 0, 3), ("job", 1, 3)], LONG),
        Error::DuplicateRank { rank: 0 }
    );
}

#[test]
fn sizes_that_differ_are_named() {
    assert_eq!(
        all_fail(&[("job", 0, 3), ("job", 1, 3), ("job", 2, 4)], LONG).to_string(),
        "rank 2's size is 4, but rank 0's is 3"
    );
}

/// Rank 0 of two, whose peer says this.
struct Beside(&'static [u8]);

impl Bootstrap for Beside {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        2
    }

    fn all_gather(&mut self, bytes: &[u8], _timeout: Duration) -> Gathered {
        Ok(vec![bytes.into(), self.0.into()])
    }
}

#[test]
fn another_version_is_named() {
    let joined = Communicator::join(&mut Beside(b"redop 9.9\x1b\n\xff"), &Device::cpu(), Config::default());
    let refusal = joined.unwrap_err().to_string();
    assert!(refusal.starts_with("rank 1's library is redop 9.9\\u{1b}, but rank 0's is redop 0."));
}
