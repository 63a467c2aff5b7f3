//! Adding and fetching resources.

use std::task::Poll;

use super::waiting::block_on;
use super::{Federate, Result};
use crate::resources::{Bytes, Resource, ResourceId};

impl Federate {
    /// Keeps a script, model or FOM module, and serves it to any node that asks for its id.
    pub fn add_resource(&self, bytes: impl Into<Bytes>) -> Result<ResourceId> {
        let resource = Resource::new(bytes.into());
        self.shared.change(|node, _| Ok(node.resources.add(resource)?))
    }

    /// The resource if it is here. Otherwise it is fetched, and a later call gives it or says why not.
    pub fn resource(&self, id: ResourceId) -> Result<Option<Bytes>> {
        self.shared.change(|node, _| match node.resources.fetch(id) {
            Poll::Ready(outcome) => Ok(Some(outcome?)),
            Poll::Pending => Ok(None),
        })
    }

    /// Waits for a resource.
    pub async fn fetch_resource(&self, id: ResourceId) -> Result<Bytes> {
        self.resource(id)?;
        let outcome = self.shared.until(|node| match node.resources.fetch(id) {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending => None,
        });
        Ok(outcome.await??)
    }

    /// The same, blocking.
    pub fn wait_for_resource(&self, id: ResourceId) -> Result<Bytes> {
        block_on(self.fetch_resource(id))
    }
}
