//! Where a codelet's script comes from, and whether this node may run it.

use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;

use super::Codelets;
use crate::resources::{ResourceId, Resources};
use crate::rights::{User, seal_of};
use crate::schema::AttributeId;
use crate::time::Time;
use crate::vocabulary::attribute::{ARGUMENTS, PARENT, RUNS_ON, SCRIPT};
use crate::world::{Object, ObjectId};

/// A script that could not be fetched is tried again after this.
const FETCH_AGAIN: Duration = Duration::from_secs(3);
const SIGNED: [(AttributeId, &str); 4] =
    [(SCRIPT, "Script"), (PARENT, "Parent"), (RUNS_ON, "RunsOn"), (ARGUMENTS, "Arguments")];

/// Whether a codelet is signed by trusted users. Verifying is slow, so this is kept until a signature changes.
#[derive(Debug)]
pub(super) struct Verdict {
    seals: blake3::Hash,
    outcome: Result<(), String>,
}

impl Verdict {
    /// `kept` must be emptied when a signed value changes.
    pub fn on(codelet: &Object, trusted: &[User], kept: &mut Option<Self>) -> Result<(), String> {
        let mut hasher = blake3::Hasher::new();
        SIGNED.iter().filter_map(|(it, _)| codelet.value(seal_of(*it))).for_each(|seal| _ = hasher.update(&seal));
        let seals = hasher.finalize();
        kept.take_if(|kept| kept.seals != seals);
        kept.get_or_insert_with(|| Self { seals, outcome: check_signers(codelet, trusted) }).outcome.clone()
    }
}

fn check_signers(codelet: &Object, trusted: &[User]) -> Result<(), String> {
    const FOREIGN: &str = "its script is not one of this gateway's files";
    SIGNED.into_iter().try_for_each(|(attribute, name)| match codelet.signer(attribute) {
        Some(user) if trusted.contains(&user) => Ok(()),
        Some(user) => Err(format!("{FOREIGN}, and its {name} is signed by {user}, who is not trusted here")),
        None if codelet.value(attribute).is_none() => Ok(()),
        None => Err(format!("{FOREIGN}, and its {name} is not signed")),
    })
}

impl Codelets {
    /// The script, or else why it is not here. The codelet is thought about again when that may have changed.
    pub(super) fn source(
        &mut self,
        resources: &mut Resources,
        codelet: ObjectId,
        script: ResourceId,
        now: Time,
    ) -> Result<Bytes, String> {
        if let Some(file) = self.files.get(&script) {
            return Ok(file.source.clone());
        }
        let (lack, placement) = (format!("its script, {script}, is not here"), self.placements.get_mut(&codelet));
        match (resources.fetch(script), placement) {
            (Poll::Ready(Ok(source)), _) => Ok(source),
            (Poll::Ready(Err(error)), placement) => {
                if let Some(placement) = placement.filter(|placement| now >= placement.fetch_at) {
                    placement.fetch_at = now + FETCH_AGAIN;
                    self.retries.insert((placement.fetch_at, codelet));
                }
                Err(format!("{lack}: {error}"))
            }
            (Poll::Pending, placement) => {
                self.fetching.insert(codelet);
                // Why the last fetch failed says more than that another has begun.
                let earlier = placement.map(|it| it.reason.clone()).filter(|reason| reason.starts_with(&lack));
                Err(earlier.unwrap_or(format!("{lack} yet")))
            }
        }
    }
}
