//! Federation management: connections, executions, joining and resigning.

use simfed_federation::rpr::attribute::PRIVILEGE_TO_DELETE;
use simfed_federation::rpr::class::{INTERACTION_ROOT, OBJECT_ROOT};
use simfed_federation::time::Time;
use simfed_federation::world::{LONGEST_NAME, Limits, World};

use super::execution::{Execution, Request, TimeType};
use super::federate::{Counts, Federate};
use super::{Connection, Hosted, Modules, Result, Rti, SHARED, not_a_member, not_implemented};
use crate::hla::SessionId;
use crate::hla::messages::{
    Call, Callback, Configuration, ConfigurationResult, ExecutionInfo, FederateHandle, JoinResult, MemberInfo,
    ResignAction, Response, Tag,
};

/// How Pitch's adapter for HLA Evolved shows itself.
const EVOLVED: &str = "API.version=IEEE 1516-2010";

/// How many executions there can be besides the shared world, and what each holds.
const MOST_EXECUTIONS: usize = 32;
const LIMITS: Limits = Limits { objects: 250_000, bytes: 250_000_000 };

/// The arguments of the overloads of `joinFederationExecution`. With an empty name the RTI picks one.
struct Joining {
    name: String,
    federate_type: String,
    federation: String,
    modules: Modules,
}

impl Rti {
    pub(super) fn connection_call(&mut self, session: SessionId, call: Call) -> Result {
        let known = self.connections.get(&session);
        let configuration = match call {
            Call::Disconnect => {
                require!(known.is_none_or(|it| it.joined.is_none()), FederateIsExecutionMember, "resign first");
                self.connections.remove(&session);
                return Ok(Response::Done);
            }
            Call::ConnectWithConfiguration { configuration }
            | Call::ConnectWithConfigurationAndCredentials { configuration, .. } => configuration,
            _ => Configuration::default(),
        };
        require!(known.is_none(), AlreadyConnected, "this session has called connect before");
        let is_evolved = configuration.additional_settings.contains(EVOLVED);
        self.connections.insert(session, Connection { is_evolved, joined: None });
        Ok(Response::Connected(ConfigurationResult::default()))
    }

    pub(super) fn federation_call(
        &mut self,
        world: &mut World,
        session: SessionId,
        call: Call,
        modules: Modules,
        now: Time,
    ) -> Result {
        match call {
            Call::CreateFederationExecution { federation, .. }
            | Call::CreateFederationExecutionWithModules { federation, .. }
            | Call::CreateFederationExecutionWithMIM { federation, .. } => self.create(world, federation, modules, ""),
            Call::CreateFederationExecutionWithTime { federation, time_type, .. }
            | Call::CreateFederationExecutionWithModulesAndTime { federation, time_type, .. }
            | Call::CreateFederationExecutionWithMIMAndTime { federation, time_type, .. } => {
                self.create(world, federation, modules, &time_type)
            }
            Call::DestroyFederationExecution { federation } => self.destroy(&federation),
            Call::ListFederationExecutions => {
                let report = self.executions.values().map(|Hosted { execution, .. }| ExecutionInfo {
                    name: execution.name.clone(),
                    time_type: execution.time_type.name().into(),
                });
                self.outbox.push(session, Callback::ReportFederationExecutions { report: report.collect() });
                Ok(Response::Done)
            }
            Call::ListFederationExecutionMembers { federation } => {
                self.outbox.push(session, self.report_members(federation));
                Ok(Response::Done)
            }
            Call::JoinFederationExecution { federate_type, federation }
            | Call::JoinFederationExecutionWithModules { federate_type, federation, .. } => {
                self.join(world, session, Joining { name: String::new(), federate_type, federation, modules }, now)
            }
            Call::JoinFederationExecutionWithName { name, federate_type, federation }
            | Call::JoinFederationExecutionWithNameAndModules { name, federate_type, federation, .. } => {
                self.join(world, session, Joining { name, federate_type, federation, modules }, now)
            }
            Call::ResignFederationExecution { action } => {
                let (key, me) = self.connections[&session].joined.ok_or_else(not_a_member)?;
                let (execution, world) = self.open(key, world);
                Request::new(execution, world, me, now).resign(action)?;
                self.connections.entry(session).and_modify(|connection| connection.joined = None);
                Ok(Response::Done)
            }
            other => Err(not_implemented(&other)),
        }
    }

    /// Resigns a federate at another's order.
    #[cold]
    pub(super) fn dismiss(&mut self, world: &mut World, key: u64, now: Time) {
        let (execution, world) = self.open(key, world);
        let Some((federate, action)) = execution.dismissal.take() else { return };
        let session = execution.federates[&federate].session;
        Request::new(execution, world, federate, now).leave(action);
        let Some(connection) = self.connections.get_mut(&session) else { return };
        connection.joined = None;
        if !connection.is_evolved {
            self.outbox.push(session, Callback::FederateResigned { reason: "a federate ordered it by the MOM".into() });
        }
    }

    fn key_of(&self, federation: &str) -> Result<u64> {
        let found = self.executions.iter().find(|(_, hosted)| hosted.execution.name == federation);
        found.map(|(key, _)| *key).ok_or_else(|| {
            let shared = &self.settings.name;
            exception!(FederationExecutionDoesNotExist, "none is named {federation:?}; the shared world is {shared:?}")
        })
    }

    fn create(&mut self, shared: &mut World, federation: String, modules: Modules, time_type: &str) -> Result {
        let time_type = TimeType::named(time_type)?;
        let existing = self.key_of(&federation).ok();
        require!(existing.is_none_or(|key| key == SHARED), FederationExecutionAlreadyExists, "{federation:?} exists");
        if existing.is_some() {
            let (execution, world) = self.open(SHARED, shared);
            execution.merge_modules(world, modules)?;
            // Federates choose their decoder of times when they join.
            if let Some(time_type) = time_type.filter(|_| execution.federates.is_empty()) {
                execution.time_type = time_type;
            }
            return Err(exception!(
                FederationExecutionAlreadyExists,
                "{federation:?} is the shared world; the modules were added to it"
            ));
        }
        require!(
            self.executions.len() <= MOST_EXECUTIONS,
            RTIinternalError,
            "at most {MOST_EXECUTIONS} executions can exist besides the shared world"
        );
        check_length("a federation execution's name", &federation)?;
        let mut world = Box::new(World::plain(shared.node(), LIMITS));
        let mut execution = Execution::new(&mut world, federation, &self.settings, false);
        execution.merge_modules(&mut world, modules)?;
        execution.time_type = time_type.unwrap_or_default();
        let key = self.executions.keys().last().map_or(SHARED, |last| last + 1);
        self.executions.insert(key, Hosted { execution, world: Some(world) });
        Ok(Response::Done)
    }

    fn destroy(&mut self, federation: &str) -> Result {
        let key = self.key_of(federation)?;
        require!(
            key != SHARED,
            FederatesCurrentlyJoined,
            "{federation:?} is the shared world, in which the gateway stays"
        );
        let joined = self.executions[&key].execution.federates.len();
        require!(joined == 0, FederatesCurrentlyJoined, "{federation:?} still has {joined} joined");
        self.executions.remove(&key);
        Ok(Response::Done)
    }

    fn report_members(&self, federation: String) -> Callback {
        let Ok(key) = self.key_of(&federation) else {
            return Callback::ReportFederationExecutionDoesNotExist { federation };
        };
        let federates = self.executions[&key].execution.federates.values();
        let report = federates.map(|it| MemberInfo { name: it.name.clone(), federate_type: it.federate_type.clone() });
        Callback::ReportFederationExecutionMembers { federation, report: report.collect() }
    }

    fn join(&mut self, world: &mut World, session: SessionId, joining: Joining, now: Time) -> Result {
        let Joining { name, federate_type, federation, modules } = joining;
        require!(self.connections[&session].joined.is_none(), FederateAlreadyExecutionMember, "resign first");
        let key = self.key_of(&federation)?;
        check_length("a federate's name", &name)?;
        check_length("a federate's type", &federate_type)?;
        let execution = &self.executions[&key].execution;
        execution.check_running()?;
        require!(execution.federate_named(&name).is_none(), FederateNameAlreadyInUse, "{name:?} has joined");

        let (execution, world) = self.open(key, world);
        let modules = execution.merge_modules(world, modules)?;
        let federate = execution.admit(world, session, name, federate_type, modules, now);
        let time_type = execution.time_type.name().into();
        self.connections.entry(session).and_modify(|connection| connection.joined = Some((key, federate)));
        Ok(Response::Joined(JoinResult { federate, time_type }))
    }
}

fn check_length(what: &str, text: &str) -> Result<()> {
    require!(text.len() <= LONGEST_NAME, RTIinternalError, "{what} has at most {LONGEST_NAME} bytes");
    Ok(())
}

impl Execution {
    pub fn federate_named(&self, name: &str) -> Option<&Federate> {
        self.federates.values().find(|federate| federate.name == name)
    }

    fn admit(
        &mut self,
        world: &mut World,
        session: SessionId,
        mut name: String,
        federate_type: String,
        modules: Vec<usize>,
        now: Time,
    ) -> FederateHandle {
        // An execution with no federates costs its world nothing.
        if self.federates.is_empty() {
            world.subscribe_to_everything(self.host);
            world.set_exercise(self.host, Some(self.exercise));
            world.keep_previous_states(self.host, true);
        }
        self.catch_up(world, now);
        self.last_federate += 1;
        let handle = FederateHandle(self.last_federate);
        if name.is_empty() {
            let mut names = (handle.0..).map(|number| format!("HLAfederate{number}"));
            name = names.find(|name| self.federate_named(name).is_none()).unwrap_or_default();
        }
        let member = world.join_as_guest(self.host, &name);
        let federate = Federate {
            handle,
            session,
            member,
            id: world.federate_id(member),
            name,
            federate_type,
            declared: Default::default(),
            switches: self.fom.initial_switches(self.report_lines.is_some()),
            counts: Counts { spent_until: now, ..Counts::default() },
            advised: Default::default(),
            search_from: None,
            clock: None,
            standing: Default::default(),
            modules,
            reporting: None,
        };
        self.by_id.insert(federate.id, handle);
        self.federates.insert(handle, federate);
        self.notice_switches();
        self.notice_outsiders(world);
        self.notice_reporting();
        self.report_joined(world, handle);
        self.announce_points(handle);
        handle
    }
}

impl ResignAction {
    fn cancels(self) -> bool {
        matches!(self, Self::CancelPendingOwnershipAcquisitions | Self::CancelThenDeleteThenDivest)
    }

    fn deletes(self) -> bool {
        matches!(self, Self::DeleteObjects | Self::DeleteObjectsThenDivest | Self::CancelThenDeleteThenDivest)
    }

    fn divests(self) -> bool {
        matches!(
            self,
            Self::UnconditionallyDivestAttributes | Self::DeleteObjectsThenDivest | Self::CancelThenDeleteThenDivest
        )
    }
}

impl Request<'_> {
    fn resign(self, action: ResignAction) -> Result<()> {
        let me = self.federate();
        for (_, object, _) in self.known_objects() {
            let is_acquiring = !action.cancels() && self.acquiring(object.id()).next().is_some();
            require!(
                !is_acquiring,
                OwnershipAcquisitionPending,
                "attributes of {:?} are being acquired",
                object.name()
            );
            let goes = action.divests() || (action.deletes() && object.owner(PRIVILEGE_TO_DELETE) == me.owner());
            require!(
                goes || !me.owns_part_of(object),
                FederateOwnsAttributes,
                "{action:?} leaves attributes of {:?} owned",
                object.name()
            );
        }
        self.leave(action);
        Ok(())
    }

    /// Resigns whatever the federate still owns or asks for: what the action does not delete is divested.
    pub fn leave(mut self, action: ResignAction) {
        self.execution.finish_deletions(self.world, Some(self.me));
        let me = self.federate();
        let (owner, session) = (me.owner(), me.session);
        let known = self.known_objects();
        let mut known: Vec<_> =
            known.map(|(handle, it, _)| (handle, it.id(), it.owner(PRIVILEGE_TO_DELETE) == owner)).collect();
        known.sort_unstable();
        for &(_, id, _) in &known {
            let open: Vec<_> = self.world.open_requests(self.member, id).map(|it| it.request).collect();
            open.into_iter().for_each(|request| self.world.cancel(id, request, self.now));
        }
        for (handle, id, may_delete) in known {
            // Each fails only where the federate owns nothing.
            let is_persistent = self.world.object(id).is_some_and(|object| self.world.is_persistent(object));
            if may_delete && action.deletes() && !is_persistent {
                _ = self.delete(handle, Tag::new(), None);
            } else {
                _ = self.world.abandon(self.member, id, None, &[], self.now);
            }
        }
        let Self { execution, world, me, member, now, .. } = self;
        execution.catch_up(world, now);
        execution.by_id.remove(&world.federate_id(member));
        world.resign(member, now);
        execution.instances.forget_federate(me);
        execution.federates.remove(&me);
        execution.audiences.forget();
        execution.timeline.leave(me);
        execution.outbox.forget(session);
        execution.break_off_saving(world);
        execution.leave_points(me);
        execution.drop_regions(me);
        execution.timeline.unsettle();
        execution.report_resigned(world, me);
        execution.advise_all(world);
        if execution.federates.is_empty() {
            [OBJECT_ROOT, INTERACTION_ROOT].into_iter().for_each(|root| world.unsubscribe(execution.host, root));
            world.keep_previous_states(execution.host, false);
            world.forget_scope(execution.host);
            execution.instances.clear();
            execution.timeline.take_save_time();
        }
        execution.catch_up(world, now);
    }
}
