//! Hosts of our own: network namespaces joined by virtual cables. This needs `unshare`, `nsenter`, iproute2 and root.

use std::ffi::OsStr;
use std::process::Command;

use crate::program::{Running, program};

/// A network namespace, which ends with this value and the last program started in it.
#[derive(Debug)]
pub struct Host {
    keeper: Running,
}

impl Host {
    /// A host with only loopback.
    pub fn start() -> Self {
        let script = "ip link set lo up; echo ready >&2; exec tail --pid=$PPID -f /dev/null";
        let mut keeper = Running::start(Command::new("unshare").args(["--net", "sh", "-ec", script]));
        keeper.line_with("ready");
        Self { keeper }
    }

    /// Lays a cable whose ends are both named `device`. On network `n`, this host is `10.n.0.1` and `fd0n::1`, and
    /// the other is `10.n.0.2` and `fd0n::2`.
    pub fn connect(&self, other: &Self, device: &str, network: u8) {
        self.shell(&format!("ip link add {device} type veth peer name {device} netns {}", other.keeper.id()));
        for (host, number) in [(self, 1), (other, 2)] {
            host.shell(&format!(
                "ip link set {device} addrgenmode none up
                 ip address add 10.{network}.0.{number}/24 brd + dev {device}
                 ip address add fd0{network}::{number}/64 dev {device} nodad"
            ));
        }
        for host in [self, other] {
            host.shell(&format!("until ip -6 route show table local dev {device} | grep -q ff00; do sleep 0.02; done"));
        }
    }

    /// Joins this host, as `10.77.0.number` on the device `lan`, to an Ethernet switch in another.
    pub fn plug_into(&self, switch: &Self, number: u8) {
        switch.shell(&format!(
            "ip link show switch >/dev/null 2>&1 || ip link add switch up type bridge mcast_snooping 0
             ip link add port{number} up master switch type veth peer name lan netns {}",
            self.keeper.id()
        ));
        self.shell(&format!("ip link set lan up; ip address add 10.77.0.{number}/24 brd + dev lan"));
        switch.shell(&format!("until bridge link show dev port{number} | grep -q forwarding; do sleep 0.02; done"));
    }

    /// Moves this thread to the host, and with it the sockets, threads and programs that it makes from now on.
    #[cfg(target_os = "linux")]
    pub fn enter(&self) {
        let namespace = std::fs::File::open(format!("/proc/{}/ns/net", self.keeper.id())).expect("the host exists");
        nix::sched::setns(namespace, nix::sched::CloneFlags::CLONE_NEWNET).expect("this test needs root");
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/proc/{}/ns/net", self.keeper.id())).arg(program);
        command
    }

    /// The `simfed` program on this host, with arguments that are split at spaces.
    pub fn simfed(&self, arguments: &str) -> Command {
        let mut command = self.command(program());
        command.args(arguments.split_whitespace());
        command
    }

    /// Makes a request of the gateway on this host's port 8080, and returns the body of a successful answer.
    pub fn http(&self, method: &str, path: &str, body: &str) -> Option<String> {
        let request =
            format!("{method} {path} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        let script = r#"exec 3<>/dev/tcp/127.0.0.1/8080; printf %s "$0" >&3; cat <&3"#;
        let output = self.command("bash").args(["-ec", script, &request]).output().expect("nsenter runs");
        let response = String::from_utf8_lossy(&output.stdout);
        response.split_once("\r\n\r\n").filter(|(head, _)| &head[9..10] == "2").map(|(_, body)| body.into())
    }

    /// Runs a script to its end, and returns what it printed.
    pub fn shell(&self, script: &str) -> String {
        let output = self.command("timeout").args(["20", "sh", "-ec", script]).output().expect("nsenter runs");
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
