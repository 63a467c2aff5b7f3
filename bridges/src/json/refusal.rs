//! Why a command or an edit failed.

use simfed_federation::federate;
use simfed_federation::world::{Outcome, WorldError};

/// The kinds of failure, which HTTP tells apart by status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Invalid,
    NotFound,
    /// A name is taken, or an attribute is another's.
    Conflict,
    /// A request to an owner ended so.
    Denied(Outcome),
    Forbidden,
    Full,
}

/// A failure, in words for whoever wrote the command.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub fault: Fault,
    pub message: String,
}

impl Refusal {
    pub fn new(fault: Fault, message: impl ToString) -> Self {
        Self { fault, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(Fault::Invalid, message)
    }

    pub(super) fn denied(outcome: Outcome) -> Self {
        let message = match outcome {
            Outcome::Refused => "the owner refused",
            Outcome::Unavailable => "the attributes are not available",
            Outcome::TimedOut => "nobody answered in time",
            Outcome::ObjectGone => "the object has gone",
            _ => "the request was cancelled",
        };
        Self::new(Fault::Denied(outcome), message)
    }
}

impl From<WorldError> for Refusal {
    fn from(error: WorldError) -> Self {
        let fault = match error {
            WorldError::UnknownObject(_) => Fault::NotFound,
            WorldError::NotOwner { .. } | WorldError::NameInUse(_) | WorldError::IdInUse(_) => Fault::Conflict,
            WorldError::TooManyObjects(_) | WorldError::TooManyBytes(_) | WorldError::TooManyRequests(_) => Fault::Full,
            WorldError::Forbidden(_) => Fault::Forbidden,
            _ => Fault::Invalid,
        };
        Self::new(fault, error)
    }
}

impl From<federate::Error> for Refusal {
    fn from(error: federate::Error) -> Self {
        match error {
            federate::Error::World(error) => error.into(),
            other => Self::invalid(other),
        }
    }
}
