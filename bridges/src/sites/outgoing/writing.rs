//! Putting an object, or its motion, into the stream.

use std::time::Duration;

use simfed_federation::motion::retime_entity_state;
use simfed_federation::replication::records;
use simfed_federation::rpr::{self, attribute::SPATIAL};
use simfed_federation::time::Time;
use simfed_federation::world::{DisPdus, Object};
use simfed_pdus::native::Record;

use super::{Outgoing, Site};
use crate::sites::items;

/// A state older than this is dead-reckoned before it is thinned on, for receivers that go by arrival.
const OLD_STATE: Duration = Duration::from_millis(250);

impl Outgoing {
    pub(super) fn send_whole(&mut self, site: Site<'_>, object: &Object, tag: &[u8]) {
        if object.is_plain()
            && tag.is_empty()
            && site.delegate.has_part_in(object)
            && !self.told(object).is_some_and(|it| it.is_sent)
        {
            return self.send_motion(site, object);
        }
        let topic = self.topic(object);
        items::put_record(self.stream.item(topic), &Record::Object(records::object(object, tag, &mut self.values)));
        let told = self.entry(object);
        (told.needs_whole, told.other_values) = (false, 0);
        self.note_sent(object, object.pdus(), object.valid_at());
    }

    /// Sends an entity's newest state, with an estimated velocity if it is thinned and has none.
    pub(super) fn send_motion(&mut self, site: Site<'_>, object: &Object) {
        let (mut pdus, mut time) = (std::mem::take(&mut self.pdus), object.valid_at());
        object.pdus().clone_into(&mut pdus);
        if self.thin.is_some() {
            self.entry(object).thinner.complete(&mut pdus);
            if site.now.since(time) > OLD_STATE {
                retime_entity_state(&mut pdus, site.now.since(time));
                time = site.now;
            }
        }
        if object.is_simulated() {
            self.send_pdus(site, object, DisPdus { bytes: &pdus, datagram: 0, padding: 0 }, time);
        } else {
            let altered = simfed_pdus::dis::EntityStateView::new(&pdus).filter(|_| pdus != object.pdus());
            let spatial =
                altered.and_then(|it| rpr::read_attribute(it, SPATIAL)).map(Into::into).or(object.value(SPATIAL));
            let (topic, values) = (self.topic(object), spatial.iter().map(|it| (SPATIAL, &it[..])));
            let record = records::update(object, values, false, time, &[], &mut self.values);
            items::put_record(self.stream.item(topic), &Record::Update(record));
            self.note_sent(object, &pdus, time);
        }
        self.pdus = pdus;
    }

    #[inline]
    pub(super) fn send_pdus(&mut self, site: Site<'_>, object: &Object, pdus: DisPdus<'_>, time: Time) {
        let (topic, record) = (self.topic(object), records::entity(object, pdus, time, site.world.node()));
        let sent = self.context.put_state(self.stream.item(topic), object.slot() as u64, &record);
        let Some(Some(told)) = self.told.get_mut(object.slot()) else { return };
        // A plain entity's first state is all that there is to it.
        told.needs_whole &= told.is_sent;
        told.thinner.sent(sent, time);
        self.settle(object);
    }
}
