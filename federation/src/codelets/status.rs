//! What an operator is told about codelets.

use serde::Serialize;

use super::Codelets;
use crate::vocabulary::RunsOn;
use crate::world::{ObjectId, World};

/// News that nobody takes is dropped beyond this.
const MOST_NEWS: usize = 256;
/// How many of its printed lines are kept for a codelet.
const KEPT_LINES: usize = 20;

/// How a codelet stands on this node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Running,
    /// It lacks its host, its script or its state.
    #[default]
    Waiting,
    /// It is for other nodes to run.
    Elsewhere,
    /// This node does not trust it.
    Refused,
    /// It was stopped, and stays so until it is changed.
    Failed,
}

impl Standing {
    pub const ALL: [Self; 5] = [Self::Running, Self::Waiting, Self::Elsewhere, Self::Refused, Self::Failed];

    pub fn name(self) -> &'static str {
        ["running", "waiting", "elsewhere", "refused", "failed"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeletStatus {
    pub id: ObjectId,
    pub name: String,
    pub host: Option<ObjectId>,
    /// The name of the node's own file that its script is.
    pub file: Option<String>,
    pub runs_on: RunsOn,
    pub standing: Standing,
    /// Why it is not running.
    pub reason: String,
    /// The last lines that it printed here.
    pub log: Vec<String>,
}

/// How many codelets stand how, and totals since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CodeletTotals {
    /// In the order of [`Standing::ALL`].
    pub standings: [usize; Standing::ALL.len()],
    pub memory: usize,
    pub calls: u64,
    /// The time that the scripts' thread has worked.
    pub seconds: f64,
    pub faults: u64,
    /// Changes to objects that had gone, or changed hands, by the end of the round.
    pub dropped_changes: u64,
    pub dropped_events: u64,
    pub dropped_lines: u64,
}

/// A line for the log. Its texts are a script's or a peer's, and may hold anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct News {
    pub codelet: String,
    pub text: String,
    pub is_trouble: bool,
}

impl Codelets {
    pub fn totals(&self) -> CodeletTotals {
        self.totals
    }

    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// The codelets that this node knows, in order of id, from the first that is not below `from`.
    pub fn statuses<'a>(&'a self, world: &'a World, from: ObjectId) -> impl Iterator<Item = CodeletStatus> + 'a {
        self.placements.range(from..).filter_map(|(&id, placement)| {
            Some(CodeletStatus {
                id,
                name: world.object(id)?.name().into(),
                host: placement.spec.host,
                file: placement.spec.script.and_then(|script| self.files.get(&script)).map(|file| file.name.clone()),
                runs_on: placement.spec.runs_on,
                standing: placement.standing,
                reason: placement.reason.clone(),
                log: placement.log.iter().cloned().collect(),
            })
        })
    }

    pub(super) fn announce(&mut self, codelet: String, text: String, is_trouble: bool) {
        // Chatter must leave room for trouble.
        if self.news.len() < if is_trouble { 2 * MOST_NEWS } else { MOST_NEWS } {
            self.news.push(News { codelet, text, is_trouble });
        } else {
            self.totals.dropped_lines += 1;
        }
    }

    pub(super) fn announce_for(&mut self, world: &World, id: ObjectId, text: String, is_trouble: bool) {
        self.announce(world.object(id).map_or_else(|| id.to_string(), |it| it.name().into()), text, is_trouble);
    }

    pub(super) fn print(&mut self, world: &World, id: ObjectId, text: String) {
        if let Some(placement) = self.placements.get_mut(&id) {
            placement.log.drain(..placement.log.len().saturating_sub(KEPT_LINES - 1));
            placement.log.push_back(text.clone());
        }
        self.announce_for(world, id, text, false);
    }
}
