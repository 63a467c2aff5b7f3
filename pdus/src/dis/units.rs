//! Cutting a datagram into the pieces that travel together.

use std::iter::Peekable;

use super::{Coupling, FrameError, Frames, PduView, frames};

/// A PDU and the Attribute PDUs that are coupled to it.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    pub pdu: PduView<'a>,
    pub bytes: &'a [u8],
    /// The alignment bytes before it in the datagram.
    pub padding: u8,
}

impl<'a> Unit<'a> {
    #[inline]
    pub fn coupled(self) -> impl Iterator<Item = PduView<'a>> {
        (self.bytes.len() > self.pdu.bytes().len()).then(|| frames(self.bytes).skip(1).flatten()).into_iter().flatten()
    }
}

/// See [`units`].
#[derive(Debug)]
pub struct Units<'a> {
    datagram: &'a [u8],
    frames: Peekable<Frames<'a>>,
    end: usize,
}

/// A datagram's PDUs, each with the Attribute PDUs that are coupled to it. It ends after an error.
#[inline]
pub fn units(datagram: &[u8]) -> Units<'_> {
    Units { datagram, frames: frames(datagram).peekable(), end: 0 }
}

impl<'a> Iterator for Units<'a> {
    type Item = Result<Unit<'a>, FrameError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(self.frames.next()?.map(|pdu| {
            let padding = (pdu.offset() - self.end) as u8;
            self.end = pdu.offset() + pdu.bytes().len();
            while pdu.is_coupled()
                && let Some(Ok(next)) = self.frames.next_if(|next| next.is_ok_and(|it| Coupling::of(pdu).takes(it)))
            {
                self.end = next.offset() + next.bytes().len();
            }
            Unit { pdu, bytes: &self.datagram[pdu.offset()..self.end], padding }
        }))
    }
}
