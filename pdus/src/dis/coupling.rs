//! Which Attribute PDUs belong to the PDU before them.

use super::{PduType, PduView};

/// What a PDU lets follow it in its datagram as a part of itself. The default lets nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coupling {
    exercise: Option<u8>,
}

impl Coupling {
    #[inline]
    pub fn of(pdu: PduView<'_>) -> Self {
        Self { exercise: pdu.is_coupled().then(|| pdu.exercise()) }
    }

    /// Whether `next`, which follows that PDU or one that it has taken, belongs to it.
    #[inline]
    pub fn takes(self, next: PduView<'_>) -> bool {
        self.exercise == Some(next.exercise()) && next.pdu_type() == PduType::ATTRIBUTE && next.offset() > 0
    }
}
