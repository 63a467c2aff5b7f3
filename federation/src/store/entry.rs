//! One object as it is stored: its native record, with no owners, and with the date of each value.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use simfed_pdus::native::{self, Record, Stream, Values};

use crate::rights::WARRANTS;
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;
use crate::world::{DATES, Dates, FederateId, Object, Owner, Tenure, World};

/// What the clocks of two runs of one gateway may differ by.
const CLOCK_SLACK: Duration = Duration::from_millis(10);

/// The record's tag if the object is under rules.
pub(super) const PROTECTED: &[u8] = &[1];

/// What the store has of an object.
#[derive(Debug, Default)]
pub(super) struct Entry {
    /// Empty until the object is first captured.
    pub record: Bytes,
    /// The attributes that have been written since, perhaps with the same value.
    pub written: Vec<AttributeId>,
    /// The record is an earlier run's, and has yet to meet the world's object.
    pub is_inherited: bool,
}

/// What the world lacks of an entry.
#[derive(Debug, Default)]
pub(super) struct Lack {
    pub values: Vec<AttributeId>,
    pub sets: bool,
}

pub(super) fn decode(record: &[u8]) -> Option<native::Object<'_>> {
    match native::records(record).next()? {
        Ok(Record::Object(object)) => Some(object),
        _ => None,
    }
}

type DatedValues<'a> = BTreeMap<AttributeId, (Cow<'a, [u8]>, Time)>;

impl Entry {
    /// Takes the newer of each of the two values: the object's, unless that is an older one out of another store.
    /// None if the result is too long for a record, and the entry is then as it was.
    pub fn capture(&mut self, world: &World, object: &Object, now: Time) -> Option<Lack> {
        let earlier = decode(&self.record);
        let mut values = earlier.as_ref().map(dated_values).unwrap_or_default();
        let mut lack = Lack { values: values.keys().copied().collect(), sets: false };
        // The last run may have died between storing a change and getting it to the others.
        let is_behind = |time: Time| self.is_inherited && time <= now && object.valid_at() + CLOCK_SLACK < time;
        let has_missed = !object.is_entity() && earlier.as_ref().is_some_and(|it| is_behind(Time::from_nanos(it.time)));
        let dates = Dates::of(object);
        for (attribute, value) in current_values(world, object) {
            let theirs = dates.0.get(&attribute).copied().filter(|_| !object.owner(attribute).is_simulator());
            let is_written = self.written.contains(&attribute);
            let date = match (values.get(&attribute), theirs) {
                (None, theirs) => theirs.unwrap_or(now),
                (Some((held, ours)), Some(theirs)) if *held == value => theirs.max(*ours),
                (Some((_, ours)), Some(theirs)) if theirs < *ours => continue,
                (Some(_), Some(theirs)) => theirs,
                (Some((held, ours)), None) if *held == value && !is_written => *ours,
                (Some((_, ours)), None) if !is_written && has_missed && is_behind(*ours) => continue,
                (Some((_, ours)), None) => now.max(*ours + Duration::from_nanos(1)),
            };
            values.insert(attribute, (value, date));
            if let Ok(at) = lack.values.binary_search(&attribute) {
                lack.values.remove(at);
            }
        }
        lack.values.retain(|&attribute| attribute != WARRANTS && !object.owner(attribute).is_simulator());

        let mut sets: Vec<_> = object.attribute_sets().iter().map(|set| set.0).collect();
        sets.extend(
            earlier.iter().flat_map(|it| &it.sets).filter(|&&it| !object.attribute_sets().contains(&ClassId(it))),
        );
        lack.sets = sets.len() > object.attribute_sets().len();
        let record = encode(object, world.is_protected(object.id()), sets, &values, earlier.as_ref())?;
        *self = Self { record, ..Self::default() };
        Some(lack)
    }
}

fn dated_values<'a>(record: &native::Object<'a>) -> DatedValues<'a> {
    let dates = Dates::in_record(record).unwrap_or_default();
    let values = record.values.iter().map(|(id, value)| (AttributeId(id), value)).filter(|(id, _)| *id != DATES);
    values.map(|(id, value)| (id, (value.into(), dates.0.get(&id).copied().unwrap_or_default()))).collect()
}

/// Every entry among the object's values, and what a simulator's last PDU implies.
fn current_values<'a>(world: &'a World, object: &'a Object) -> impl Iterator<Item = (AttributeId, Cow<'a, [u8]>)> {
    let given = object.given_values().filter(|(id, _)| *id != DATES).map(|(id, value)| (id, Cow::from(value)));
    let implied = object.is_simulated().then(|| world.attributes_of(object)).into_iter().flatten();
    given.chain(implied.filter(|&id| object.owner(id).is_simulator()).filter_map(|id| Some((id, object.value(id)?))))
}

fn encode(
    object: &Object,
    is_protected: bool,
    mut sets: Vec<u64>,
    values: &DatedValues<'_>,
    earlier: Option<&native::Object<'_>>,
) -> Option<Bytes> {
    sets.sort_unstable();
    let dates = Dates(values.iter().map(|(id, (_, date))| (*id, *date)).collect()).to_bytes();
    let entries = values.iter().map(|(id, (value, _))| (id.0, &value[..])).chain([(DATES.0, &dates[..])]);
    let (mut buffer, mut bytes) = (Vec::new(), Vec::new());
    let values = Values::new(entries, &mut buffer);
    // A heartbeat, or being restored, is no reason to write the object again.
    let unchanged = earlier.filter(|earlier| earlier.values == values).map(|earlier| earlier.time);
    let record = native::Object {
        object: object.id(),
        version: 0,
        home: Stream::BASE,
        class: object.class().0,
        sets,
        name: object.given_name(),
        exercise: object.exercise(),
        is_entity: object.is_entity(),
        succession: object.succession(),
        nimbus: object.nimbus(),
        speaker: FederateId::default(),
        tenure: Tenure::first(Owner::UNCLAIMED),
        tenures: Vec::new(),
        time: unchanged.unwrap_or(object.valid_at().as_nanos()),
        pdus: native::Bytes(&[]),
        values,
        tag: native::Bytes(if is_protected { PROTECTED } else { &[] }),
    };
    Record::Object(record).encode(&mut bytes).then(|| bytes.into())
}
