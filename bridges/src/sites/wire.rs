//! The messages between gateways. `docs/sites.md` specifies them.

use simfed_federation::world::NodeId;

const VERSION: u8 = 1;
const BEACON: u8 = 0;
const HELLO: u8 = 1;
/// A piece of a stream is this kind, plus its flags.
const PIECE: u8 = 4;
const DEFLATED: u8 = 1;
const CONTINUED: u8 = 2;

/// Bytes that are not what the protocol says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Malformed;

/// Appends a number in LEB128.
#[inline]
pub(super) fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// The same in zigzag form, so that small negative numbers are short too.
#[inline]
pub(super) fn put_signed(out: &mut Vec<u8>, number: i64) {
    put(out, (number << 1 ^ number >> 63).cast_unsigned());
}

/// What is left to read.
#[derive(Debug)]
pub(super) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..count).ok_or(Malformed)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, Malformed> {
        self.0.split_off_first().copied().ok_or(Malformed)
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64, Malformed> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Malformed)
    }

    #[inline]
    pub fn signed(&mut self) -> Result<i64, Malformed> {
        self.number().map(|number| (number >> 1).cast_signed() ^ -(number & 1).cast_signed())
    }

    pub fn node(&mut self) -> Result<NodeId, Malformed> {
        let id = u64::from_be_bytes(self.bytes(8)?.try_into().map_err(|_| Malformed)?);
        if id == NodeId::NONE.0 { Err(Malformed) } else { Ok(NodeId(id)) }
    }
}

/// What a gateway says to one other, about once a second.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Hello<'a> {
    pub from: NodeId,
    /// It speaks for its site, and does not stand by.
    pub is_active: bool,
    pub sent_at: i64,
    /// The `sent_at` of the latest hello that it has had from us, or 0, and how many nanoseconds ago that arrived.
    pub heard: i64,
    pub held: u64,
    /// The number under which it takes a stream from us, or 0.
    pub session: u64,
    /// The first piece of that stream that it lacks, and how many it knows to be missing from there on.
    pub next: u64,
    pub missing: u64,
    /// The last session under which it has stopped sending to us.
    pub abandoned: u64,
    /// The edition of our terms that it has, and that of its own.
    pub terms_seen: u64,
    pub terms_edition: u64,
    /// Its terms in JSON, until we have said that we have them.
    pub terms: &'a [u8],
}

/// A numbered part of a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Piece<'a> {
    pub session: u64,
    pub sequence: u64,
    pub is_deflated: bool,
    /// Its last item goes on in the next piece.
    pub is_continued: bool,
    pub bytes: &'a [u8],
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Message<'a> {
    /// To every gateway, so that they find each other.
    Beacon(NodeId),
    Hello(Hello<'a>),
    Piece(Piece<'a>),
}

impl<'a> Message<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Beacon(node) => out.extend([BEACON, VERSION].into_iter().chain(node.0.to_be_bytes())),
            Self::Hello(it) => {
                out.extend([HELLO, VERSION].into_iter().chain(it.from.0.to_be_bytes()).chain([it.is_active.into()]));
                [it.sent_at, it.heard].into_iter().for_each(|time| put_signed(&mut out, time));
                let numbers = [it.held, it.session, it.next, it.missing, it.abandoned, it.terms_seen, it.terms_edition];
                numbers.into_iter().for_each(|number| put(&mut out, number));
                out.extend_from_slice(it.terms);
            }
            Self::Piece(it) => {
                out.reserve(it.bytes.len() + 8);
                out.push(PIECE + DEFLATED * u8::from(it.is_deflated) + CONTINUED * u8::from(it.is_continued));
                [it.session, it.sequence].into_iter().for_each(|number| put(&mut out, number));
                out.extend_from_slice(it.bytes);
            }
        }
        out
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut input = Input(bytes);
        let kind = input.byte()?;
        if kind < PIECE && input.byte()? != VERSION {
            return Err(Malformed);
        }
        Ok(match kind {
            BEACON => Self::Beacon(input.node()?),
            HELLO => Self::Hello(Hello {
                from: input.node()?,
                is_active: input.byte()? != 0,
                sent_at: input.signed()?,
                heard: input.signed()?,
                held: input.number()?,
                session: input.number()?,
                next: input.number()?,
                missing: input.number()?,
                abandoned: input.number()?,
                terms_seen: input.number()?,
                terms_edition: input.number()?,
                terms: input.0,
            }),
            _ if kind & !(DEFLATED | CONTINUED) == PIECE => Self::Piece(Piece {
                session: input.number()?,
                sequence: input.number()?,
                is_deflated: kind & DEFLATED != 0,
                is_continued: kind & CONTINUED != 0,
                bytes: input.0,
            }),
            _ => return Err(Malformed),
        })
    }
}
