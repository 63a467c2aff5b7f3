//! What Linux tells of the machine and of our processes.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;
use nix::unistd::Pid;

/// The value of a `key: value` line in a file of `/proc`.
fn proc_field(path: &str, key: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    Some(text.lines().find(|line| line.starts_with(key))?.split_once(':')?.1.trim().into())
}

pub fn description() -> String {
    let model = proc_field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into());
    let first_word = |path| std::fs::read_to_string(path).unwrap().split(['-', ' ', '\n']).next().unwrap().to_owned();
    let (kernel, load) = (first_word("/proc/sys/kernel/osrelease"), first_word("/proc/loadavg"));
    format!("{model}, {} cores, Linux {kernel}, load average {load} at the start.", cores().len())
}

pub fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}

/// The files in some folders of the corpus, in order, or none if there is no corpus.
pub fn corpus_files(folders: &[&str]) -> Vec<PathBuf> {
    let entries = folders.iter().filter_map(|folder| simfed_tests::corpus_root().join(folder).read_dir().ok());
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// User and system time of all the threads of a running process.
pub fn cpu_time(process: u32) -> Duration {
    nix::time::clock_getcpuclockid(Pid::from_raw(process.cast_signed())).and_then(|clock| clock.now()).unwrap().into()
}

/// This thread's user and system time in some work.
pub fn thread_time_of(work: impl FnOnce()) -> Duration {
    let now = || Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap());
    let before = now();
    work();
    now() - before
}

/// A tenth in a debug build, which serves only to try a benchmark out.
pub const fn sized(count: usize) -> usize {
    if cfg!(debug_assertions) { count.div_ceil(10) } else { count }
}

/// Runs a command with its output discarded, and gives its user and system time.
pub fn cpu_time_to_run(command: &mut Command, good_codes: &[i32]) -> Duration {
    let of_children = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
        Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().unsigned_abs())
    };
    let before = of_children();
    let output = command.stdout(Stdio::null()).output().unwrap();
    let is_good = output.status.code().is_some_and(|code| good_codes.contains(&code));
    assert!(is_good, "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    of_children() - before
}

/// The most resident memory that a process has had.
pub fn peak_megabytes(process: u32) -> f64 {
    let peak = proc_field(&format!("/proc/{process}/status"), "VmHWM").unwrap();
    peak.trim_end_matches(" kB").parse::<f64>().unwrap() * 1024e-6
}

const THIS_THREAD: Pid = Pid::from_raw(0);

fn cores() -> Vec<usize> {
    let allowed = sched_getaffinity(THIS_THREAD).unwrap();
    (0..CpuSet::count()).filter(|&core| allowed.is_set(core).unwrap()).collect()
}

/// Keeps this thread, and the processes that `work` starts, on the `nth` of the cores that we may use.
pub fn on_core<T>(nth: usize, work: impl FnOnce() -> T) -> T {
    let (before, mut only) = (sched_getaffinity(THIS_THREAD).unwrap(), CpuSet::new());
    only.set(*cores().get(nth).expect("this benchmark needs two cores")).unwrap();
    sched_setaffinity(THIS_THREAD, &only).unwrap();
    let result = work();
    sched_setaffinity(THIS_THREAD, &before).unwrap();
    result
}

/// Makes a process that wakes wait until the one on its core sleeps.
pub fn forbid_preempting(process: u32) {
    let status = Command::new("chrt").args(["--batch", "--all-tasks", "--pid", "0", &process.to_string()]).status();
    assert!(status.expect("chrt, of util-linux, is installed").success());
}
