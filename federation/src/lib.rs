//! The shared simulation world: schema, objects, motion, interest and the UDP transport.
//!
//! A simulator needs only [`federate`], which runs a node on a thread of its own. The rest is for programs that drive a
//! world themselves, as the gateway does. Its protocol logic has no sockets and no clock: it is given the
//! [time](time::Time), and says when it next needs a turn.
//!
//! | To | Start at |
//! |---|---|
//! | Join a federation, publish and subscribe | [`federate`] |
//! | Hold objects and their owners, for several federates | [`world`] |
//! | Keep that world the same as other nodes' | [`replication`], and [`link`] for its sockets |
//! | Load FOMs, and turn values into JSON | [`schema`], and [`rpr`] and [`vocabulary`] for the built-in classes |
//! | Choose objects and PDUs | [`filter`] |
//! | Dead-reckon, and convert coordinates | [`motion`] and [`geodesy`] |
//! | Protect a subtree | [`rights`] |
//! | Share scripts and models | [`resources`] |
//! | Keep objects in a file | `store`, with the feature of that name |
//! | Run Luau scripts on objects | `codelets`, with the feature of that name |

pub mod cache;
pub mod cells;
pub mod coastlines;
#[cfg(feature = "codelets")]
pub mod codelets;
pub mod deadlines;
pub mod federate;
pub mod filter;
pub mod geodesy;
pub mod link;
pub mod motion;
pub mod net;
pub mod replication;
pub mod resources;
pub mod rights;
pub mod rpr;
pub mod schema;
pub mod sender_clock;
#[cfg(feature = "store")]
pub mod store;
pub mod tables;
pub mod text;
pub mod time;
pub mod vocabulary;
pub mod world;
