//! The management object model: one object for the federation, and one for each federate. Its interactions are in
//! `requests`, `orders` and `reporting`.

mod classes;
mod encoding;
mod orders;
mod reporting;
mod requests;

use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::time::Time;
use simfed_federation::world::World;

use super::Execution;
use super::discovery::Subject;
use super::federate::{Federate, Tally};
use super::handles::RTI;
use super::outside::author;
use super::routing::{Body, Message};
use super::time::Standing;
use crate::hla::messages::{AttributeHandle, FederateHandle, ObjectHandle, Tag};
pub(super) use classes::{MANAGER, missing_classes, missing_types};
use encoding::{handle, list, number, text, time};
pub(super) use reporting::{ReportFile, Witness};

const FEDERATION: &str = "HLAobjectRoot.HLAmanager.HLAfederation";
const FEDERATE: &str = "HLAobjectRoot.HLAmanager.HLAfederate";
const VERSION: &str = concat!("simfed ", env!("CARGO_PKG_VERSION"));

type OfFederation = fn(&Execution, &World) -> Vec<u8>;
type OfFederate = fn(&Execution, &World, &Federate) -> Vec<u8>;

const OF_FEDERATION: &[(&str, OfFederation)] = &[
    ("HLAfederationName", |it, _| text(&it.name)),
    ("HLAfederatesInFederation", |it, _| list(it.federates.keys().map(|it| handle(it.0)))),
    ("HLARTIversion", |_, _| text(VERSION)),
    ("HLAMIMdesignator", |it, _| text(it.fom.mim().map_or("HLAstandardMIM", |mim| &mim.name))),
    ("HLAFOMmoduleDesignatorList", |it, _| list(it.fom.modules().map(|module| text(&module.name)))),
    ("HLAcurrentFDD", |_, world| text(&world.schema().definitions().to_xml())),
    ("HLAtimeImplementationName", |it, _| text(it.time_type.name())),
    ("HLAlastSaveName", |it, _| text(&it.saves.last.0)),
    ("HLAlastSaveTime", |it, _| time(it.saves.last.1)),
    ("HLAnextSaveName", |it, _| text(it.timeline.save_time().map_or("", |_| &it.saves.next_label))),
    ("HLAnextSaveTime", |it, _| time(it.timeline.save_time())),
    ("HLAautoProvide", |it, _| number(it.fom.switch("autoProvide"))),
];

/// Those from [`FIRST_PERIODIC`] on are sent at the period that `HLAsetTiming` gives.
const OF_FEDERATE: &[(&str, OfFederate)] = &[
    ("HLAfederateHandle", |_, _, it| handle(it.handle.0)),
    ("HLAfederateName", |_, _, it| text(&it.name)),
    ("HLAfederateType", |_, _, it| text(&it.federate_type)),
    ("HLAfederateHost", |_, _, _| text("")),
    ("HLARTIversion", |_, _, _| text(VERSION)),
    ("HLAFOMmoduleDesignatorList", |all, _, it| list(it.modules.iter().map(|&at| text(&all.fom.merged[at].name)))),
    ("HLAtimeConstrained", |_, _, it| number(it.standing.is_constrained)),
    ("HLAtimeRegulating", |_, _, it| number(it.standing.is_regulating)),
    ("HLAasynchronousDelivery", |_, _, it| number(it.standing.is_asynchronous)),
    ("HLAtimeManagerState", |_, _, it| number(it.standing.is_advancing)),
    ("HLAfederateState", |all, _, _| number(all.federate_state())),
    ("HLAconveyRegionDesignatorSets", |_, _, it| number(it.switches.convey_regions)),
    ("HLAconveyProducingFederate", |_, _, _| number(true)),
    (FIRST_PERIODIC, |all, _, it| time(Some(all.timeline.time(it.handle)))),
    ("HLAlookahead", |all, _, it| time(all.timeline.member(it.handle).and_then(|it| it.actual_lookahead().ok()))),
    ("HLAGALT", |all, _, it| time(all.timeline.galt(it.handle).map(|it| all.time_type.logical(it).0))),
    ("HLALITS", |all, _, it| time(all.timeline.lits(it.handle).map(|it| all.time_type.logical(it).0))),
    ("HLAROlength", |all, _, it| number(all.timeline.member(it.handle).map_or(0, |it| it.lengths()[0]))),
    ("HLATSOlength", |all, _, it| number(all.timeline.member(it.handle).map_or(0, |it| it.lengths()[1]))),
    ("HLAupdatesSent", |_, _, it| number(it.counts.updates_sent)),
    ("HLAreflectionsReceived", |_, _, it| number(it.counts.reflections)),
    ("HLAinteractionsSent", |_, _, it| number(it.counts.interactions_sent)),
    ("HLAinteractionsReceived", |_, _, it| number(it.counts.interactions_received)),
    ("HLAobjectInstancesRegistered", |_, _, it| number(it.counts.registered)),
    ("HLAobjectInstancesDiscovered", |_, _, it| number(it.counts.discovered)),
    ("HLAobjectInstancesDeleted", |_, _, it| number(it.counts.deleted)),
    ("HLAobjectInstancesRemoved", |_, _, it| number(it.counts.removed)),
    ("HLAobjectInstancesUpdated", |_, _, it| number(it.counts.of(Tally::ObjectsUpdated).values().sum::<u64>())),
    ("HLAobjectInstancesReflected", |_, _, it| number(it.counts.of(Tally::ObjectsReflected).values().sum::<u64>())),
    ("HLAobjectInstancesThatCanBeDeleted", |_, world, it| {
        number(world.holdings(it.member).filter(|object| author(object) == it.owner()).count())
    }),
    (SPENT[0], |_, _, it| number(it.counts.spent[0] as u64)),
    (SPENT[1], |_, _, it| number(it.counts.spent[1] as u64)),
];

const FIRST_PERIODIC: &str = "HLAlogicalTime";
/// These count from the last time that they were sent.
const SPENT: [&str; 2] = ["HLAtimeGrantedTime", "HLAtimeAdvancingTime"];

impl Subject {
    pub fn management_class(self) -> Option<ClassId> {
        match self {
            Self::Object(_) => None,
            Self::Federation => Some(ClassId::of(FEDERATION)),
            Self::Federate(_) => Some(ClassId::of(FEDERATE)),
        }
    }

    pub fn management_name(self) -> String {
        if let Self::Federate(handle) = self { format!("HLAfederate.{}", handle.0) } else { "HLAfederation".into() }
    }
}

impl Execution {
    pub fn management_objects(&self) -> impl Iterator<Item = Subject> {
        std::iter::once(Subject::Federation).chain(self.federates.keys().copied().map(Subject::Federate))
    }

    /// Tells a federate of the MOM's objects that it subscribes to and does not know, with their values.
    pub fn discover_management_objects(&mut self, world: &World, federate: FederateHandle) {
        for subject in self.management_objects().collect::<Vec<_>>() {
            let me = &self.federates[&federate];
            let Some(class) = subject.management_class().and_then(|class| me.candidate_class(world, class)) else {
                continue;
            };
            let instance = self.instances.handle_of(subject).map(|handle| &self.instances.by_handle[&handle]);
            if instance.is_none_or(|instance| instance.known_class(federate).is_none()) {
                let subscribed: Vec<_> = me.declared.subscribed_attributes[&class].keys().copied().collect();
                let handle = self.introduce(subject, subject.management_name(), federate, class, RTI);
                self.reflect_management(world, handle, &subscribed, Some(federate));
            }
        }
    }

    /// Sends the present values of one of the MOM's objects, to all who subscribe or to one.
    pub fn reflect_management(
        &mut self,
        world: &World,
        object: ObjectHandle,
        attributes: &[AttributeHandle],
        only: Option<FederateHandle>,
    ) {
        let (instance, federates) = (&self.instances.by_handle[&object], &self.federates);
        // Some values are dear to make.
        let is_wanted = |attribute: &&AttributeHandle| {
            let mut knowers = instance.knowers.iter().filter(|it| only.is_none_or(|only| only == it.federate));
            knowers.any(|it| federates[&it.federate].subscription(it.class, **attribute).is_some())
        };
        let ids = self.handles.ids(attributes.iter().filter(is_wanted));
        let is_named = |id, name: &str| AttributeId::of(name) == id;
        let values = match instance.subject {
            Subject::Federate(federate) => {
                let Some(it) = self.federates.get_mut(&federate) else { return };
                it.counts.spend(it.standing, self.now);
                let it = &self.federates[&federate];
                let value = |id| Some(OF_FEDERATE.iter().find(|row| is_named(id, row.0))?.1(self, world, it));
                let values = ids.iter().filter_map(|&id| Some((self.handles.attribute(id), value(id)?))).collect();
                let spent = self.federate_mut(federate).counts.spent.iter_mut().zip(SPENT);
                spent.filter(|(_, name)| ids.contains(&AttributeId::of(name))).for_each(|(it, _)| *it = 0.0);
                values
            }
            _ => {
                let value = |id| Some(OF_FEDERATION.iter().find(|row| is_named(id, row.0))?.1(self, world));
                ids.iter().filter_map(|&id| Some((self.handles.attribute(id), value(id)?))).collect()
            }
        };
        self.route(world, Message::new(Body::Reflect { object, values }, Tag::new(), RTI), only);
    }

    fn report_values<'a>(&mut self, world: &World, subject: Subject, names: impl IntoIterator<Item = &'a str>) {
        if let Some(object) = self.instances.handle_of(subject) {
            let attributes = self.handles.attributes(names.into_iter().map(AttributeId::of));
            self.reflect_management(world, object, &attributes, None);
        }
    }

    /// Sends attributes of the federation that have changed.
    pub fn report_federation(&mut self, world: &World, names: &[&str]) {
        self.report_values(world, Subject::Federation, names.iter().copied());
    }

    pub fn report_saves(&mut self, world: &World) {
        self.report_federation(world, &["HLAlastSaveName", "HLAlastSaveTime", "HLAnextSaveName", "HLAnextSaveTime"]);
    }

    pub fn report_standing(&mut self, world: &World, federate: FederateHandle, old: Standing, new: Standing) {
        let changes = [
            ("HLAtimeConstrained", old.is_constrained != new.is_constrained),
            ("HLAtimeRegulating", old.is_regulating != new.is_regulating),
            ("HLAasynchronousDelivery", old.is_asynchronous != new.is_asynchronous),
            ("HLAtimeManagerState", old.is_advancing != new.is_advancing),
        ];
        self.report_values(world, Subject::Federate(federate), changes.into_iter().filter(|it| it.1).map(|it| it.0));
    }

    /// Sends the periodic attributes of the federates whose time has come.
    pub fn report_periodically(&mut self, world: &World) {
        let (now, mut due) = (self.now, Vec::new());
        self.next_report = Time::NEVER;
        for federate in self.federates.values_mut() {
            let Some((period, next)) = &mut federate.reporting else { continue };
            if *next <= now {
                *next = now + *period;
                due.push(federate.handle);
            }
            self.next_report = self.next_report.min(*next);
        }
        let periodic = OF_FEDERATE.iter().map(|row| row.0).skip_while(|name| *name != FIRST_PERIODIC);
        due.into_iter().for_each(|federate| self.report_values(world, Subject::Federate(federate), periodic.clone()));
    }

    pub fn report_joined(&mut self, world: &World, newcomer: FederateHandle) {
        for federate in self.federates.keys().copied().filter(|&it| it != newcomer).collect::<Vec<_>>() {
            self.discover_management_objects(world, federate);
        }
        self.report_federation(world, &["HLAfederatesInFederation"]);
    }

    pub fn report_resigned(&mut self, world: &World, federate: FederateHandle) {
        if let Some(object) = self.instances.end(Subject::Federate(federate)) {
            self.route(world, Message::new(Body::Remove { object }, Tag::new(), RTI), None);
        }
        self.report_federation(world, &["HLAfederatesInFederation"]);
    }
}
