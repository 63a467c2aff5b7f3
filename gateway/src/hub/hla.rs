//! The hub's RTI, and the order in which its calls and callbacks run.

use std::collections::VecDeque;

use simfed_bridges::hla::messages::Call;
use simfed_bridges::hla::rti::{Modules, Rti, RtiSettings};
use simfed_bridges::hla::session::{ConnectionId, Sessions, Ticket};
use simfed_federation::time::Time;
use simfed_federation::world::World;

use super::Hub;
use crate::config::HlaConfig;

/// So many updates and interactions run between two looks at the clock.
const BRIEF_CALLS: u32 = 64;

/// The RTI's services, and the sessions by which federates reach them.
#[derive(Debug)]
pub struct Hla {
    pub rti: Rti,
    pub sessions: Sessions,
    /// The calls whose FOM modules have yet to be read, at most one for each session.
    unread: VecDeque<(Ticket, Call)>,
}

/// A call whose FOM modules have been read.
#[derive(Debug)]
pub struct ReadCall(Ticket, Call, Modules);

impl Hla {
    pub(super) fn new(world: &mut World, name: &str, config: &HlaConfig) -> Self {
        let (fom_folder, report_file) = (config.fom_folder.clone(), config.report_file.clone());
        let settings = RtiSettings { name: name.into(), exercise: config.exercise, fom_folder, report_file };
        Self {
            rti: Rti::new(world, settings),
            sessions: Sessions::new(config.sessions.clone()),
            unread: VecDeque::new(),
        }
    }

    pub(super) fn next_deadline(&self) -> Time {
        self.rti.next_deadline().min(self.sessions.next_deadline())
    }

    pub(super) fn on_time(&mut self, world: &mut World, now: Time) {
        self.sessions.on_time(now);
        self.rti.on_time(world, now);
    }

    /// Emits callbacks. A session that has ended, perhaps for one of these, may cause more.
    #[inline]
    pub(super) fn deliver(&mut self, world: &mut World, now: Time) {
        self.rti.deliver(world, now, &mut self.sessions);
        while let Some((session, ending)) = self.sessions.take_ended() {
            self.unread.retain(|(ticket, _)| ticket.session != session);
            self.rti.session_ended(world, session, &ending.to_string(), now);
            self.rti.deliver(world, now, &mut self.sessions);
        }
    }
}

/// These are for a hub whose configuration has HLA on.
impl Hub {
    pub fn sessions(&mut self) -> &mut Sessions {
        &mut self.hla.as_mut().expect("HLA is on").sessions
    }

    /// Runs the calls that a connection has received, each in a turn of its own, for as long as it `has_time`. Says
    /// whether some may be left.
    pub fn run_hla_calls(&mut self, connection: ConnectionId, now: Time, mut has_time: impl FnMut() -> bool) -> bool {
        for count in 1_u32.. {
            let Hla { rti, sessions, unread } = self.hla.as_deref_mut().expect("HLA is on");
            let Some((ticket, call)) = sessions.next_call(connection, now) else { break };
            if Modules::are_in(&call) {
                sessions.put_aside(ticket);
                unread.push_back((ticket, call));
                break;
            }
            let is_brief = matches!(call, Call::UpdateAttributeValues { .. } | Call::SendInteraction { .. });
            sessions.respond(ticket, rti.call(&mut self.world, ticket.session, call, now));
            self.end_turn(now);
            if (!is_brief || count.is_multiple_of(BRIEF_CALLS)) && !has_time() {
                return true;
            }
        }
        // The session may have ended.
        self.end_turn(now);
        false
    }

    /// The work of reading the next call's FOM modules, which is too slow for the world's thread.
    pub fn take_hla_reading(&mut self) -> Option<impl FnOnce() -> ReadCall + Send + use<>> {
        let hla = self.hla.as_deref_mut()?;
        let ((ticket, mut call), folder) = (hla.unread.pop_front()?, hla.rti.settings().fom_folder.clone());
        Some(move || {
            let modules = Modules::read(&mut call, folder.as_deref());
            ReadCall(ticket, call, modules)
        })
    }

    pub fn run_read_call(&mut self, ReadCall(ticket, call, modules): ReadCall, now: Time) {
        let Hla { rti, sessions, .. } = self.hla.as_deref_mut().expect("HLA is on");
        sessions.respond(ticket, rti.call_with(&mut self.world, ticket.session, call, Some(modules), now));
        self.end_turn(now);
    }

    pub fn close_hla(&mut self, connection: ConnectionId, now: Time) {
        self.sessions().close(connection, now);
        self.end_turn(now);
    }
}
