//! Declaration management: what a federate publishes and subscribes to.

use simfed_federation::rpr::attribute::PRIVILEGE_TO_DELETE;
use simfed_federation::schema::ClassId;

use super::federate::Reach;
use super::handles::lineage;
use super::{Request, Result, not_implemented};
use crate::hla::messages::{AttributeHandle, Call, InteractionClassHandle, ObjectClassHandle, Response};

impl Request<'_> {
    pub fn declaration_call(&mut self, call: Call) -> Result {
        match call {
            Call::PublishObjectClassAttributes { class, attributes } => self.publish(class, &attributes)?,
            Call::UnpublishObjectClass { class } => self.unpublish(class, None)?,
            Call::UnpublishObjectClassAttributes { class, attributes } => self.unpublish(class, Some(&attributes))?,
            Call::SubscribeObjectClassAttributes { class, attributes } => {
                self.subscribe(class, &attributes, true, "")?
            }
            Call::SubscribeObjectClassAttributesWithRate { class, attributes, rate } => {
                self.subscribe(class, &attributes, true, &rate)?;
            }
            Call::SubscribeObjectClassAttributesPassively { class, attributes } => {
                self.subscribe(class, &attributes, false, "")?;
            }
            Call::SubscribeObjectClassAttributesPassivelyWithRate { class, attributes, rate } => {
                self.subscribe(class, &attributes, false, &rate)?;
            }
            Call::UnsubscribeObjectClass { class } => self.unsubscribe(class, None)?,
            Call::UnsubscribeObjectClassAttributes { class, attributes } => {
                self.unsubscribe(class, Some(&attributes))?
            }

            Call::PublishInteractionClass { class } => {
                let class = self.interaction_class(class)?.id;
                self.world.publish(self.member, class, None)?;
                self.federate_mut().declared.published_interactions.insert(class);
            }
            Call::UnpublishInteractionClass { class } => {
                let class = self.interaction_class(class)?.id;
                self.federate_mut().declared.published_interactions.remove(&class);
            }
            Call::SubscribeInteractionClass { class } => self.subscribe_interaction(class, true)?,
            Call::SubscribeInteractionClassPassively { class } => self.subscribe_interaction(class, false)?,
            Call::UnsubscribeInteractionClass { class } => {
                let class = self.interaction_class(class)?.id;
                self.federate_mut()
                    .declared
                    .subscribed_interactions
                    .retain(|id, it| *id != class || it.keeps_without([None]));
            }

            Call::PublishObjectClassDirectedInteractions { class, interactions } => {
                for pair in self.directed(class, &interactions)? {
                    self.world.publish(self.member, pair.1, None)?;
                    self.federate_mut().declared.published_directed.insert(pair);
                }
            }
            Call::UnpublishObjectClassDirectedInteractions { class } => {
                let class = self.object_class(class)?.id;
                self.federate_mut().declared.published_directed.retain(|pair| pair.0 != class);
            }
            Call::UnpublishObjectClassDirectedInteractionsWithSet { class, interactions } => {
                let pairs = self.directed(class, &interactions)?;
                self.federate_mut().declared.published_directed.retain(|pair| !pairs.contains(pair));
            }
            Call::SubscribeObjectClassDirectedInteractions { class, interactions } => {
                self.subscribe_directed(class, &interactions, Reach::Owned)?;
            }
            Call::SubscribeObjectClassDirectedInteractionsUniversally { class, interactions } => {
                self.subscribe_directed(class, &interactions, Reach::Universal)?;
            }
            Call::UnsubscribeObjectClassDirectedInteractions { class } => {
                let class = self.object_class(class)?.id;
                self.federate_mut().declared.subscribed_directed.retain(|pair, _| pair.0 != class);
            }
            Call::UnsubscribeObjectClassDirectedInteractionsWithSet { class, interactions } => {
                let pairs = self.directed(class, &interactions)?;
                self.federate_mut().declared.subscribed_directed.retain(|pair, _| !pairs.contains(pair));
            }
            other => return Err(not_implemented(&other)),
        }
        self.execution.advise_all(self.world);
        Ok(Response::Done)
    }

    /// Publications add up. The first of a class includes the right to delete.
    fn publish(&mut self, class: ObjectClassHandle, attributes: &[AttributeHandle]) -> Result<()> {
        let class = self.class_with(class, attributes)?;
        if attributes.is_empty() {
            return Ok(());
        }
        let privilege = self.execution.handles.attribute(PRIVILEGE_TO_DELETE);
        let published = self.federate_mut().declared.published_attributes.entry(class).or_default();
        let implied = published.is_empty().then_some(privilege);
        let added: Vec<_> = attributes.iter().copied().chain(implied).filter(|&it| published.insert(it)).collect();
        self.publish_in_world(class)?;
        let known: Vec<_> = self.known_objects().filter(|it| it.2 == class).map(|(_, object, _)| object.id()).collect();
        for object in known.into_iter().filter_map(|id| self.world.object(id)) {
            self.execution.repeat_offers(self.world, object, self.me, &added);
        }
        Ok(())
    }

    /// The federate loses what it owns of these attributes.
    fn unpublish(&mut self, class: ObjectClassHandle, named: Option<&[AttributeHandle]>) -> Result<()> {
        let class = self.class_with(class, named.unwrap_or_default())?;
        let (me, handles) = (self.federate(), &self.execution.handles);
        let published = me.declared.published_attributes.get(&class).cloned().unwrap_or_default();
        let (mut ending, mut staying): (Vec<_>, Vec<_>) =
            published.into_iter().partition(|it| named.is_none_or(|named| named.contains(it)));
        if !ending.is_empty() && staying == [handles.attribute(PRIVILEGE_TO_DELETE)] {
            ending.append(&mut staying);
        }
        let (ending, mut lost) = (handles.ids(&ending), Vec::new());
        for (_, object, _) in self.known_objects().filter(|it| it.2 == class) {
            let is_acquiring = self.acquiring(object.id()).any(|attribute| ending.contains(&attribute));
            require!(
                !is_acquiring,
                OwnershipAcquisitionPending,
                "attributes of {:?} are being acquired",
                object.name()
            );
            let owned: Vec<_> = ending.iter().copied().filter(|&it| object.owner(it) == me.owner()).collect();
            lost.extend((!owned.is_empty()).then(|| (object.id(), self.with_followers(object, class, owned))));
        }
        let published = &mut self.federate_mut().declared.published_attributes;
        if staying.is_empty() {
            published.remove(&class);
        } else {
            published.insert(class, staying.into_iter().collect());
        }
        self.publish_in_world(class)?;
        for (id, attributes) in lost {
            self.world.abandon(self.member, id, Some(&attributes), &[], self.now)?;
        }
        Ok(())
    }

    fn publish_in_world(&mut self, class: ClassId) -> Result<()> {
        match self.federate().declared.published_attributes.get(&class).map(|it| self.execution.handles.ids(it)) {
            Some(attributes) => self.world.publish(self.member, class, Some(&attributes))?,
            None => self.world.unpublish(self.member, class),
        }
        Ok(())
    }

    fn subscribe(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        is_active: bool,
        rate: &str,
    ) -> Result<()> {
        let class = self.class_with(class, attributes)?;
        let rate = self.execution.fom.rate_named(rate)?;
        if !attributes.is_empty() {
            let subscribed = self.federate_mut().declared.subscribed_attributes.entry(class).or_default();
            attributes.iter().for_each(|&it| subscribed.entry(it).or_default().add(None, is_active, rate));
            self.execution.begin_search(self.world, self.me, self.now);
        }
        Ok(())
    }

    /// What the federate knows stays known. It may now discover by a superclass what it could not before.
    fn unsubscribe(&mut self, class: ObjectClassHandle, named: Option<&[AttributeHandle]>) -> Result<()> {
        let class = self.class_with(class, named.unwrap_or_default())?;
        let classes = &mut self.federate_mut().declared.subscribed_attributes;
        let Some(subscribed) = classes.get_mut(&class) else { return Ok(()) };
        subscribed.retain(|id, it| named.is_some_and(|named| !named.contains(id)) || it.keeps_without([None]));
        if subscribed.is_empty() {
            classes.remove(&class);
            self.execution.begin_search(self.world, self.me, self.now);
        }
        Ok(())
    }

    fn subscribe_interaction(&mut self, class: InteractionClassHandle, is_active: bool) -> Result<()> {
        let class = self.interaction_class(class)?.id;
        self.check_may_hear(class)?;
        self.federate_mut().declared.subscribed_interactions.entry(class).or_default().add(None, is_active, None);
        Ok(())
    }

    fn subscribe_directed(
        &mut self,
        class: ObjectClassHandle,
        interactions: &[InteractionClassHandle],
        reach: Reach,
    ) -> Result<()> {
        let pairs = self.directed(class, interactions)?;
        self.federate_mut().declared.subscribed_directed.extend(pairs.into_iter().map(|pair| (pair, reach)));
        Ok(())
    }

    /// Pairs an object class with interaction classes that the FOM lets be directed at it.
    fn directed(
        &self,
        class: ObjectClassHandle,
        interactions: &[InteractionClassHandle],
    ) -> Result<Vec<(ClassId, ClassId)>> {
        let target = self.object_class(class)?;
        let allowed = lineage(self.world.schema(), target.id).flat_map(|class| &class.directed_interactions);
        let pair = |&handle| {
            let interaction = self.interaction_class(handle)?;
            let is_allowed = allowed.clone().any(|&it| interaction.is_a(it));
            require!(
                is_allowed,
                InteractionClassNotDefined,
                "{} is no directed interaction of {}",
                interaction.name,
                target.name
            );
            Ok((target.id, interaction.id))
        };
        interactions.iter().map(pair).collect()
    }
}
