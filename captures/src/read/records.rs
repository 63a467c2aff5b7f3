//! The framing of pcap and pcapng.
//!
//! pcap-file's readers refuse a whole capture over an option that we have no use for, such as an interface name that
//! is not UTF-8, and cannot lend a packet from a loop that skips others. So this reads only the fields that matter.

use std::io::{self, ErrorKind};
use std::ops::Range;

use pcap_file::pcapng::blocks::{
    CUSTOM_BLOCK_COPIABLE, CUSTOM_BLOCK_NON_COPIABLE, ENHANCED_PACKET_BLOCK, INTERFACE_DESCRIPTION_BLOCK, PACKET_BLOCK,
    SECTION_HEADER_BLOCK, SIMPLE_PACKET_BLOCK, SYSTEMD_JOURNAL_EXPORT_BLOCK,
};
use simfed_federation::time::Time;

use super::ReadError;
use super::input::Input;

/// A longer record is taken for damage.
const MAX_RECORD: usize = 16 << 20;
const MAX_INTERFACES: usize = 1 << 16;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// One captured frame.
pub struct Record {
    pub time: Time,
    pub link: u16,
    /// Where [`Records::bytes`] finds it.
    pub bytes: Range<usize>,
    /// The frame was longer on the wire.
    pub is_cut: bool,
}

/// Why there is no next record.
pub enum Stop {
    End,
    CutShort,
    Damaged(String),
    Io(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        // The first two kinds come from the gzip decoder.
        match error.kind() {
            ErrorKind::UnexpectedEof => Self::CutShort,
            ErrorKind::InvalidInput | ErrorKind::InvalidData => Self::Damaged(error.to_string()),
            _ => Self::Io(error),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Order {
    Little,
    Big,
}

impl Order {
    /// The `N` bytes at `at`, most significant first. The caller has checked the length.
    #[inline]
    fn field<const N: usize>(self, bytes: &[u8], at: usize) -> [u8; N] {
        let mut field = [0; N];
        field.copy_from_slice(&bytes[at..at + N]);
        if let Self::Little = self {
            field.reverse();
        }
        field
    }

    fn u16(self, bytes: &[u8], at: usize) -> u16 {
        u16::from_be_bytes(self.field(bytes, at))
    }

    #[inline]
    fn u32(self, bytes: &[u8], at: usize) -> u32 {
        u32::from_be_bytes(self.field(bytes, at))
    }
}

#[derive(Clone, Copy, Debug)]
struct Interface {
    link: u16,
    snap_length: u32,
    ticks_per_second: u64,
    offset_seconds: i64,
}

impl Interface {
    const RESOLUTION_OPTION: u16 = 9;
    const OFFSET_OPTION: u16 = 14;

    fn parse(order: Order, body: &[u8]) -> Option<Self> {
        let mut options = body.get(8..)?;
        let (link, snap_length) = (order.u16(body, 0), order.u32(body, 4));
        let mut interface = Self { link, snap_length, ticks_per_second: 1_000_000, offset_seconds: 0 };
        while options.len() >= 4 {
            let length = usize::from(order.u16(options, 2));
            let Some(value) = options.get(4..4 + length) else { break };
            match (order.u16(options, 0), value) {
                (0, _) => break,
                (Self::RESOLUTION_OPTION, &[power]) => {
                    let base: u64 = if power & 0x80 == 0 { 10 } else { 2 };
                    interface.ticks_per_second = base.checked_pow(u32::from(power & 0x7f))?;
                }
                (Self::OFFSET_OPTION, _) if length == 8 => {
                    interface.offset_seconds = i64::from_be_bytes(order.field(value, 0));
                }
                _ => {}
            }
            options = options.get(4 + length.next_multiple_of(4)..).unwrap_or_default();
        }
        Some(interface)
    }

    #[inline]
    fn time(&self, ticks: u64) -> Time {
        let nanos = match self.ticks_per_second {
            NANOS_PER_SECOND => ticks.into(),
            1_000_000 => i128::from(ticks) * 1000,
            other => i128::from(ticks) * i128::from(NANOS_PER_SECOND) / i128::from(other),
        };
        let nanos = nanos + i128::from(self.offset_seconds) * i128::from(NANOS_PER_SECOND);
        Time::from_nanos(nanos.clamp(0, i64::MAX.into()) as i64)
    }
}

#[derive(Debug)]
pub struct Records {
    input: Input,
    order: Order,
    /// The one interface of a pcap file; `None` for pcapng.
    pcap: Option<Interface>,
    /// The interfaces of the current pcapng section.
    interfaces: Vec<Interface>,
    frames: u64,
    /// Simple Packet Blocks have no time, and take that of the packet before.
    last_time: Time,
}

impl Records {
    pub fn new(input: Input) -> Result<Self, ReadError> {
        let mut records =
            Self { input, order: Order::Little, pcap: None, interfaces: Vec::new(), frames: 0, last_time: Time::ZERO };
        match records.read_file_header() {
            Ok(()) => Ok(records),
            Err(Stop::End) => Err(ReadError::Empty),
            Err(Stop::CutShort) => Err(ReadError::NotACapture("it ends before a file header would".into())),
            Err(Stop::Damaged(cause)) => Err(ReadError::NotACapture(cause)),
            Err(Stop::Io(error)) => Err(error.into()),
        }
    }

    pub fn frames(&self) -> u64 {
        self.frames
    }

    #[inline]
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        self.input.bytes(range)
    }

    #[inline]
    pub fn next(&mut self, before_waiting: &mut dyn FnMut()) -> Result<Record, Stop> {
        let record = match self.pcap {
            Some(interface) => self.next_pcap(&interface, before_waiting)?,
            None => self.next_pcapng(before_waiting)?,
        };
        self.frames += 1;
        Ok(record)
    }

    fn read_file_header(&mut self) -> Result<(), Stop> {
        let magic = Order::Big.u32(self.peek(4, &mut || {})?, 0);
        let (order, ticks_per_second) = match magic {
            SECTION_HEADER_BLOCK => return self.next_block(&mut || {}).map(drop),
            0xa1b2_c3d4 => (Order::Big, 1_000_000),
            0xd4c3_b2a1 => (Order::Little, 1_000_000),
            0xa1b2_3c4d => (Order::Big, NANOS_PER_SECOND),
            0x4d3c_b2a1 => (Order::Little, NANOS_PER_SECOND),
            _ => return Err(Stop::Damaged(describe_magic(magic))),
        };
        let header = self.peek(24, &mut || {})?;
        // The upper half of the link field describes the frame check sequence, which the IP length cuts off anyway.
        let (snap_length, link) = (order.u32(header, 16), order.u32(header, 20) as u16);
        self.input.consume(24);
        self.order = order;
        self.pcap = Some(Interface { link, snap_length, ticks_per_second, offset_seconds: 0 });
        Ok(())
    }

    #[inline(always)]
    fn peek(&mut self, count: usize, before_waiting: &mut dyn FnMut()) -> Result<&[u8], Stop> {
        if count > self.input.unread().len().min(MAX_RECORD) {
            self.read_more(count, before_waiting)?;
        }
        Ok(&self.input.unread()[..count])
    }

    #[cold]
    fn read_more(&mut self, count: usize, before_waiting: &mut dyn FnMut()) -> Result<(), Stop> {
        if count > MAX_RECORD {
            return Err(Stop::Damaged(format!("a record claims {count} bytes")));
        }
        match self.input.fill(count, before_waiting)? {
            true => Ok(()),
            false if self.input.unread().is_empty() => Err(Stop::End),
            false => Err(Stop::CutShort),
        }
    }

    #[inline]
    fn next_pcap(&mut self, interface: &Interface, before_waiting: &mut dyn FnMut()) -> Result<Record, Stop> {
        let order = self.order;
        let header = self.peek(16, before_waiting)?;
        let (seconds, ticks) = (order.u32(header, 0), order.u32(header, 4));
        let (captured, original) = (order.u32(header, 8), order.u32(header, 12));
        let length = (captured as usize).saturating_add(16);
        self.peek(length, before_waiting)?;
        let record = self.input.consume(length);
        Ok(Record {
            time: interface.time(u64::from(seconds) * interface.ticks_per_second + u64::from(ticks)),
            link: interface.link,
            bytes: record.start + 16..record.end,
            is_cut: captured < original,
        })
    }

    /// The type and body of the next pcapng block. A section header takes effect here.
    #[inline]
    fn next_block(&mut self, before_waiting: &mut dyn FnMut()) -> Result<(u32, Range<usize>), Stop> {
        self.peek(12, before_waiting)?;
        let header = self.input.unread();
        let kind = self.order.u32(header, 0);
        if kind == SECTION_HEADER_BLOCK {
            self.order = match Order::Big.u32(header, 8) {
                0x1a2b_3c4d => Order::Big,
                0x4d3c_2b1a => Order::Little,
                _ => return Err(Stop::Damaged("a section header has no byte-order mark".into())),
            };
            self.interfaces.clear();
        }
        let order = self.order;
        let length = order.u32(header, 4) as usize;
        if length < 12 || order.u32(self.peek(length, before_waiting)?, length - 4) as usize != length {
            return Err(Stop::Damaged("a block's two lengths disagree".into()));
        }
        let block = self.input.consume(length);
        Ok((kind, block.start + 8..block.end - 4))
    }

    #[inline]
    fn next_pcapng(&mut self, before_waiting: &mut dyn FnMut()) -> Result<Record, Stop> {
        loop {
            let (kind, body) = self.next_block(before_waiting)?;
            match kind {
                ENHANCED_PACKET_BLOCK | PACKET_BLOCK | SIMPLE_PACKET_BLOCK => {
                    let damaged = || Stop::Damaged("a packet overruns its block or names no known interface".into());
                    return self.packet(kind, body).ok_or_else(damaged);
                }
                INTERFACE_DESCRIPTION_BLOCK => match Interface::parse(self.order, self.input.bytes(body)) {
                    Some(interface) if self.interfaces.len() < MAX_INTERFACES => self.interfaces.push(interface),
                    Some(_) => return Err(Stop::Damaged(format!("it has over {MAX_INTERFACES} interfaces"))),
                    None => return Err(Stop::Damaged("an interface description is invalid".into())),
                },
                // Wireshark gives these a frame number, though they are not packets.
                SYSTEMD_JOURNAL_EXPORT_BLOCK | CUSTOM_BLOCK_COPIABLE | CUSTOM_BLOCK_NON_COPIABLE => self.frames += 1,
                _ => {}
            }
        }
    }

    #[inline]
    fn packet(&mut self, kind: u32, range: Range<usize>) -> Option<Record> {
        let (order, body) = (self.order, self.input.bytes(range.clone()));
        let (interface, data_at, captured, original);
        if kind == SIMPLE_PACKET_BLOCK {
            (interface, data_at, original) = (self.interfaces.first()?, 4, order.u32(body.get(..4)?, 0));
            captured = if interface.snap_length == 0 { original } else { original.min(interface.snap_length) };
        } else {
            let header = body.get(..20)?;
            let index = if kind == PACKET_BLOCK { order.u16(header, 0).into() } else { order.u32(header, 0) };
            interface = self.interfaces.get(index as usize)?;
            (data_at, captured, original) = (20, order.u32(header, 12), order.u32(header, 16));
            self.last_time = interface.time(u64::from(order.u32(header, 4)) << 32 | u64::from(order.u32(header, 8)));
        }
        let start = range.start + data_at;
        let bytes = start..start + body[data_at..].get(..captured as usize)?.len();
        Some(Record { time: self.last_time, link: interface.link, bytes, is_cut: captured < original })
    }
}

fn describe_magic(magic: u32) -> String {
    let packer = match &magic.to_be_bytes() {
        b"\x28\xb5\x2f\xfd" => "zstd",
        b"\xfd7zX" => "xz",
        b"\x04\x22\x4d\x18" => "lz4",
        [b'B', b'Z', b'h', _] => "bzip2",
        b"PK\x03\x04" => "zip",
        other => return format!("it starts with \"{}\"", other.escape_ascii()),
    };
    format!("it is packed with {packer}; unpack it first (only gzip is read directly)")
}
