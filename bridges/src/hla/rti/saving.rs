//! Federation management: the steps of a save and of a restore. What is kept is in `snapshot`.

mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use simfed_federation::world::World;

use super::routing::Message;
use super::synchronization::check_label;
use super::time::weight;
use super::{Execution, Request, Result, not_implemented};
use crate::hla::messages::{
    Call, Callback, FederateHandle, FederateRestoreStatus, FederateSaveStatus, LogicalTime, Response, RestoreFailure,
    RestoreStatus, SaveFailure, SaveStatus,
};
use snapshot::Snapshot;

/// A further save pushes the oldest out.
const MOST_SAVES: usize = 8;
/// The bytes of messages that can wait for the end of a save or a restore. Beyond them the oldest goes early.
const MOST_PUT_OFF: usize = 32 << 20;

#[derive(Debug, Default)]
pub(super) struct Saves {
    /// The oldest first.
    kept: VecDeque<(String, Snapshot)>,
    round: Option<Round>,
    /// The label of the save that waits for the timeline's save time.
    pub next_label: String,
    /// The label and the time of the last save that succeeded.
    pub last: (String, Option<u64>),
    /// What has come for the federates during the round, with the sum of its weights.
    put_off: (VecDeque<(Vec<FederateHandle>, Message)>, usize),
    /// Objects have appeared during the round.
    pub is_search_due: bool,
}

/// A save or a restore that is in progress.
#[derive(Debug)]
struct Round {
    label: String,
    time: Option<u64>,
    work: Work,
    steps: BTreeMap<FederateHandle, Step>,
}

#[derive(Debug)]
enum Work {
    /// With the state at its start, unless that was too large.
    Save(Option<Box<Snapshot>>),
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Instructed,
    Working,
    Done { successfully: bool },
}

impl Request<'_> {
    pub fn saving_call(&mut self, call: Call) -> Result {
        // A save excludes the calls of a restore, and the other way round.
        let is_about_saving = call.number() <= Call::QueryFederationSaveStatus.number();
        let round = self.execution.saves.round.as_ref();
        if round.is_some_and(|round| matches!(round.work, Work::Save(_)) != is_about_saving) {
            self.execution.check_running()?;
        }
        let step_of = |federate| round.map(|round| round.steps[&federate]);
        let (step, federates) = (step_of(self.me), self.execution.federates.keys().copied());
        match call {
            Call::RequestFederationSave { label } => {
                check_label(&label)?;
                self.execution.timeline.take_save_time();
                self.execution.begin_save(self.world, label, None);
            }
            Call::RequestFederationSaveWithTime { label, time } => {
                check_label(&label)?;
                let Execution { timeline, time_type, saves, .. } = &mut *self.execution;
                timeline.join(self.me, *time_type);
                timeline.request_save(self.me, time_type.time(time)?)?;
                saves.next_label = label;
                self.execution.report_saves(self.world);
            }
            Call::FederateSaveBegun => {
                require!(step == Some(Step::Instructed), SaveNotInitiated, "the federate has not been told to save");
                self.take_step(Step::Working);
            }
            Call::FederateSaveComplete | Call::FederateSaveNotComplete => {
                require!(step == Some(Step::Working), FederateHasNotBegunSave, "call federateSaveBegun first");
                self.take_step(Step::Done { successfully: matches!(call, Call::FederateSaveComplete) });
            }
            Call::AbortFederationSave => {
                require!(step.is_some(), SaveNotInProgress, "there is no save to abort");
                self.execution.end_round(self.world, Callback::FederationNotSaved { reason: SaveFailure::Aborted });
            }
            Call::QueryFederationSaveStatus => {
                let status = |federate| match step_of(federate) {
                    None => SaveStatus::NoSaveInProgress,
                    Some(Step::Instructed) => SaveStatus::InstructedToSave,
                    Some(Step::Working) => SaveStatus::Saving,
                    Some(Step::Done { .. }) => SaveStatus::WaitingForFederationToSave,
                };
                let statuses = federates.map(|it| FederateSaveStatus { federate: it, status: status(it) }).collect();
                self.reply(Callback::FederationSaveStatusResponse { statuses });
            }

            Call::RequestFederationRestore { label } => self.begin_restore(label),
            Call::FederateRestoreComplete | Call::FederateRestoreNotComplete => {
                require!(step == Some(Step::Working), RestoreNotRequested, "the federate has not been told to restore");
                self.take_step(Step::Done { successfully: matches!(call, Call::FederateRestoreComplete) });
            }
            Call::AbortFederationRestore => {
                require!(step.is_some(), RestoreNotInProgress, "there is no restore to abort");
                self.execution
                    .end_round(self.world, Callback::FederationNotRestored { reason: RestoreFailure::Aborted });
            }
            Call::QueryFederationRestoreStatus => {
                let status = |federate| match step_of(federate) {
                    None => RestoreStatus::NoRestoreInProgress,
                    Some(Step::Done { .. }) => RestoreStatus::WaitingForFederationToRestore,
                    Some(_) => RestoreStatus::Restoring,
                };
                let statuses = federates.map(|it| FederateRestoreStatus { before: it, after: it, status: status(it) });
                self.reply(Callback::FederationRestoreStatusResponse { statuses: statuses.collect() });
            }
            other => return Err(not_implemented(&other)),
        }
        Ok(Response::Done)
    }

    fn begin_restore(&mut self, label: String) {
        let execution = &mut *self.execution;
        let snapshot = execution.saves.kept.iter().find(|(kept, _)| *kept == label);
        let Some(names) = snapshot.and_then(|(_, snapshot)| snapshot.names_for(execution)) else {
            return self.reply(Callback::RequestFederationRestoreFailed { label });
        };
        execution.pause = Some(exception!(RestoreInProgress, "{label:?} is being restored"));
        execution.timeline.take_save_time();
        execution.tell(self.me, Callback::RequestFederationRestoreSucceeded { label: label.clone() });
        execution.tell_all(Callback::FederationRestoreBegun);
        for (federate, name) in names {
            execution.tell(federate, Callback::InitiateFederateRestore { label: label.clone(), name, federate });
        }
        execution.begin_round(label, None, Work::Restore, Step::Working);
    }

    /// The round ends when the last federate is done.
    fn take_step(&mut self, step: Step) {
        let execution = &mut *self.execution;
        execution.saves.round.iter_mut().for_each(|round| _ = round.steps.insert(self.me, step));
        let is_over = |round: &mut Round| round.steps.values().all(|step| matches!(step, Step::Done { .. }));
        let Some(Round { label, time, work, steps }) = execution.saves.round.take_if(is_over) else { return };
        let outcome = match (work, steps.values().all(|&step| step == Step::Done { successfully: true })) {
            (Work::Save(_), false) => Callback::FederationNotSaved { reason: SaveFailure::FederateReportedFailure },
            (Work::Save(None), true) => Callback::FederationNotSaved { reason: SaveFailure::RtiUnableToSave },
            (Work::Save(Some(snapshot)), true) => {
                let kept = &mut execution.saves.kept;
                kept.retain(|(other, _)| *other != label);
                execution.saves.last = (label.clone(), time);
                kept.push_back((label, *snapshot));
                kept.drain(..kept.len().saturating_sub(MOST_SAVES));
                Callback::FederationSaved
            }
            (Work::Restore, false) => {
                Callback::FederationNotRestored { reason: RestoreFailure::FederateReportedFailure }
            }
            (Work::Restore, true) => return self.restore(&label),
        };
        execution.end_round(self.world, outcome);
    }

    fn restore(&mut self, label: &str) {
        let Self { execution, world, now, .. } = self;
        let kept = std::mem::take(&mut execution.saves.kept);
        let (_, snapshot) = kept.iter().find(|(it, _)| it == label).expect("no save ends during a restore");
        execution.pause = None;
        if snapshot.restore(execution, world, *now).is_ok() {
            execution.tell_all(Callback::FederationRestored);
            snapshot.reconcile(execution, world, *now);
        } else {
            execution.tell_all(Callback::FederationNotRestored { reason: RestoreFailure::RtiUnableToRestore });
        }
        execution.saves.kept = kept;
        execution.go_on(world);
    }
}

impl Execution {
    fn tell_all(&mut self, callback: Callback) {
        self.tell_each(self.federates.keys().copied().collect::<Vec<_>>(), callback);
    }

    /// Begins the save for which every constrained federate now waits.
    pub fn begin_timed_save(&mut self, world: &World) {
        let (label, time) = (std::mem::take(&mut self.saves.next_label), self.timeline.take_save_time());
        self.begin_save(world, label, time);
    }

    fn begin_save(&mut self, world: &World, label: String, time: Option<u64>) {
        self.pause = Some(exception!(SaveInProgress, "{label:?} is being saved"));
        self.tell_all(match time.map(LogicalTime) {
            Some(time) => Callback::InitiateFederateSaveWithTime { label: label.clone(), time },
            None => Callback::InitiateFederateSave { label: label.clone() },
        });
        let snapshot = Snapshot::take(self, world).map(Box::new);
        self.begin_round(label, time, Work::Save(snapshot), Step::Instructed);
    }

    fn begin_round(&mut self, label: String, time: Option<u64>, work: Work, step: Step) {
        let steps = self.federates.keys().map(|&it| (it, step)).collect();
        self.saves.round = Some(Round { label, time, work, steps });
    }

    fn end_round(&mut self, world: &World, outcome: Callback) {
        (self.saves.round, self.pause) = (None, None);
        self.tell_all(outcome);
        self.go_on(world);
    }

    /// Keeps a message until the round has ended, so that what a federate saves or restores does not change under it.
    #[cold]
    pub fn put_off(&mut self, to: &[FederateHandle], message: Message) {
        self.saves.put_off.1 += weight(&message) + size_of_val(to);
        self.saves.put_off.0.push_back((to.into(), message));
        while self.saves.put_off.1 > MOST_PUT_OFF {
            self.post_oldest(true);
        }
    }

    fn post_oldest(&mut self, is_early: bool) {
        let (to, message) = self.saves.put_off.0.pop_front().expect("a message has been put off");
        self.saves.put_off.1 -= weight(&message) + size_of_val(&to[..]);
        for federate in to {
            if let Some(message) = self.still_wanted(federate, message.clone()) {
                self.federate_mut(federate).counts.early += u64::from(is_early);
                self.post_now(&[federate], message);
            }
        }
    }

    /// Gives the federates what has waited for the end of the round.
    fn go_on(&mut self, world: &World) {
        while !self.saves.put_off.0.is_empty() {
            self.post_oldest(false);
        }
        if std::mem::take(&mut self.saves.is_search_due) {
            let everyone: Vec<_> = self.federates.keys().copied().collect();
            everyone.into_iter().for_each(|federate| self.begin_search(world, federate, self.now));
        }
        self.report_saves(world);
    }

    /// The value of the MOM's `HLAfederateState`.
    pub fn federate_state(&self) -> u64 {
        self.saves.round.as_ref().map_or(1, |round| if matches!(round.work, Work::Save(_)) { 3 } else { 5 })
    }

    /// A save or a restore fails when a federate resigns.
    pub fn break_off_saving(&mut self, world: &World) {
        let outcome = match self.saves.round.as_ref().map(|round| &round.work) {
            Some(Work::Save(_)) => Callback::FederationNotSaved { reason: SaveFailure::FederateResigned },
            Some(Work::Restore) => Callback::FederationNotRestored { reason: RestoreFailure::FederateResigned },
            None => return,
        };
        self.end_round(world, outcome);
    }
}
