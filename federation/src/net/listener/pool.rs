//! Hearing hundreds of groups with a few sockets.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use socket2::{InterfaceIndexOrAddress, SockRef};

use super::{Endpoint, Listener};
use crate::net::NetError;

/// What Linux allows one socket unless `net.ipv4.igmp_max_memberships` is changed.
const GROUPS_PER_SOCKET: usize = 20;

impl Listener {
    /// Hears exactly these groups besides the listener's own, on its port and interface.
    ///
    /// They share wildcard sockets, which also take unicast to the port, so the port must be the caller's own.
    /// After an error some of the groups are heard, and the call may be repeated.
    pub fn hear_pool(&mut self, groups: &BTreeSet<IpAddr>) -> Result<(), NetError> {
        let index = self.interface().map_or(0, |it| it.index);
        let mut missing = groups.clone();
        for endpoint in &mut self.endpoints {
            for group in std::mem::take(&mut endpoint.pool) {
                if missing.remove(&group) {
                    endpoint.pool.push(group);
                } else {
                    // It fails only if the membership has gone with its interface.
                    let _ = endpoint.set_membership(group, index, false);
                }
            }
        }
        missing.into_iter().try_for_each(|group| self.add_to_pool(group, index))
    }

    fn add_to_pool(&mut self, group: IpAddr, index: u32) -> Result<(), NetError> {
        let with_room = |it: &&mut Endpoint| it.address.ip().is_unspecified() && it.pool.len() < GROUPS_PER_SOCKET;
        if self.endpoints.iter_mut().filter(with_room).any(|it| it.set_membership(group, index, true).is_ok()) {
            return Ok(());
        }
        let any = if group.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
        let address = SocketAddr::new(any, self.local_address().port());
        let mut endpoint = Endpoint::open(address, self.interface(), true, self.options)?;
        endpoint.join(group, index)?;
        self.endpoints.push(endpoint);
        Ok(())
    }
}

impl Endpoint {
    pub(super) fn join(&mut self, group: IpAddr, index: u32) -> Result<(), NetError> {
        self.set_membership(group, index, true)
            .map_err(|cause| NetError::System { action: format!("join the group {group}"), cause })
    }

    fn set_membership(&mut self, group: IpAddr, index: u32, is_member: bool) -> io::Result<()> {
        let (socket, interface) = (SockRef::from(&*self.socket), InterfaceIndexOrAddress::Index(index));
        match (group, is_member) {
            (IpAddr::V4(group), true) => socket.join_multicast_v4_n(&group, &interface),
            (IpAddr::V4(group), false) => socket.leave_multicast_v4_n(&group, &interface),
            (IpAddr::V6(group), true) => socket.join_multicast_v6(&group, index),
            (IpAddr::V6(group), false) => socket.leave_multicast_v6(&group, index),
        }?;
        self.pool.extend(is_member.then_some(group));
        Ok(())
    }
}
