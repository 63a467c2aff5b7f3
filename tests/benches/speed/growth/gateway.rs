//! A gateway between two DIS networks.

use std::task::Waker;
use std::time::Duration;

use simfed::Hub;
use simfed_bridges::dis::Arrival;
use simfed_bridges::json::{Command, Writer};
use simfed_federation::filter::{Filter, Subject};
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, NodeId};
use simfed_pdus::dis::PduView;
use simfed_tests::simfed;

use super::cost;
use crate::machine::{cpu_time_to_run, sized};
use crate::traffic::{RATE, Traffic, stamp};

const PDUS: usize = sized(100_000);
const BATCH: usize = 32;

/// A hub on a virtual clock.
pub struct Rig {
    pub hub: Hub,
    pub now: Time,
    /// The datagrams that it has put out.
    pub forwarded: usize,
}

impl Rig {
    /// The keys go to the bridge that listens and to the one that sends.
    pub fn new(listening: &str, sending: &str) -> Self {
        let config =
            format!("[[dis]]\nlisten = '127.0.0.1:3000'\n{listening}\n[[dis]]\nsend = ['127.0.0.1:3001']\n{sending}");
        Self { hub: Hub::new(&config.parse().unwrap(), NodeId(1)), now: Time::ZERO, forwarded: 0 }
    }

    /// Lets datagrams arrive from one simulator.
    pub fn hear(&mut self, datagrams: &[Vec<u8>]) {
        self.hear_from(3000, datagrams);
    }

    pub fn hear_from(&mut self, port: u16, datagrams: &[Vec<u8>]) {
        let (source, mut payload) = (([192, 0, 2, 1], port).into(), Vec::new());
        for batch in datagrams.chunks(BATCH) {
            self.hub.dis.prefetch(&self.hub.world, 0, batch.iter().map(|datagram| &datagram[..]));
            for datagram in batch {
                self.now += Duration::from_secs(1) / RATE;
                payload.clone_from(datagram);
                stamp(datagram, &mut payload, self.now.since(Time::ZERO));
                self.hub.receive_dis(0, Arrival { source, time: self.now, frame: None, payload: &payload });
            }
            self.keep_time();
        }
    }

    /// Does what is due, and takes what is to be sent.
    fn keep_time(&mut self) {
        if self.now >= self.hub.next_deadline() {
            self.hub.on_time(self.now);
        }
        let outbox = &mut self.hub.dis.bridges_mut()[1].outbox;
        self.forwarded += outbox.len();
        outbox.clear();
    }

    pub fn skip_to_deadline(&mut self) {
        assert_ne!(self.hub.next_deadline(), Time::NEVER, "nothing more will happen");
        self.now = self.now.max(self.hub.next_deadline());
        self.keep_time();
    }
}

fn relaying_through(forward: &str, entities: usize) -> f64 {
    let (traffic, mut rig) = (Traffic::entity_states(entities as u32, PDUS), Rig::new("", forward));
    rig.hear(&Traffic::roll_call(entities).datagrams);
    let nanos = cost(PDUS, || rig.hear(&traffic.datagrams));
    assert!(rig.forwarded >= entities + PDUS && rig.hub.world.entity_count() * 100 >= entities * 99);
    nanos
}

pub fn relaying(entities: usize) -> f64 {
    relaying_through("", entities)
}

pub fn turnover(entities: usize) -> f64 {
    let (traffic, mut rig) = (Traffic::roll_call(entities), Rig::new("", ""));
    cost(entities, || {
        rig.hear(&traffic.datagrams);
        assert_eq!(rig.hub.world.entity_count(), entities);
        while rig.hub.world.entity_count() > 0 {
            rig.skip_to_deadline();
        }
    })
}

/// Every term holds, so every one is judged.
pub fn filter_terms(terms: usize) -> f64 {
    let term = |index: usize| match index % 3 {
        0 => format!("site != {}", 60_000 + index),
        1 => format!("marking not like \"X{index}*\""),
        _ => format!("speed < {}", 60_000 + index),
    };
    let filter: Filter = (0..terms).map(term).collect::<Vec<_>>().join(" and ").parse().unwrap();
    let traffic = Traffic::entity_states(1000, PDUS / 10);
    let passes = |pdu: &Vec<u8>| filter.evaluate(&Subject::of_pdu(PduView::new(pdu).unwrap(), None)) == Some(true);
    cost(terms * traffic.datagrams.len(), || assert!(traffic.datagrams.iter().all(passes)))
}

pub fn filter_list(values: usize) -> f64 {
    let ids: Vec<_> = (0..values).map(|index| format!("\"60000:1:{index}\"")).collect();
    relaying_through(&format!("forward = 'id not in [{}]'", ids.join(", ")), 1000)
}

const WATCHED: usize = 100;

/// Clients that subscribe to everything, in the form that maps use.
fn watched(clients: usize) -> (Rig, Vec<FederateId>) {
    let mut rig = Rig::new("", "");
    rig.hear(&Traffic::roll_call(WATCHED).datagrams);
    let (Hub { world, json, .. }, now) = (&mut rig.hub, rig.now);
    let connect = |_| {
        let client = json.connect(world, "map", None, Waker::noop().clone()).unwrap();
        let command = Command::parse(br#"{"op": "subscribe", "form": "brief", "rate": 100}"#).remove(0);
        let context = command.look_up(world, now);
        json.obey(world, client, command.encode(context), now);
        client
    };
    let clients = (0..clients).map(connect).collect();
    (rig, clients)
}

pub fn watched_relaying(clients: usize) -> f64 {
    let ((mut rig, _), pdus) = (watched(clients), 10 * PDUS / clients);
    let traffic = Traffic::entity_states(WATCHED as u32, pdus);
    let nanos = cost(pdus * clients, || rig.hear(&traffic.datagrams));
    assert!(rig.forwarded >= pdus && rig.hub.json.counts().clients == clients);
    nanos
}

pub fn states_written(clients: usize) -> f64 {
    let ((mut rig, ids), traffic) = (watched(clients), Traffic::roll_call(WATCHED));
    let mut writers: Vec<_> = ids.into_iter().map(|id| (id, Writer::new(Default::default()))).collect();
    let (rounds, mut written) = ((PDUS / WATCHED / clients).max(1), 0);
    let nanos = cost(rounds * WATCHED * clients, || {
        for _ in 0..rounds {
            rig.now += Duration::from_millis(100);
            rig.hear(&traffic.datagrams);
            for (client, writer) in &mut writers {
                let batch = rig.hub.json.collect(&rig.hub.world, *client, rig.now).unwrap();
                written += writer.write(batch).iter().map(|it| it.matches("\"latitude\"").count()).sum::<usize>();
            }
        }
    });
    assert_eq!(written, rounds * WATCHED * clients);
    nanos
}

/// These run as programs, whose start is left out.
pub fn capture_length(pdus: usize) -> f64 {
    let (traffic, file) = (Traffic::exercise(1000, pdus), tempfile::NamedTempFile::new().unwrap());
    let time_for = |count| {
        traffic.write_capture(file.path(), count, RATE);
        // `check` exits with 1 when it finds a fault in the traffic.
        let run = |command: &str| cpu_time_to_run(simfed().args(command.split(' ')).arg(file.path()), &[0, 1]);
        (run("check") + run("export --format csv -o -")).as_nanos() as f64
    };
    (time_for(pdus) - time_for(1)) / pdus as f64
}
