//! Padding whose length depends on what comes before it.

use serde::{Deserializer, Serializer};

use super::json::Json;
use super::{Input, Parsed, Write, Writer};
use crate::dis::error::{Fault, Problem};

/// Padding up to a multiple of `N` bytes from the start of its record, which had `BEFORE` bytes ahead of the struct.
/// Before version 7 the multiple is `OLD`.
///
/// `None` stands for the right number of zeros. Otherwise it holds what was sent: other bytes, or too few, since some
/// senders leave out the padding at the end of a PDU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fill<const N: usize, const BEFORE: usize = 0, const OLD: usize = N>(pub Option<Vec<u8>>);

impl<const N: usize, const BEFORE: usize, const OLD: usize> Fill<N, BEFORE, OLD> {
    fn needed(used: usize, version: u8) -> usize {
        let used = BEFORE + used;
        used.next_multiple_of(if version >= 7 { N } else { OLD }) - used
    }

    #[inline(always)]
    pub(in crate::dis) fn read(input: Input<'_>) -> Parsed<'_, Self> {
        let needed = Self::needed(input.offset() - input.reading.record.get(), input.reading.pdu.version());
        let (input, bytes) = input.take(needed.min(input.rest.len()))?;
        let is_standard = bytes.len() == needed && bytes.iter().all(|&byte| byte == 0);
        Ok((input, Self((!is_standard && input.keeps_lists()).then(|| bytes.to_vec()))))
    }
}

impl<const N: usize, const BEFORE: usize, const OLD: usize> Write for Fill<N, BEFORE, OLD> {
    fn write(&self, out: &mut Writer<'_>) -> Result<(), Fault> {
        let needed = Self::needed(out.offset() - out.record, out.version);
        let Some(bytes) = &self.0 else {
            out.extend(needed);
            return Ok(());
        };
        if bytes.len() > needed {
            return Err(Fault::new(out.offset(), Problem::Invalid("is longer than the alignment calls for")));
        }
        bytes.write(out)?;
        if bytes.len() < needed {
            out.cut_at = out.cut_at.or(Some(out.offset()));
        }
        Ok(())
    }
}

impl<const N: usize, const BEFORE: usize, const OLD: usize> Json for Fill<N, BEFORE, OLD> {
    fn to_json<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.to_json(serializer)
    }

    fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::from_json(deserializer).map(Self)
    }

    fn is_omitted(&self) -> bool {
        self.0.is_none()
    }
}
