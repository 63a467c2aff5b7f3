//! The values of an update or an interaction.

use std::fmt;

use smallvec::SmallVec;

use super::wire::{self, Element, MOST_ELEMENTS, Malformed, Raw, Wire};
use super::{AttributeHandle, ParameterHandle};

pub type AttributeValues = Values<AttributeHandle>;
pub type ParameterValues = Values<ParameterHandle>;

/// Handles, each with its value. A usual update fits without allocating, and [`clear`](Self::clear) keeps the room.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Values<H> {
    /// Each handle with the end of its value in `bytes`.
    entries: SmallVec<[(H, usize); 4]>,
    bytes: SmallVec<[u8; 128]>,
}

impl<H: Copy + PartialEq> Values<H> {
    #[inline]
    pub fn push(&mut self, handle: H, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.entries.push((handle, self.bytes.len()));
    }

    #[inline]
    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (H, &[u8])> + Clone {
        let mut start = 0;
        self.entries.iter().map(move |&(handle, end)| (handle, &self.bytes[std::mem::replace(&mut start, end)..end]))
    }

    pub fn get(&self, handle: H) -> Option<&[u8]> {
        self.iter().find(|(found, _)| *found == handle).map(|(_, value)| value)
    }
}

impl<H: Copy + PartialEq + fmt::Debug> fmt::Debug for Values<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<H: Copy + PartialEq + Default, V: AsRef<[u8]>> FromIterator<(H, V)> for Values<H> {
    fn from_iter<I: IntoIterator<Item = (H, V)>>(pairs: I) -> Self {
        let mut values = Self::default();
        pairs.into_iter().for_each(|(handle, value)| values.push(handle, value.as_ref()));
        values
    }
}

impl<H: Element + Copy + PartialEq> Wire for Values<H> {
    #[inline]
    fn put(&self, number: u32, out: &mut Vec<u8>) {
        wire::put_nested(number, out, |out| {
            for (handle, value) in self.iter() {
                wire::put_nested(1, out, |out| {
                    handle.put(1, out);
                    wire::put_bytes(2, value, out);
                });
            }
        });
    }

    #[inline]
    fn merge(&mut self, raw: Raw<'_>) -> Result<(), Malformed> {
        let mut pairs = raw.bytes()?;
        self.bytes.reserve(pairs.len());
        while !pairs.is_empty() {
            let (1, pair) = wire::next_field(&mut pairs)? else { continue };
            if self.len() == MOST_ELEMENTS {
                return Err(Malformed::TooManyElements);
            }
            let (mut pair, mut handle, mut value) = (pair.bytes()?, H::default(), &[][..]);
            while !pair.is_empty() {
                match wire::next_field(&mut pair)? {
                    (1, raw) => handle.merge(raw)?,
                    (2, raw) => value = raw.bytes()?,
                    _ => {}
                }
            }
            self.push(handle, value);
        }
        Ok(())
    }
}
