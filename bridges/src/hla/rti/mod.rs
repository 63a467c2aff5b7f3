//! The RTI's services, with no sockets and no clock.
//!
//! Each federation execution has a [`World`], which keeps its objects, values, names and owners. Every joined federate
//! is a guest there of the execution's own member, which reads what DIS and other nodes change. What HLA adds is kept
//! here: handles, the class by which each federate knows an object, and advisories.
//!
//! A call becomes a `Request`, which the file of its service group answers. Every update, interaction and removal,
//! from a federate or from outside, becomes a `Message` that `routing` hands to its receivers. Callbacks wait in an
//! `Outbox` until [`Rti::deliver`], so that a call's response precedes them.

/// An [`Exception`] by its standard name, with formatted details.
macro_rules! exception {
    ($name:ident, $($details:tt)*) => {
        $crate::hla::Exception::new(stringify!($name), format!($($details)*))
    };
}

/// Returns an [`exception!`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($exception:tt)*) => {
        if !$condition {
            return Err(exception!($($exception)*));
        }
    };
}

mod advisories;
mod audience;
mod declaration;
mod discovery;
mod execution;
mod federate;
mod federation;
mod handles;
mod interactions;
mod modules;
mod mom;
mod objects;
mod outbox;
mod outside;
mod ownership;
mod regions;
#[cfg(test)]
mod rig;
mod routing;
mod saving;
mod support;
mod synchronization;
#[cfg(test)]
mod tests;
mod time;
mod transportation;

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashMap;
use simfed_federation::time::Time;
use simfed_federation::world::{World, WorldError};

use super::messages::{Call, FederateHandle, Response};
use super::{Exception, Outlet, SessionId};
use execution::{Execution, Request};
pub use modules::Modules;
use mom::ReportFile;
use outbox::Outbox;

type Result<T = Response> = std::result::Result<T, Exception>;

/// The key of the execution whose world is the gateway's.
const SHARED: u64 = 0;

/// What an [`Rti`] serves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RtiSettings {
    /// The federation execution that always exists, and is the shared world.
    pub name: String,
    /// The one exercise of that world that federates see.
    pub exercise: u8,
    /// Where a FOM module that is given as a URL is looked for, by its file name.
    pub fom_folder: Option<PathBuf>,
    /// Where the service reports of a federate go if it asks for a file.
    pub report_file: Option<PathBuf>,
}

/// A joined federate, for metrics.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FederateStatus<'a> {
    pub session: SessionId,
    pub execution: &'a str,
    pub name: &'a str,
    pub logical_time: f64,
    /// Messages that it got before their turn, since there was no room for them to wait.
    pub early: u64,
}

/// A session that has called `connect`.
#[derive(Clone, Copy, Debug)]
struct Connection {
    /// It comes through the adapter for HLA Evolved, which knows some exceptions by older names.
    is_evolved: bool,
    joined: Option<(u64, FederateHandle)>,
}

#[derive(Debug)]
struct Hosted {
    execution: Execution,
    /// `None` for the shared world, which the caller lends.
    world: Option<Box<World>>,
}

impl Hosted {
    #[inline]
    fn open<'a>(&'a mut self, shared: &'a mut World) -> (&'a mut Execution, &'a mut World) {
        (&mut self.execution, self.world.as_deref_mut().unwrap_or(shared))
    }
}

/// The federation executions of one gateway. Every method takes the shared world.
#[derive(Debug)]
pub struct Rti {
    settings: RtiSettings,
    connections: HashMap<SessionId, Connection>,
    executions: BTreeMap<u64, Hosted>,
    /// For callbacks that belong to no execution.
    outbox: Outbox,
    report_file: Option<ReportFile>,
}

impl Rti {
    pub fn new(world: &mut World, settings: RtiSettings) -> Self {
        let execution = Execution::new(world, settings.name.clone(), &settings, true);
        let executions = BTreeMap::from([(SHARED, Hosted { execution, world: None })]);
        let report_file = settings.report_file.clone().map(ReportFile::new);
        Self { settings, connections: HashMap::default(), executions, outbox: Outbox::default(), report_file }
    }

    pub fn settings(&self) -> &RtiSettings {
        &self.settings
    }

    /// Runs one call. The callbacks that it causes come at the next [`Self::deliver`].
    #[inline]
    pub fn call(&mut self, world: &mut World, session: SessionId, call: Call, now: Time) -> Result {
        self.call_with(world, session, call, None, now)
    }

    /// The same for a call whose modules may have been [read](Modules::read) already.
    #[inline]
    pub fn call_with(
        &mut self,
        world: &mut World,
        session: SessionId,
        mut call: Call,
        modules: Option<Modules>,
        now: Time,
    ) -> Result {
        let connection = self.connections.get(&session).copied();
        let outcome = match (call.number(), connection) {
            (1..=5, _) => self.connection_call(session, call),
            (_, None) => Err(exception!(NotConnected, "call connect first")),
            (6..=19, _) => {
                let modules = modules.unwrap_or_else(|| Modules::read(&mut call, self.settings.fom_folder.as_deref()));
                self.federation_call(world, session, call, modules, now)
            }
            (_, Some(Connection { joined: None, .. })) => Err(not_a_member()),
            (_, Some(Connection { joined: Some((key, me)), .. })) => {
                let (execution, its_world) = self.open(key, world);
                let outcome = Request::new(execution, its_world, me, now).answer(call);
                if execution.dismissal.is_some() {
                    self.dismiss(world, key, now);
                }
                outcome
            }
        };
        match outcome {
            Err(exception) if connection.is_some_and(|it| it.is_evolved) => Err(for_evolved(exception)),
            outcome => outcome,
        }
    }

    /// Forgets a session. If its federate is still joined, its automatic resign directive is applied.
    pub fn session_ended(&mut self, world: &mut World, session: SessionId, reason: &str, now: Time) {
        if let Some(Connection { joined: Some((key, me)), .. }) = self.connections.remove(&session) {
            let (execution, world) = self.open(key, world);
            execution.report_lost(world, me, reason);
            let directive = execution.federates[&me].switches.automatic_resign;
            Request::new(execution, world, me, now).leave(directive);
        }
    }

    /// Reads what has changed in the worlds, and emits the callbacks that are due. The caller ends the shared world's
    /// turn after this.
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time, outlet: &mut impl Outlet) {
        self.outbox.flush(now, outlet);
        for hosted in self.executions.values_mut() {
            let (execution, world) = hosted.open(world);
            execution.deliver(world, now, outlet);
            if let (Some(lines), Some(file)) = (&mut execution.report_lines, &mut self.report_file) {
                file.append(lines);
            }
            if let Some(world) = &mut hosted.world {
                world.end_turn();
            }
        }
    }

    /// Runs the timers of every world but the shared one. Call [`Self::deliver`] next.
    pub fn on_time(&mut self, _world: &mut World, now: Time) {
        self.executions.values_mut().filter_map(|hosted| hosted.world.as_mut()).for_each(|world| world.on_time(now));
    }

    /// When [`Self::on_time`] or [`Self::deliver`] next has something to do unprompted.
    pub fn next_deadline(&self) -> Time {
        let of = |Hosted { execution, world }: &Hosted| {
            execution.next_deadline().min(world.as_ref().map_or(Time::NEVER, |world| world.next_deadline()))
        };
        self.executions.values().map(of).min().unwrap_or(Time::NEVER)
    }

    /// How many service reports the file did not take.
    pub fn lost_reports(&self) -> u64 {
        self.report_file.as_ref().map_or(0, |file| file.lost)
    }

    /// The joined federates of every execution.
    pub fn federates(&self) -> impl Iterator<Item = FederateStatus<'_>> {
        self.executions.values().flat_map(|Hosted { execution, .. }| {
            execution.federates.values().map(|federate| FederateStatus {
                session: federate.session,
                execution: &execution.name,
                name: &federate.name,
                early: federate.counts.early,
                logical_time: execution.logical_time(federate.handle),
            })
        })
    }

    #[inline]
    fn open<'a>(&'a mut self, key: u64, shared: &'a mut World) -> (&'a mut Execution, &'a mut World) {
        self.executions.get_mut(&key).expect("an execution outlives its federates").open(shared)
    }
}

fn not_a_member() -> Exception {
    exception!(FederateNotExecutionMember, "join a federation execution first")
}

fn not_implemented(call: &Call) -> Exception {
    exception!(RTIinternalError, "{} is not implemented", call.name())
}

fn for_evolved(mut exception: Exception) -> Exception {
    exception.name = match &*exception.name {
        "InconsistentFOM" => "InconsistentFDD".into(),
        "InvalidFOM" => "ErrorReadingFOM".into(),
        "InvalidMIM" => "ErrorReadingMIM".into(),
        "InvalidTransportationTypeHandle" => "InvalidTransportationType".into(),
        _ => exception.name,
    };
    exception
}

impl From<WorldError> for Exception {
    fn from(error: WorldError) -> Self {
        let name = match error {
            WorldError::NotOwner { .. } => "AttributeNotOwned",
            WorldError::UnknownAttribute { .. } => "AttributeNotDefined",
            WorldError::UnknownObject(_) => "ObjectInstanceNotKnown",
            WorldError::NameInUse(_) => "ObjectInstanceNameInUse",
            _ => "RTIinternalError",
        };
        Self::new(name, error.to_string())
    }
}
