//! When each value that came out of a store was written.
//!
//! A restored object carries these dates as one further entry among its values, and a value that is written again loses
//! its date. So a store can tell a live value, which it takes, from another store's, which may be older than its own.

use std::collections::BTreeMap;

use simfed_pdus::native;

use super::object::Object;
use crate::schema::AttributeId;
use crate::time::Time;

/// The entry's id. It sorts last, so an update finds out at once that there is none.
pub(crate) const DATES: AttributeId = AttributeId(u64::MAX);
/// An attribute's id and a time.
const ROW: usize = 16;

/// The entry's rows, by attribute.
#[derive(Debug, Default)]
pub(crate) struct Dates(pub BTreeMap<AttributeId, Time>);

impl Dates {
    pub fn of(object: &Object) -> Self {
        object.stored(DATES).map(|entry| Self::read(&entry.bytes)).unwrap_or_default()
    }

    /// None unless the record is of a restored object.
    pub fn in_record(record: &native::Object<'_>) -> Option<Self> {
        record.values.iter().find(|(id, _)| *id == DATES.0).map(|(_, entry)| Self::read(entry))
    }

    fn read(entry: &[u8]) -> Self {
        let rows = entry.as_chunks::<ROW>().0.iter().map(|row| u128::from_be_bytes(*row));
        Self(rows.map(|row| (AttributeId((row >> 64) as u64), Time::from_nanos(row as i64))).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|(id, date)| [id.0.to_be_bytes(), date.as_nanos().to_be_bytes()]).flatten().collect()
    }

    /// A live value is newer than any that has a date.
    fn or_live(&self, attribute: AttributeId) -> Time {
        self.0.get(&attribute).copied().unwrap_or(Time::NEVER)
    }
}

/// Takes an attribute's row out of the entry, and returns how many bytes that freed.
pub(super) fn strike(entry: &mut Vec<u8>, attribute: AttributeId) -> usize {
    let row = entry.as_chunks::<ROW>().0.iter().position(|row| row.starts_with(&attribute.0.to_be_bytes()));
    row.map_or(0, |row| entry.drain(row * ROW..(row + 1) * ROW).len())
}

/// Runs `merge`, which takes some of the record's values, and leaves each value with the date that it came with.
/// Tenures have no say in this, since the entry is about attributes of several owners.
pub(super) fn carry<T>(object: &mut Object, record: &native::Object<'_>, merge: impl FnOnce(&mut Object) -> T) -> T {
    let theirs = Dates::in_record(record);
    if theirs.is_none() && !object.is_restored() {
        return merge(object);
    }
    let (ours, theirs) = (Dates::of(object), theirs.unwrap_or_default());
    object.drop_values(|value| value.attribute == DATES);
    let held: BTreeMap<_, _> = object.given_values().map(|(id, value)| (id, value.to_vec())).collect();
    let stated: BTreeMap<_, _> = record.values.iter().collect();
    let merged = merge(object);
    let dated = object.given_values().filter_map(|(id, value)| {
        let ours = held.get(&id).is_some_and(|held| held == value).then(|| ours.or_live(id));
        let theirs = (stated.get(&id.0) == Some(&value)).then(|| theirs.or_live(id));
        ours.max(theirs).filter(|date| *date != Time::NEVER).map(|date| (id, date))
    });
    let entry = Dates(dated.collect()).to_bytes();
    object.set_value(DATES, &entry, 0);
    merged
}
