//! A capture played through a configuration, on a virtual clock and with no sockets.

use std::path::Path;
use std::time::Duration;

use simfed_bridges::counters::Counters;
use simfed_bridges::dis::Arrival;
use simfed_bridges::dis::check::Finding;
use simfed_captures::{Classifier, Datagram, Protocol, ReadError, Reader, Warning};
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, World};

use crate::config::Config;
use crate::hub::Hub;

/// A datagram that the gateway would have sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sent {
    pub bridge: String,
    pub time: Time,
    pub payload: Vec<u8>,
}

/// Why a capture could not be played.
#[derive(Debug, thiserror::Error)]
pub enum PlaybackError {
    #[error("no bridge that listens is named {name:?}; those that do are {choices:?}")]
    NoSuchBridge { name: String, choices: Vec<String> },
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// Everything before the damage has been played.
    #[error("{0}")]
    Damaged(Warning),
}

/// The gateway's own code, fed from captures, for tests. The same input always gives the same result.
///
/// ```
/// use simfed::Playback;
///
/// let config = r#"
///     [[dis]]
///     name = "range"
///     listen = "239.1.2.3:3000"
///
///     [[dis]]
///     name = "events"
///     send = ["239.1.2.4:3000"]
///     forward = 'pdu in ["Fire", "Detonation"]'
/// "#;
/// # let capture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/skirmish.pcap");
/// let mut playback = Playback::new(&config.parse()?);
/// playback.play("range", capture)?;
///
/// assert_eq!(playback.world().entity_count(), 12);
/// assert_eq!(playback.counters("events").unwrap().sent.pdus(), 24);
/// assert!(playback.sent().iter().all(|sent| sent.bridge == "events"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Playback {
    hub: Hub,
    classifier: Classifier,
    now: Time,
    sent: Vec<Sent>,
}

impl Playback {
    /// Only the `[[dis]]` tables and the limits are used, and no address is.
    pub fn new(config: &Config) -> Self {
        Self { hub: Hub::new(config, NodeId(1)), classifier: Classifier::default(), now: Time::ZERO, sent: Vec::new() }
    }

    /// Lets the DIS traffic of a capture arrive on a bridge, at the capture's own times.
    pub fn play(&mut self, bridge: &str, capture: impl AsRef<Path>) -> Result<(), PlaybackError> {
        let index = self.listening_bridge(bridge)?;
        let mut reader = Reader::open(capture)?;
        while let Some(datagram) = reader.next_datagram()? {
            self.feed_index(index, &datagram);
        }
        reader.warning().map_or(Ok(()), |warning| Err(PlaybackError::Damaged(warning.clone())))
    }

    /// Lets one datagram arrive on a bridge, and says whether it was DIS. Other traffic is skipped.
    pub fn feed(&mut self, bridge: &str, datagram: &Datagram<'_>) -> Result<bool, PlaybackError> {
        Ok(self.feed_index(self.listening_bridge(bridge)?, datagram))
    }

    #[inline]
    fn feed_index(&mut self, bridge: usize, datagram: &Datagram<'_>) -> bool {
        if self.classifier.classify(datagram) != Some(Protocol::Dis) {
            return false;
        }
        self.feed_dis(bridge, datagram);
        true
    }

    #[inline]
    pub(crate) fn feed_dis(&mut self, bridge: usize, datagram: &Datagram<'_>) {
        self.run_until(datagram.time);
        let Datagram { frame, time, source, payload, .. } = *datagram;
        if self.hub.receive_dis(bridge, Arrival { source, time, frame: Some(frame), payload }) {
            self.collect();
        }
    }

    fn listening_bridge(&self, name: &str) -> Result<usize, PlaybackError> {
        let bridges = self.hub.dis.bridges().iter().map(|bridge| bridge.settings()).enumerate();
        let listening = bridges.filter(|(_, settings)| settings.listens);
        listening.clone().find(|(_, settings)| settings.name == name).map(|(index, _)| index).ok_or_else(|| {
            let choices = listening.map(|(_, settings)| settings.name.clone()).collect();
            PlaybackError::NoSuchBridge { name: name.into(), choices }
        })
    }

    /// Lets time pass with nothing arriving, so that entities time out and heartbeats are made.
    pub fn wait(&mut self, duration: Duration) {
        self.run_until(self.now + duration);
    }

    #[inline]
    fn run_until(&mut self, time: Time) {
        while let deadline = self.hub.next_deadline()
            && deadline <= time
            && deadline != Time::NEVER
        {
            self.now = self.now.max(deadline);
            self.hub.on_time(self.now);
            self.collect();
        }
        self.now = time;
    }

    fn collect(&mut self) {
        for bridge in self.hub.dis.bridges_mut() {
            let name = bridge.settings().name.clone();
            for payload in bridge.outbox.iter() {
                bridge.counters.count_sent(payload);
                self.sent.push(Sent { bridge: name.clone(), time: self.now, payload: payload.to_vec() });
            }
            bridge.outbox.clear();
        }
    }

    /// The virtual time: that of the last datagram, plus any [wait](Self::wait).
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn world(&self) -> &World {
        &self.hub.world
    }

    /// Changes the world as a federate of the gateway would, and passes the changes on to the bridges.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut World, Time) -> T) -> T {
        let result = change(&mut self.hub.world, self.now);
        self.hub.end_turn(self.now);
        self.collect();
        result
    }

    /// What the bridges have sent, in order.
    pub fn sent(&self) -> &[Sent] {
        &self.sent
    }

    /// The same, and forgets it, which keeps a long playback small.
    pub fn take_sent(&mut self) -> Vec<Sent> {
        std::mem::take(&mut self.sent)
    }

    pub fn counters(&self, bridge: &str) -> Option<&Counters> {
        self.hub.dis.bridges().iter().find(|each| each.settings().name == bridge).map(|bridge| &bridge.counters)
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.hub.dis.checker().findings().findings
    }

    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    pub(crate) fn prefetch_dis<'a>(&mut self, bridge: usize, datagrams: impl Iterator<Item = &'a [u8]>) {
        self.hub.dis.prefetch(&self.hub.world, bridge, datagrams);
    }
}
