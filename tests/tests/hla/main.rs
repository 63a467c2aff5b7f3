//! The RTI, as federates meet it over real sockets.

mod declaration;
mod federation;
mod fleet;
mod mom;
mod mom_interactions;
mod object;
mod ownership;
mod regions;
mod saving;
mod session;
mod session_transports;
mod support;
mod synchronization;
mod time;
mod world;
mod world_families;
mod world_ownership;
