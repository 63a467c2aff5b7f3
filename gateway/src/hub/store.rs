//! The hub's store.

use simfed_federation::resources::{Resource, ResourceError, ResourceId};
use simfed_federation::store::{Company, Receipt, Store, StoreError};
use simfed_federation::time::Time;
use simfed_federation::world::ObjectId;

use super::Hub;
use crate::config::{ConfigError, StoreConfig};

impl Hub {
    /// Opens the store before the world meets other nodes, and returns a line that describes it.
    pub fn open_store(&mut self, config: &StoreConfig) -> Result<String, ConfigError> {
        let store = Store::open(&config.path, &mut self.world, &mut self.resources);
        let totals = self.store.insert(store.map_err(|error| config.place.error(error))?.into()).keeper().totals();
        Ok(format!(
            "store: {} holds {} objects and {} resources",
            config.path.display(),
            totals.objects,
            totals.resources
        ))
    }

    /// Whether the world has the other nodes' objects and the store's.
    pub fn is_ready(&self) -> bool {
        self.has_met_others() && self.is_loaded()
    }

    /// Whether the world has all that was stored.
    pub fn is_loaded(&self) -> bool {
        self.store.as_ref().is_none_or(|store| store.keeper().is_loaded())
    }

    /// Adds a resource, and stores it whether or not any object names it.
    pub fn upload(&mut self, resource: Resource, now: Time) -> Result<ResourceId, ResourceError> {
        let id = self.resources.add(resource)?;
        self.store.iter_mut().for_each(|store| store.set_upload(id, self.resources.get(id), now));
        Ok(id)
    }

    /// Lets go of this node's copy of a resource, the stored one too, and says whether it had one.
    pub fn drop_resource(&mut self, id: ResourceId, now: Time) -> bool {
        self.store.iter_mut().for_each(|store| store.set_upload(id, None, now));
        self.resources.remove(id)
    }

    /// What to wait for before acknowledging the changes so far, which may be `about` one object.
    pub fn receipt(&mut self, about: Option<ObjectId>, now: Time) -> Option<Receipt> {
        Some(self.store.as_mut()?.receipt(&mut self.world, about, now))
    }

    /// Writes what is left, and closes the store.
    pub fn close_store(&mut self, now: Time) -> Result<(), StoreError> {
        self.store.take().map_or(Ok(()), |store| store.close(&mut self.world, &mut self.resources, now))
    }

    pub(super) fn tend_store(&mut self, now: Time) {
        let has_met = self.has_met_others();
        let Some(store) = &mut self.store else { return };
        let replica = self.federation.as_mut().map(|federation| &mut federation.replica);
        let company = match (has_met, self.sites.as_ref().is_none_or(|sites| sites.has_far_objects())) {
            (false, _) => Company::Awaited,
            (true, false) => Company::Expected(replica),
            (true, true) => Company::Met(replica),
        };
        store.on_time(&mut self.world, &mut self.resources, company, now);
    }
}
