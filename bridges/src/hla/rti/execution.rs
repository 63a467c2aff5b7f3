//! One federation execution, and a call made in it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, Member, Owner, World};

use super::audience::Audiences;
use super::discovery::Instances;
use super::federate::Federate;
use super::handles::Handles;
use super::modules::Fom;
use super::mom::Witness;
use super::outbox::Outbox;
use super::regions::Regions;
use super::routing::Message;
use super::saving::Saves;
use super::synchronization::Points;
use super::time::Timeline;
use super::{Result, RtiSettings, not_implemented};
use crate::hla::messages::{Call, Callback, FederateHandle, ResignAction};
use crate::hla::{Exception, Outlet};

/// The representation of logical time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum TimeType {
    #[default]
    Float,
    Integer,
}

impl TimeType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "HLAfloat64Time",
            Self::Integer => "HLAinteger64Time",
        }
    }

    /// An empty name leaves the choice to the RTI.
    pub fn named(name: &str) -> Result<Option<Self>> {
        let found = [Self::Float, Self::Integer].into_iter().find(|it| it.name() == name);
        let is_valid = found.is_some() || name.is_empty();
        require!(is_valid, CouldNotCreateLogicalTimeFactory, "{name:?} is not HLAfloat64Time or HLAinteger64Time");
        Ok(found)
    }
}

#[derive(Debug)]
pub(super) struct Execution {
    pub name: String,
    pub exercise: u8,
    /// Its world is the gateway's.
    pub is_shared: bool,
    pub time_type: TimeType,
    pub timeline: Timeline<Message>,
    /// The member of the world that reads for all the federates.
    pub host: Member,
    pub fom: Fom,
    pub handles: Handles,
    pub federates: BTreeMap<FederateHandle, Federate>,
    /// Their handles, by their ids in the world.
    pub by_id: HashMap<FederateId, FederateHandle>,
    pub audiences: Audiences,
    /// Some federate has a switch on for advisories about attributes.
    pub advises_on_attributes: bool,
    /// Some federate wants regions conveyed.
    pub conveys_regions: bool,
    /// The last federate handle that was given out.
    pub last_federate: u64,
    pub instances: Instances,
    pub points: Points,
    pub regions: Regions,
    pub saves: Saves,
    /// Rises with every change that can let a federate discover an object.
    pub declarations: u64,
    /// The world has members that are not our federates, and they may want anything.
    pub has_outsiders: bool,
    /// While a save or a restore is in progress, the exception that most calls get.
    pub pause: Option<Exception>,
    pub outbox: Outbox,
    /// When the search for objects that subscribers have yet to discover goes on.
    pub next_search: Time,
    /// When the MOM next sends some federate's periodic attributes.
    pub next_report: Time,
    /// Some federate has service or exception reporting on.
    pub is_reporting: bool,
    /// Service reports on their way to the gateway's file, if it has one.
    pub report_lines: Option<Vec<String>>,
    /// A federate that another has just ordered to resign, through the MOM.
    pub dismissal: Option<(FederateHandle, ResignAction)>,
    /// The time of the call or the turn in hand.
    pub now: Time,
}

impl Execution {
    pub fn new(world: &mut World, name: String, settings: &RtiSettings, is_shared: bool) -> Self {
        let host = world.join("hla");
        world.review_in_slices(host);
        Self {
            name,
            exercise: settings.exercise,
            is_shared,
            time_type: TimeType::default(),
            timeline: Timeline::default(),
            host,
            fom: Fom::default(),
            handles: Handles::default(),
            federates: BTreeMap::new(),
            by_id: HashMap::default(),
            audiences: Audiences::default(),
            advises_on_attributes: false,
            conveys_regions: false,
            last_federate: 0,
            instances: Instances::default(),
            points: Points::new(),
            regions: Regions::default(),
            saves: Saves::default(),
            declarations: 0,
            has_outsiders: false,
            pause: None,
            outbox: Outbox::default(),
            next_search: Time::NEVER,
            next_report: Time::NEVER,
            is_reporting: false,
            report_lines: settings.report_file.as_ref().map(|_| Vec::new()),
            dismissal: None,
            now: Time::ZERO,
        }
    }

    #[inline]
    pub fn federate_mut(&mut self, handle: FederateHandle) -> &mut Federate {
        self.federates.get_mut(&handle).expect("the federate is joined")
    }

    /// Our federate with this id in the world.
    pub fn federate_with_id(&self, id: FederateId) -> Option<&Federate> {
        self.federates.get(self.by_id.get(&id)?)
    }

    /// Our federate that is this owner.
    pub fn federate_owning(&self, owner: Owner) -> Option<&Federate> {
        if let Owner::Federate(id) = owner { self.federate_with_id(id) } else { None }
    }

    /// The handle of a federate, or one that stands for a DIS simulator or a federate outside HLA.
    pub fn handle_of(&mut self, owner: Owner) -> FederateHandle {
        self.federate_owning(owner).map(|federate| federate.handle).unwrap_or_else(|| self.handles.outsider(owner))
    }

    /// Queues a callback for a federate. Updates, interactions and removals go through [`Self::route`] instead.
    pub fn tell(&mut self, federate: FederateHandle, callback: Callback) {
        self.outbox.push(self.federates[&federate].session, callback);
    }

    /// The one check that no save or restore is in progress.
    #[inline]
    pub fn check_running(&self) -> Result<()> {
        self.pause.as_ref().map_or(Ok(()), |exception| Err(exception.clone()))
    }

    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time, outlet: &mut impl Outlet) {
        if self.federates.is_empty() {
            return;
        }
        self.catch_up(world, now);
        self.settle_time(world);
        self.notice_outsiders(world);
        if now >= self.next_report {
            self.report_periodically(world);
        }
        if self.is_reporting {
            let mut witness = Witness::new(self, outlet);
            self.emit(world, now, &mut witness);
            witness.report(self, world);
        }
        self.emit(world, now, outlet);
    }

    #[inline]
    fn emit(&mut self, world: &World, now: Time, outlet: &mut impl Outlet) {
        self.outbox.flush(now, outlet);
        if now >= self.next_search {
            self.search(world, now, outlet);
        }
    }

    pub fn next_deadline(&self) -> Time {
        let own = self.next_search.min(self.next_report);
        if self.federates.is_empty() { Time::NEVER } else { own.min(self.outbox.next_deadline()) }
    }
}

/// A call by a joined federate. Each service group adds its methods to this.
pub(super) struct Request<'a> {
    pub execution: &'a mut Execution,
    pub world: &'a mut World,
    pub me: FederateHandle,
    /// The caller, as the world knows it.
    pub member: Member,
    pub now: Time,
    /// The call has a message that should go in timestamp order.
    pub is_ordered: bool,
}

impl<'a> Request<'a> {
    /// What others have changed is routed first, so that a call never overtakes it.
    #[inline]
    pub fn new(execution: &'a mut Execution, world: &'a mut World, me: FederateHandle, now: Time) -> Self {
        execution.catch_up(world, now);
        Self { member: execution.federates[&me].member, execution, world, me, now, is_ordered: false }
    }

    #[inline]
    pub fn answer(mut self, call: Call) -> Result {
        let invocation = self.execution.is_reporting.then(|| self.federate().invocation(&call));
        let outcome = self.dispatch(call);
        if let Some(invocation) = invocation {
            self.execution.report_call(self.world, self.me, invocation, &outcome);
        }
        self.execution.catch_up(self.world, self.now);
        self.execution.settle_time(self.world);
        outcome
    }

    #[inline]
    fn dispatch(&mut self, call: Call) -> Result {
        let number = call.number();
        // The calls of saving and restoring judge for themselves, and look-ups are always allowed.
        if !matches!(number, 25..=29 | 31..=34 | 124..=147 | 151..=155) {
            self.execution.check_running()?;
        }
        self.is_ordered = self.asks_for_order(&call);
        match number {
            20..=22 => self.synchronization_call(call),
            23..=34 => self.saving_call(call),
            109..=123 | 148..=150 => self.region_call(call),
            35..=55 => self.declaration_call(call),
            64..=67 => self.interaction_call(call),
            56..=72 => self.object_call(call),
            73..=77 => self.transportation_call(call),
            78..=88 => self.ownership_call(call),
            89..=108 => self.time_call(call),
            124..=147 | 151..=178 => self.support_call(call),
            _ => Err(not_implemented(&call)),
        }
    }

    #[inline]
    pub fn federate(&self) -> &Federate {
        &self.execution.federates[&self.me]
    }

    #[inline]
    pub fn federate_mut(&mut self) -> &mut Federate {
        self.execution.federate_mut(self.me)
    }

    /// Queues a callback for the caller.
    pub fn reply(&mut self, callback: Callback) {
        self.execution.tell(self.me, callback);
    }
}
