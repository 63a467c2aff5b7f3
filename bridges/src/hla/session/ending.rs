//! Why a session or a connection ends.

use std::time::Duration;

use crate::hla::messages::Malformed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ending {
    #[error("the federate ended its session")]
    Terminated,
    #[error("the connection closed")]
    Closed,
    #[error("the connection broke and was not resumed within {0:?}")]
    NotResumed(Duration),
    #[error("the session cannot resume, as messages that were lost are no longer kept")]
    HistoryTooShort,
    #[error("the session to resume is unknown, or has ended")]
    UnknownSession,
    #[error("the federate has stopped reading, and more than {0} bytes were waiting for it")]
    QueueFull(usize),
    #[error("a message claims {length} bytes, and must have from 24 to {most}")]
    BadLength { length: usize, most: usize },
    #[error("this port speaks the Federate Protocol, and the client sent {0}")]
    OtherProtocol(&'static str),
    #[error("a call is malformed: {0}")]
    Malformed(Malformed),
    #[error("a message of type {0} is malformed")]
    BadMessage(u32),
    #[error("a message of type {0} is out of turn")]
    OutOfTurn(u32),
    #[error("a message names another session")]
    WrongSession,
    #[error("the client speaks version {0} of the Federate Protocol, and simfed version 1")]
    Version(u32),
    #[error("there are {0} sessions, which is the most allowed")]
    TooManySessions(usize),
    #[error("too many connections have no session or no password, and this was the oldest")]
    Displaced,
    #[error("no session was opened in time")]
    NeverOpened,
    #[error("the right password was not given")]
    Unauthorized,
    #[error("the gateway is stopping")]
    Stopping,
}

impl Ending {
    /// Every [label](Self::label).
    pub const LABELS: [&str; 7] =
        ["terminated", "closed", "not_resumed", "queue_full", "bad_message", "too_many_sessions", "unauthorized"];

    /// The index of its label.
    pub(super) fn index(self) -> usize {
        use Ending::*;
        match self {
            Terminated | Stopping => 0,
            Closed | NeverOpened => 1,
            NotResumed(_) | HistoryTooShort | UnknownSession => 2,
            QueueFull(_) => 3,
            BadLength { .. } | OtherProtocol(_) | Malformed(_) | BadMessage(_) => 4,
            OutOfTurn(_) | WrongSession | Version(_) => 4,
            TooManySessions(_) | Displaced => 5,
            Unauthorized => 6,
        }
    }

    /// A word for metrics.
    pub fn label(self) -> &'static str {
        Self::LABELS[self.index()]
    }

    /// Whether an operator should hear of it.
    pub fn is_fault(self) -> bool {
        !matches!(self, Self::Terminated | Self::Closed | Self::Stopping)
    }
}
