//! Which simulation protocol a datagram belongs to. Every tool asks here.

use std::hash::{Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

use simfed_federation::tables::Recent;
use simfed_pdus::dis::looks_like_dis;
use simfed_pdus::native::looks_like_native;

use crate::Datagram;

/// Flows in each of two generations. One that is silent while this many others start may be forgotten.
const GENERATION: usize = 1 << 15;

/// A simulation protocol that the tools understand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Dis,
    /// The federation's own.
    Native,
}

impl Protocol {
    /// The protocol of a datagram that is sound enough to tell by itself.
    pub fn by_content(payload: &[u8]) -> Option<Self> {
        looks_like_dis(payload).then_some(Self::Dis).or_else(|| looks_like_native(payload).then_some(Self::Native))
    }
}

/// One direction between two sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flow {
    source: SocketAddr,
    destination: SocketAddr,
}

impl From<&Datagram<'_>> for Flow {
    #[inline]
    fn from(datagram: &Datagram<'_>) -> Self {
        Self { source: datagram.source, destination: datagram.destination }
    }
}

/// Two integers hash several times faster than the fields one by one.
impl Hash for Flow {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        for address in [self.source, self.destination] {
            let host = match address.ip() {
                IpAddr::V4(host) => host.to_bits().into(),
                IpAddr::V6(host) => host.to_bits(),
            };
            state.write_u128(host.rotate_left(16) ^ u128::from(address.port()));
        }
    }
}

/// Tells simulation traffic from the rest by content, on any port.
///
/// A flow keeps the protocol that it first carried, so that its undecodable datagrams are malformed and not foreign.
#[derive(Debug)]
pub struct Classifier(Recent<Flow, Protocol>);

impl Default for Classifier {
    fn default() -> Self {
        Self(Recent::new(GENERATION))
    }
}

impl Classifier {
    /// The datagram's protocol, or `None` for other traffic.
    #[inline]
    pub fn classify(&mut self, datagram: &Datagram<'_>) -> Option<Protocol> {
        let flow = Flow::from(datagram);
        self.0.renew(flow).or_else(|| Protocol::by_content(datagram.payload).inspect(|&it| self.0.insert(flow, it)))
    }
}
