//! The reports that answer the MOM's requests.

use std::collections::BTreeMap;

use simfed_federation::schema::{AttributeId, ClassId, Schema};
use simfed_federation::world::World;

use super::classes::{FEDERATE_REPORT, FEDERATION_REPORT, standard_classes};
use super::encoding::{BAD_PARAMETER, Given, handle, list, number, pair, text};
use crate::hla::Exception;
use crate::hla::messages::{
    AttributeHandle, DimensionRange, FederateHandle, ObjectHandle, RangeBounds, Tag, TransportationHandle,
};
use crate::hla::rti::federate::{Federate, Tally};
use crate::hla::rti::handles::RTI;
use crate::hla::rti::modules::Merged;
use crate::hla::rti::outside::author;
use crate::hla::rti::routing::{Body, Message};
use crate::hla::rti::{Execution, Result, transportation};

pub type Parameters = Vec<(&'static str, Vec<u8>)>;
/// The last part of its class's name, and its parameters.
type Report = (&'static str, Parameters);

const MOVING_TO_POINT: u8 = 2;
const WAITING_AT_POINT: u8 = 3;

fn attribute_list<'a>(attributes: impl IntoIterator<Item = &'a AttributeHandle>) -> (&'static str, Vec<u8>) {
    ("HLAattributeList", list(attributes.into_iter().map(|it| handle(it.0))))
}

/// One report for each class, or one which says that there is none.
fn for_each_class(name: &'static str, mut classes: Vec<Parameters>) -> Vec<Report> {
    let count = ("HLAnumberOfClasses", number(classes.len()));
    classes.sort_unstable();
    classes.resize_with(classes.len().max(1), Vec::new);
    classes.into_iter().map(|parameters| (name, [parameters, vec![count.clone()]].concat())).collect()
}

fn module_data<'a>(mut modules: impl Iterator<Item = &'a Merged>, given: &Given) -> Result<Vec<Report>> {
    let index = given.number("HLAFOMmoduleIndicator")?;
    let missing = || Exception::new(BAD_PARAMETER, format!("no module has the index {index}"));
    let xml = text(&String::from_utf8_lossy(&modules.nth(index as usize).ok_or_else(missing)?.xml));
    Ok(vec![("HLAreportFOMmoduleData", vec![("HLAFOMmoduleIndicator", number(index)), ("HLAFOMmoduleData", xml)])])
}

pub fn unknown(name: &str) -> Exception {
    exception!(RTIinternalError, "{name} is not implemented")
}

impl Execution {
    /// Sends a report about a federate, at the point that has its handle and perhaps a service group.
    pub(super) fn report_on(&mut self, world: &World, about: FederateHandle, group: Option<u32>, report: Report) {
        let (name, mut parameters) = report;
        parameters.push(("HLAfederate", handle(about.0)));
        let point = [("HLAfederate", Some(about.0 as u32)), ("HLAserviceGroup", group)].into_iter().filter_map(|it| {
            let bounds = RangeBounds { lower: it.1?, upper: it.1?.saturating_add(1) };
            Some(DimensionRange { dimension: self.handles.dimension(&it.0.into())?, bounds })
        });
        let message = self.report(FEDERATE_REPORT.child(name), parameters);
        self.route(world, Message { regions: Some(vec![point.collect()]), ..message }, None);
    }

    fn report(&self, class: ClassId, parameters: Parameters) -> Message {
        let values = parameters.into_iter().map(|(name, value)| (self.handles.parameter(AttributeId::of(name)), value));
        Message::new(Body::Receive { class, target: None, values: values.collect() }, Tag::new(), RTI)
    }

    pub(super) fn answer_about_federation(&mut self, world: &World, name: &str, given: &Given) -> Result<()> {
        let reports = match name {
            "HLArequestSynchronizationPoints" => {
                vec![(
                    "HLAreportSynchronizationPoints",
                    vec![("HLAsyncPoints", list(self.points.keys().map(|it| text(it))))],
                )]
            }
            "HLArequestSynchronizationPointStatus" => Vec::from_iter(self.points.iter().map(|(label, point)| {
                let status = |outcome: &Option<bool>| outcome.map_or(MOVING_TO_POINT, |_| WAITING_AT_POINT);
                let members = list(point.members.iter().map(|(it, outcome)| pair(it.0, status(outcome))));
                let parameters = vec![("HLAsyncPointName", text(label)), ("HLAsyncPointFederates", members)];
                ("HLAreportSynchronizationPointStatus", parameters)
            })),
            "HLArequestFOMmoduleData" => module_data(self.fom.modules(), given)?,
            "HLArequestMIMdata" => {
                let given = self.fom.mim().map(|mim| String::from_utf8_lossy(&mim.xml).into_owned());
                let ours = || Schema::from_modules([standard_classes()]).map(|it| it.definitions().to_xml());
                vec![(
                    "HLAreportMIMdata",
                    vec![("HLAMIMdata", text(&given.or_else(|| ours().ok()).unwrap_or_default()))],
                )]
            }
            _ => return Err(unknown(name)),
        };
        for (name, parameters) in reports {
            self.route(world, self.report(FEDERATION_REPORT.child(name), parameters), None);
        }
        Ok(())
    }

    pub(super) fn answer_about(
        &mut self,
        world: &World,
        about: FederateHandle,
        name: &str,
        given: &Given,
    ) -> Result<()> {
        let it = &self.federates[&about];
        let objects = |name, counts| vec![(name, vec![("HLAobjectInstanceCounts", self.by_class(counts))])];
        let messages = |name, parameter, tally: fn(TransportationHandle) -> Tally| {
            Vec::from(transportation::NAMES.map(|(way, way_name)| {
                (
                    name,
                    vec![("HLAtransportation", text(way_name)), (parameter, self.by_class(it.counts.of(tally(way))))],
                )
            }))
        };
        let reports = match name {
            "HLArequestPublications" => self.publications(it),
            "HLArequestSubscriptions" => self.subscriptions(it),
            "HLArequestObjectInstancesThatCanBeDeleted" => {
                let mut counts = BTreeMap::new();
                for object in world.holdings(it.member).filter(|object| author(object) == it.owner()) {
                    *counts.entry(object.class()).or_default() += 1;
                }
                objects("HLAreportObjectInstancesThatCanBeDeleted", counts)
            }
            "HLArequestObjectInstancesUpdated" => {
                objects("HLAreportObjectInstancesUpdated", it.counts.of(Tally::ObjectsUpdated))
            }
            "HLArequestObjectInstancesReflected" => {
                objects("HLAreportObjectInstancesReflected", it.counts.of(Tally::ObjectsReflected))
            }
            "HLArequestUpdatesSent" => messages("HLAreportUpdatesSent", "HLAupdateCounts", Tally::Updates),
            "HLArequestReflectionsReceived" => {
                messages("HLAreportReflectionsReceived", "HLAreflectCounts", Tally::Reflections)
            }
            "HLArequestInteractionsSent" => messages("HLAreportInteractionsSent", "HLAinteractionCounts", Tally::Sent),
            "HLArequestInteractionsReceived" => {
                messages("HLAreportInteractionsReceived", "HLAinteractionCounts", Tally::Received)
            }
            "HLArequestObjectInstanceInformation" => {
                let object = ObjectHandle(given.handle("HLAobjectInstance")?);
                vec![("HLAreportObjectInstanceInformation", self.information(world, it, object))]
            }
            "HLArequestFOMmoduleData" => module_data(it.modules.iter().map(|&index| &self.fom.merged[index]), given)?,
            _ => return Err(unknown(name)),
        };
        reports.into_iter().for_each(|report| self.report_on(world, about, None, report));
        Ok(())
    }

    /// Object and interaction classes are numbered together.
    fn class_number(&self, class: ClassId) -> u64 {
        self.handles.object_class(class).0
    }

    fn by_class(&self, counts: BTreeMap<ClassId, u64>) -> Vec<u8> {
        list(counts.into_iter().map(|(class, count)| pair(self.class_number(class), count)))
    }

    fn publications(&self, Federate { declared, .. }: &Federate) -> Vec<Report> {
        let classes = declared.published_attributes.iter().map(|(&class, attributes)| {
            vec![("HLAobjectClass", handle(self.class_number(class))), attribute_list(attributes)]
        });
        let mut reports = for_each_class("HLAreportObjectClassPublication", classes.collect());
        let interactions = list(declared.published_interactions.iter().map(|&it| handle(self.class_number(it))));
        reports.push(("HLAreportInteractionPublication", vec![("HLAinteractionClassList", interactions)]));
        reports
    }

    /// A class has a report for each combination of activeness and rate.
    fn subscriptions(&self, Federate { declared, .. }: &Federate) -> Vec<Report> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (&class, attributes) in &declared.subscribed_attributes {
            attributes.iter().for_each(|(id, it)| groups.entry((class, it.is_active, it.rate)).or_default().push(id));
        }
        let classes = groups.into_iter().map(|((class, is_active, rate), attributes)| {
            let rate = rate.and_then(|index| self.fom.rates.get_index(index)).map_or("HLAdefault", |it| it.0);
            let class = ("HLAobjectClass", handle(self.class_number(class)));
            vec![class, ("HLAactive", number(is_active)), ("HLAmaxUpdateRate", text(rate)), attribute_list(attributes)]
        });
        let mut reports = for_each_class("HLAreportObjectClassSubscription", classes.collect());
        let interactions = declared.subscribed_interactions.iter();
        let interactions = list(interactions.map(|(&class, it)| pair(self.class_number(class), it.is_active)));
        reports.push(("HLAreportInteractionSubscription", vec![("HLAinteractionClassList", interactions)]));
        reports
    }

    /// Of an object that the federate does not know, the classes are left out.
    fn information(&self, world: &World, federate: &Federate, about: ObjectHandle) -> Parameters {
        let instance = self.instances.by_handle.get(&about);
        let known = instance.and_then(|instance| instance.known_class(federate.handle));
        let object = instance.and_then(|instance| instance.object(world)).filter(|_| known.is_some());
        let published =
            known.and_then(|class| federate.declared.published_attributes.get(&class)).into_iter().flatten();
        let owned = published.filter(|&&it| object.is_some_and(|object| self.owns(federate, object, it)));
        let registered =
            known.and(object.map(|it| it.class()).or(instance.and_then(|it| it.subject.management_class())));
        let classes = [("HLAregisteredClass", registered), ("HLAknownClass", known)].into_iter();
        [("HLAobjectInstance", handle(about.0)), ("HLAownedInstanceAttributeList", attribute_list(owned).1)]
            .into_iter()
            .chain(classes.filter_map(|(name, class)| Some((name, handle(self.class_number(class?))))))
            .collect()
    }
}
