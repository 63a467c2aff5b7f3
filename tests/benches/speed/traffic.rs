//! The datagrams that the benchmarks send and read.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::time::Duration;

use simfed_captures::synthetic::{Exercise, Scenario};
use simfed_captures::{Datagram, Format, Writer};
use simfed_federation::time::Time;
use simfed_pdus::dis::{PduView, Timestamp, frames, patch};

use crate::machine;

/// PDUs a second at which the motion in synthetic traffic is true.
pub const RATE: u32 = 100_000;

/// Keys of a `[[dis]]` table that keep its entities however seldom they are heard.
pub const FOR_AN_HOUR: &str = "timeout = '1h'\nstationary_timeout = '1h'";

pub struct Traffic {
    pub datagrams: Vec<Vec<u8>>,
    /// The fewest entities that a gateway must know once it has heard them all.
    pub entities: u32,
}

impl Traffic {
    /// The exercise of `simfed simulate`: Entity States of several sizes, and some Fire and Detonation.
    pub fn exercise(entities: u32, count: usize) -> Self {
        Self::synthetic(entities, count, |pdu| Some(pdu.to_vec()))
    }

    /// The same exercise's Entity States without their records, so that each has 144 bytes.
    pub fn entity_states(entities: u32, count: usize) -> Self {
        Self::synthetic(entities, count, bare_state)
    }

    /// The first of those for each entity.
    pub fn roll_call(entities: usize) -> Self {
        let mut heard = HashSet::new();
        let mut is_first = |pdu: &[u8]| heard.insert(PduView::new(pdu).unwrap().subject());
        Self::synthetic(entities as u32, entities, |pdu| bare_state(pdu).filter(|state| is_first(state)))
    }

    fn synthetic(entities: u32, count: usize, mut shape: impl FnMut(&[u8]) -> Option<Vec<u8>>) -> Self {
        let rate = Some((f64::from(RATE) / f64::from(entities)).max(0.2));
        let mut exercise = Exercise::new(Scenario { entities, rate, ..Scenario::default() }).unwrap();
        let shaped = std::iter::repeat_with(|| shape(exercise.poll(Time::from_nanos(i64::MAX - 1)).unwrap().1));
        Self { datagrams: shaped.flatten().take(count).collect(), entities }
    }

    /// The whole datagrams of the corpus captures, bundles included, if there is a corpus.
    pub fn corpus() -> Option<Self> {
        let files = machine::corpus_files(&["captures"]);
        let all = files.iter().flat_map(|file| simfed_tests::datagrams_in(file)).map(|(_, payload)| payload);
        let datagrams: Vec<_> = all.filter(|datagram| frames(datagram).all(|pdu| pdu.is_ok())).collect();
        (!datagrams.is_empty()).then_some(Self { datagrams, entities: 1 })
    }

    /// Writes a capture of `count` datagrams, `rate` a second, and says how many PDUs it has.
    pub fn write_capture(&self, path: &Path, count: usize, rate: u32) -> f64 {
        let mut writer = Writer::new(BufWriter::new(File::create(path).unwrap()), Format::Pcap).unwrap();
        let (source, destination) = ("192.0.2.1:3000".parse().unwrap(), "239.1.2.3:3000".parse().unwrap());
        let (mut time, mut pdus) = (Time::ZERO, 0.0);
        for datagram in self.datagrams.iter().cycle().take(count) {
            time += Duration::from_secs(1) / rate;
            let mut payload = datagram.clone();
            pdus += stamp(datagram, &mut payload, time.since(Time::ZERO)) as f64;
            writer.write(&Datagram { frame: 0, time, source, destination, payload: &payload }).unwrap();
        }
        writer.finish().unwrap();
        pdus
    }
}

fn bare_state(pdu: &[u8]) -> Option<Vec<u8>> {
    let mut state = PduView::new(pdu).unwrap().entity_state()?.bytes().to_vec();
    patch::set_parameters(&mut state, &[]).unwrap();
    Some(state)
}

/// Gives each PDU in `copy`, which is a copy of `datagram`, a relative timestamp, and says how many there are.
pub fn stamp(datagram: &[u8], copy: &mut [u8], since_start: Duration) -> usize {
    let timestamp = Timestamp::from_nanos_past_hour(since_start.as_nanos() as u64, false);
    frames(datagram).flatten().filter(|pdu| patch::set_timestamp(&mut copy[pdu.offset()..], timestamp)).count()
}
