//! What a bridge counts. These are plain numbers, since only the task that owns the world writes them.

use simfed_pdus::dis::{PduType, frames};

macro_rules! drop_reasons {
    ($($(#[$doc:meta])* $variant:ident $label:literal,)*) => {
        /// Every way in which a bridge can fail to pass something on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum DropReason { $($(#[$doc])* $variant,)* }

        impl DropReason {
            pub const ALL: [Self; [$($label),*].len()] = [$(Self::$variant),*];

            /// The reason's name in metrics.
            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label,)* }
            }
        }
    };
}

drop_reasons! {
    /// The socket's buffer was full. The kernel counts datagrams, not PDUs.
    Kernel "kernel",
    /// Bytes that are no whole PDU, counted once per datagram.
    Malformed "malformed",
    /// The gateway heard what it had sent itself.
    Echo "echo",
    /// The same PDU had just come from another source.
    Loop "loop",
    /// The bridge carries another exercise, in or out.
    Exercise "exercise",
    /// Stopped on the way in by the `accept` filter.
    Accept "accept_filter",
    /// Stopped on the way out by the `forward` filter.
    Forward "forward_filter",
    /// An Entity State that the receivers' dead reckoning makes needless.
    Thinned "thinned",
    /// Another gateway of the federation works this network.
    Standby "standby",
    /// A state from a simulator that has handed the entity over.
    Transferred "transferred",
    /// The network took datagrams more slowly than they came.
    QueueFull "queue_full",
    /// The operating system refused to send.
    SendError "send_error",
}

impl DropReason {
    /// Whether something was lost, as opposed to stopped on purpose.
    pub fn is_loss(self) -> bool {
        matches!(self, Self::Kernel | Self::Malformed | Self::QueueFull | Self::SendError)
    }
}

/// The traffic in one direction.
#[derive(Clone, Debug)]
pub struct Flow {
    pub datagrams: u64,
    pub bytes: u64,
    pdus: [u64; 256],
}

impl Default for Flow {
    fn default() -> Self {
        Self { datagrams: 0, bytes: 0, pdus: [0; 256] }
    }
}

impl Flow {
    #[inline]
    pub(crate) fn count_datagram(&mut self, length: usize) {
        self.datagrams += 1;
        self.bytes += length as u64;
    }

    #[inline]
    pub(crate) fn count_pdu(&mut self, pdu_type: PduType) {
        self.pdus[usize::from(pdu_type.0)] += 1;
    }

    pub fn pdus(&self) -> u64 {
        self.pdus.iter().sum()
    }

    pub fn pdus_of(&self, pdu_type: PduType) -> u64 {
        self.pdus[usize::from(pdu_type.0)]
    }

    /// The types that have been seen, with their counts.
    pub fn by_type(&self) -> impl Iterator<Item = (PduType, u64)> {
        (0..=u8::MAX).map(PduType).zip(self.pdus).filter(|(_, count)| *count > 0)
    }
}

/// Observations sorted into buckets, as Prometheus has them.
#[derive(Clone, Debug)]
pub struct Histogram {
    bounds: &'static [f64],
    /// One more than `bounds`, for what exceeds them all.
    counts: Vec<u64>,
    sum: f64,
}

impl Histogram {
    fn new(bounds: &'static [f64]) -> Self {
        Self { bounds, counts: vec![0; bounds.len() + 1], sum: 0.0 }
    }

    /// Values of a billion or more, and NaN, are left out, since one would spoil the sum for good.
    #[inline]
    pub fn observe(&mut self, value: f64) {
        if value.abs() < 1e9 {
            self.counts[self.bounds.iter().take_while(|&&bound| bound < value).count()] += 1;
            self.sum += value;
        }
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// Each upper bound, with the number of observations that do not exceed it.
    pub fn cumulative(&self) -> impl Iterator<Item = (f64, u64)> {
        self.bounds.iter().zip(&self.counts).scan(0, |total, (&bound, count)| {
            *total += count;
            Some((bound, *total))
        })
    }
}

/// The totals of one bridge since the start.
#[derive(Clone, Debug)]
pub struct Counters {
    /// What others sent. The gateway's own echoes are counted only as drops.
    pub received: Flow,
    /// Counted once for each destination.
    pub sent: Flow,
    dropped: [u64; DropReason::ALL.len()],
    pub timeouts: u64,
    /// Entity States that were forwarded but not kept, because the world was full.
    pub untracked: u64,
    /// PDUs that went out as they came, because the bridge's version has no form for them.
    pub unconverted: u64,
    /// How far each update was from where the one before would have put the entity, in metres.
    pub reckoning_error: Histogram,
    /// From a datagram's arrival in the kernel until what it caused was sent, in seconds.
    pub latency: Histogram,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            received: Flow::default(),
            sent: Flow::default(),
            dropped: Default::default(),
            timeouts: 0,
            untracked: 0,
            unconverted: 0,
            reckoning_error: Histogram::new(&[0.01, 0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 100.0, 1000.0]),
            latency: Histogram::new(&[25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 0.01, 0.1, 1.0]),
        }
    }
}

impl Counters {
    pub fn dropped(&self, reason: DropReason) -> u64 {
        self.dropped[reason as usize]
    }

    #[inline]
    pub fn count_drops(&mut self, reason: DropReason, count: u64) {
        self.dropped[reason as usize] += count;
    }

    /// Counts each PDU in `bytes` as dropped.
    pub fn count_dropped_pdus(&mut self, reason: DropReason, bytes: &[u8]) {
        self.count_drops(reason, frames(bytes).flatten().count() as u64);
    }

    /// Counts a datagram that has left.
    #[inline]
    pub fn count_sent(&mut self, datagram: &[u8]) {
        self.sent.count_datagram(datagram.len());
        frames(datagram).flatten().for_each(|pdu| self.sent.count_pdu(pdu.pdu_type()));
    }
}
