//! A soak under way: the chores of each second, and what has gone wrong so far.

use std::fs;
use std::time::{Duration, Instant};

use simfed_tests::{Gateway, Peer};

use crate::consumers::Consumer;
use crate::rig::{FAR_OUTPUT, PEER_OUTPUT, Rig, SCORING};
use crate::traffic::Plan;

const PATIENCE: Duration = Duration::from_secs(40);

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    /// Resident, without the program's own pages.
    pub megabytes: f64,
    pub threads: f64,
    pub files: f64,
}

impl Footprint {
    fn of(gateway: &Gateway) -> Self {
        let folder = format!("/proc/{}", gateway.process.id());
        let status = fs::read_to_string(format!("{folder}/status")).unwrap();
        let field = |name: &str| status.split_once(name)?.1.split_whitespace().next()?.parse::<f64>().ok();
        let (kibibytes, threads) = field("RssAnon:").zip(field("Threads:")).expect("the gateway is alive");
        let files = fs::read_dir(format!("{folder}/fd")).unwrap().count() as f64;
        Self { megabytes: kibibytes * 1024e-6, threads, files }
    }
}

pub struct Run {
    /// On the gateway's second network, behind its peer, and at the far site.
    pub networks: [Consumer; 3],
    /// By HLA and by WebSocket.
    pub federates: [Consumer; 2],
    /// Behind the interface that fails.
    pub field: Consumer,
    pub rig: Rig,
    /// Of each gateway, every second.
    pub footprints: Vec<(Duration, [Footprint; 3])>,
    pub clock_offsets: Vec<i64>,
    /// The names of the persistent objects that were made while the disk was full.
    pub landmarks: Vec<String>,
    pub failures: Vec<String>,
    started: Instant,
}

impl Run {
    pub fn start(plan: Plan) -> Self {
        let rig = Rig::start();
        Self {
            networks: [SCORING, PEER_OUTPUT, FAR_OUTPUT].map(|group| Consumer::dis(Peer::on(group), plan)),
            federates: [Consumer::hla(&rig.main), Consumer::websocket(rig.gateway())],
            field: Consumer::dis(rig.field_socket(), plan),
            rig,
            footprints: Vec::new(),
            clock_offsets: vec![0],
            landmarks: Vec::new(),
            failures: Vec::new(),
            started: Instant::now(),
        }
    }

    pub fn tick(&mut self) {
        std::thread::sleep(Duration::from_millis(100));
        let now = self.started.elapsed();
        if self.footprints.last().is_none_or(|(then, _)| then.as_secs() < now.as_secs()) {
            self.footprints.push((now, self.rig.gateways().map(Footprint::of)));
            self.rig.disk.sweep(1);
        }
    }

    pub fn pass_time_until(&mut self, since_start: Duration) {
        while self.started.elapsed() < since_start {
            self.tick();
        }
    }

    /// Notes a failure if it does not come about, and goes on, so that the table is still printed.
    pub fn wait_for(&mut self, what: &str, mut has_happened: impl FnMut(&Self) -> bool) {
        let since = self.started.elapsed();
        while !has_happened(self) {
            if self.started.elapsed() > since + PATIENCE {
                return self.failures.push(format!("from {} s, waited in vain for {what}", since.as_secs()));
            }
            self.tick();
        }
    }

    pub fn wait_for_more(&mut self, what: &str, count: impl Fn(&Self) -> u64) {
        let before = count(self);
        self.wait_for(what, |run| count(run) > before);
    }

    pub fn metric(&self, name: &str) -> u64 {
        self.rig.gateway().metric(&format!("simfed_{name}"), &[]) as u64
    }
}
