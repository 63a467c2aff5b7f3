//! The objects and codelets that a node starts with.

use super::{Codelets, Seed};
use crate::resources::ResourceId;
use crate::time::Time;
use crate::vocabulary::attribute::{ARGUMENTS, PARENT, RUNS_ON, SCRIPT};
use crate::vocabulary::{class, typed};
use crate::world::{Object, ObjectId, Registration, Terms, World, WorldError};

impl Codelets {
    pub(super) fn sow(&mut self, world: &mut World, now: Time) {
        for seed in self.settings.seeds.clone() {
            if let Err(refusal) = self.plant(world, &seed, now) {
                self.announce(seed.name(), format!("cannot be made: {refusal}"), true);
            }
        }
    }

    /// What the store or another node has brought is kept, with its state, and given the script as it is now.
    fn plant(&mut self, world: &mut World, seed: &Seed, now: Time) -> Result<(), WorldError> {
        let host = match world.object_named(&seed.host).map(Object::id).or_else(|| seed.host.parse().ok()) {
            Some(host) => host,
            None => {
                let host = self.create_named(world, seed, seed.class, &seed.host, now)?;
                self.write(world, host, &seed.values, now, now)?;
                host
            }
        };
        let mut values = vec![
            (PARENT, typed::PARENT.encode(&Some(host))),
            (SCRIPT, typed::SCRIPT.encode(&Some(ResourceId::of(&seed.script.source)))),
            (RUNS_ON, typed::RUNS_ON.encode(&seed.runs_on)),
            (ARGUMENTS, typed::ARGUMENTS.encode(&seed.arguments.as_str().into())),
        ];
        let Some(codelet) = world.object_named(&seed.name()) else {
            let codelet = self.create_named(world, seed, class::CODELET, &seed.name(), now)?;
            return self.write(world, codelet, &values, now, now);
        };
        values.retain(|(attribute, value)| codelet.value(*attribute).is_none_or(|old| old != &value[..]));
        let (id, is_current) = (codelet.id(), values.is_empty());
        let terms = Terms { attributes: Some(Vec::new()), values, ..Terms::default() };
        if is_current { Ok(()) } else { self.acquire(world, id, terms, now).map(drop) }
    }

    fn create_named(
        &self,
        world: &mut World,
        seed: &Seed,
        class: crate::schema::ClassId,
        name: &str,
        now: Time,
    ) -> Result<ObjectId, WorldError> {
        let (id, new) = (world.reserve_ids(1), Registration::of(class));
        let new = Registration { name: Some(name), exercise: seed.exercise, ..new };
        self.create(world, id, new, seed.is_persistent, now).map(|()| id)
    }
}
