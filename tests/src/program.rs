//! Finding and running the real `simfed` program.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests live in the workspace")
}

/// Where the corpus of other people's traffic lies, if it is there. `.cargo/config.toml` says.
pub fn corpus_root() -> PathBuf {
    env!("SIMFED_CORPUS").into()
}

/// A file or folder of the corpus, which must exist.
pub fn corpus(path: &str) -> PathBuf {
    let path = corpus_root().join(path);
    assert!(path.exists(), "this test needs {}", path.display());
    path
}

/// Our own small capture.
pub fn sample_capture() -> PathBuf {
    workspace().join("captures/samples/skirmish.pcap")
}

/// The path of this package's copy of the program, unless `SIMFED_TEST_PROGRAM` names another.
pub fn program() -> &'static Path {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    PROGRAM.get_or_init(|| {
        let beside_tests = || std::env::current_exe().expect("a path").with_file_name("../simfed-under-test");
        std::env::var_os("SIMFED_TEST_PROGRAM").map_or_else(beside_tests, PathBuf::from)
    })
}

/// A command line for the program.
pub fn simfed() -> Command {
    Command::new(program())
}

/// A process of ours, with its standard error at hand. It is killed when dropped.
#[derive(Debug)]
pub struct Running {
    child: Child,
    lines: Receiver<String>,
    log: Vec<String>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().expect("the program starts");
        let stderr = BufReader::new(child.stderr.take().expect("piped"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines, log: Vec::new() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The first line of standard error that contains `text`, waiting for it if need be.
    pub fn line_with(&mut self, text: &str) -> String {
        loop {
            if let Some(line) = self.log.iter().find(|line| line.contains(text)) {
                return line.clone();
            }
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => self.log.push(line),
                Err(_) => panic!("no line with {text:?} in:\n{}", self.log.join("\n")),
            }
        }
    }

    /// Sends a signal, such as `INT`, `TERM` or `KILL`.
    pub fn signal(&self, name: &str) {
        let status = Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.id())).status();
        assert!(status.expect("sh runs").success());
    }

    /// Waits for the end, and returns the status and all of standard error.
    pub fn finish(mut self) -> (ExitStatus, String) {
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => self.log.push(line),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                Err(mpsc::RecvTimeoutError::Timeout) => panic!("still running after:\n{}", self.log.join("\n")),
            }
        }
        (self.child.wait().expect("the program ends"), self.log.join("\n"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
