//! From a capture's datagrams, DIS and native, to changes.

use std::collections::BTreeMap;
use std::time::Duration;

use simfed_bridges::dis::Arrival;
use simfed_captures::{Classifier, Datagram, Mirror, Protocol, Timeline};
use simfed_federation::replication::Key;
use simfed_federation::time::Time;
use simfed_federation::world::{Notice, Object, ObjectId};
use simfed_pdus::native;

use crate::scene::Change;
use crate::source::{DisNetwork, Sink, Translator};

/// Further worlds in one capture are left out.
const MOST_WORLDS: usize = 16;

/// The worlds that a capture describes, as a gateway that only listened would have them.
pub struct Traffic {
    classifier: Classifier,
    timeline: Timeline,
    dis: Option<DisNetwork>,
    mirrors: BTreeMap<u32, Mirror>,
    translator: Translator,
    key: Option<Key>,
    /// Datagrams of further worlds.
    left_out: u64,
}

impl std::fmt::Debug for Traffic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Traffic").field("position", &self.position()).finish_non_exhaustive()
    }
}

impl Traffic {
    /// It shows one exercise or all. With a key, it takes only the native datagrams that the key verifies.
    pub fn new(exercise: Option<u8>, key: Option<Key>) -> Self {
        let (classifier, timeline, mirrors) = Default::default();
        Self { classifier, timeline, dis: None, mirrors, translator: Translator::new(exercise), key, left_out: 0 }
    }

    /// How far the latest datagram is from the first.
    pub fn position(&self) -> Duration {
        self.timeline.position()
    }

    /// What has been left out, if anything has.
    pub(super) fn warning(&self) -> Option<String> {
        let left_out = self.left_out;
        (left_out > 0).then(|| format!("only {MOST_WORLDS} worlds are shown; datagrams of others: {left_out}"))
    }

    pub fn take(&mut self, datagram: &Datagram<'_>, sink: &mut impl Sink) {
        let Some(protocol) = self.classifier.classify(datagram) else { return };
        let position = self.timeline.advance(datagram.time);
        let Self { dis, mirrors, translator, key, left_out, .. } = self;
        // DIS keeps the capture's own clock, which absolute timestamps refer to.
        let dis = dis.get_or_insert_with(|| DisNetwork::new(datagram.time, translator.clone()));
        let time = dis.origin + position;

        // A gateway sends a federation's entities as DIS too, and they must not show twice.
        let is_native = |object: &Object| {
            mirrors.values().any(|mirror| object.dis_key().is_some_and(|key| mirror.world.entity(key).is_some()))
        };
        dis.pass_time(time, &is_native, sink);
        let mut addressee = None;
        if protocol == Protocol::Dis {
            let arrival = Arrival { source: datagram.source, time, frame: None, payload: datagram.payload };
            dis.receive(arrival, &is_native, sink);
        } else if let Ok(native::Datagram { header, .. }) = native::Datagram::new(datagram.payload) {
            addressee = Some(header.world);
            if mirrors.len() < MOST_WORLDS {
                mirrors.entry(header.world).or_insert_with(|| Mirror::new(header.world, key.clone()));
            }
            *left_out += u64::from(!mirrors.contains_key(&header.world));
        }
        for (&world, mirror) in mirrors {
            let payload = (addressee == Some(world)).then_some(datagram.payload);
            mirror.feed(payload, position, |world, notice| {
                sink.set_schema(world.schema());
                // Its DIS copy may have come first, and hears no more from now on.
                if let Notice::Discovered(object, _) | Notice::Updated(object, _) = &notice
                    && let Some(copy) = object.dis_key().map(ObjectId::from)
                    && copy != object.id()
                    && sink.scene().index_of(copy).is_some()
                {
                    sink.take(Time::ZERO + position, Change::Gone(copy));
                }
                translator.notice(world, notice, Time::ZERO + position, Duration::ZERO, sink);
            });
        }
    }
}
