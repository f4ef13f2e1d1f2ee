//! Runs a test's body in several copies of this program.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use redop_collectives::{Communicator, Config, Directory, Error, Placement};
use redop_runtime::Device;

pub fn config(seconds: u64) -> Config {
    Config::default().with_memory_bytes(8 << 20).with_max_blocks(4).with_timeout(Duration::from_secs(seconds))
}

pub fn join() -> Communicator {
    join_with(config(60)).unwrap()
}

/// As `Communicator::from_env`, but on the device as tests use it.
pub fn join_with(config: Config) -> Result<Communicator, Error> {
    let placement = Placement::from_env()?;
    let gpu = Device::gpu(placement.local_rank % redop_runtime::inspect::gpus()?.len())?;
    let folder = PathBuf::from(std::env::var_os("REDOP_MEET_DIR").unwrap());
    let mut directory = Directory::new(&folder, &placement.job, placement.rank, placement.size)?;
    Communicator::join(&mut directory, &redop_tests::for_tests(gpu), config)
}

/// [`run_anywhere`], for a test that needs a GPU.
pub fn run(machines: &[usize], variables: &[(&str, &str)], victim: Option<usize>, rank: impl FnOnce()) {
    if std::env::var_os("REDOP_TEST_RANK").is_none() {
        redop_tests::require_gpu();
    }
    run_anywhere(machines, variables, victim, rank);
}

/// In the test's own process this starts a rank on each of `machines`, and checks that all but `victim` succeed
/// and that no file is left. In those it runs `rank`. In a variable's value, `{rank}` stands for the rank.
pub fn run_anywhere(
    machines: &[usize],
    variables: &[(&str, &str)],
    victim: Option<usize>,
    rank: impl FnOnce(),
) {
    if std::env::var_os("REDOP_TEST_RANK").is_some() {
        return rank();
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let folder = tempfile::tempdir().unwrap();
    let start = |(rank, machine): (usize, &usize)| {
        let mut command = Command::new("timeout");
        command.args(["-s", "KILL", "120"]).arg(std::env::current_exe().unwrap()).args([
            &test,
            "--exact",
            "--include-ignored",
            "--nocapture",
        ]);
        let numbers = [
            ("RANK", rank),
            ("WORLD_SIZE", machines.len()),
            ("REDOP_MACHINE", *machine),
            ("NCCL_HOSTID", rank),
            ("REDOP_TEST_RANK", rank),
        ];
        command
            .envs(numbers.map(|(name, number)| (name, number.to_string())))
            .env("REDOP_MEET_DIR", folder.path());
        command.envs([
            ("REDOP_JOB", "test"),
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_IB_DISABLE", "1"),
            ("NCCL_RAS_ENABLE", "0"),
        ]);
        command
            .envs(variables.iter().map(|(name, value)| (name, value.replace("{rank}", &rank.to_string()))));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let ranks: Vec<_> = machines.iter().enumerate().map(start).collect();
    let outputs: Vec<_> = ranks.into_iter().map(|rank| rank.wait_with_output().unwrap()).collect();
    let has_passed = |output: &Output| {
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed")
    };
    let failures =
        outputs.iter().enumerate().filter(|(rank, output)| has_passed(output) == (victim == Some(*rank)));
    let failures: Vec<_> = failures
        .map(|(rank, output)| {
            format!("rank {rank}, {}: {}", output.status, String::from_utf8_lossy(&output.stderr))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0, "files were left");
}
