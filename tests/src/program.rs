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

/// Where the corpus of other people's traffic lies, if it is there: beside the checkout.
pub fn corpus_root() -> PathBuf {
    workspace().join("../shared/corpus")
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

/// The program's path. Cargo builds a binary only for its own package's tests, so we ask for it here, unless
/// `SIMFED_TEST_PROGRAM` names one.
pub fn program() -> &'static Path {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    PROGRAM.get_or_init(|| {
        if let Some(path) = std::env::var_os("SIMFED_TEST_PROGRAM") {
            return path.into();
        }
        let mut cargo = Command::new(env!("CARGO"));
        // Features then resolve as for these tests with the viewer left out, whose graphics would change most of them.
        cargo.current_dir(workspace()).args(["build", "--workspace", "--exclude", "simfed-view"]);
        cargo.args(["--bin", "simfed", "--message-format=json"]);
        // Build scripts watch these, and would run again if they saw the values that cargo sets for a test.
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            cargo.env_remove(name);
        }
        if !cfg!(debug_assertions) {
            cargo.arg("--release");
        }
        let output = cargo.output().expect("cargo runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter::<serde_json::Value>()
            .find_map(|message| message.ok()?["executable"].as_str().map(PathBuf::from))
            .expect("cargo names the program")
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
