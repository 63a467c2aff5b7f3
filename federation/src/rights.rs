//! Users, their keys and signatures, and the rules of a protected subtree. `docs/rights.md` is the manual.
//!
//! The [world](crate::world::World::act_as) applies them, to its own federates and to what other nodes send.
//!
//! ```
//! use simfed_federation::rights::{Right, Rules, UserKey};
//! use simfed_federation::time::Time;
//! use simfed_federation::vocabulary::{class, typed};
//! use simfed_federation::world::{NodeId, Registration, World};
//!
//! let (mut world, now) = (World::new(NodeId::random()), Time::ZERO);
//! let (alice, bob) = (UserKey::generate(), UserKey::generate().user());
//! let rules = Rules { administer: vec![alice.user()], extend: vec![bob], ..Rules::default() };
//!
//! let builder = world.join("builder");
//! world.act_as(builder, Some(alice));
//! world.publish(builder, class::NODE, None)?;
//! world.publish(builder, class::RIGHTS, None)?;
//! let range = world.register(builder, Registration::of(class::NODE), now)?;
//! world.attach(builder, range, class::RIGHTS, now)?;
//! world.update(builder, range, &[(typed::RULES.id, &typed::RULES.encode(&rules))], now, now)?;
//!
//! assert!(world.permits(bob, range, Right::Extend) && !world.permits(bob, range, Right::Change));
//! # Ok::<(), simfed_federation::world::WorldError>(())
//! ```

mod signature;
mod user;

pub use signature::is_always_signed;
pub(crate) use signature::{Seal, Subject, WARRANTS, Warrant, seal_of};
pub use user::{KeyError, User, UserKey};

/// What a user may do in a protected subtree. Each right includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    /// Add children, and go on changing those.
    Extend,
    /// Update, acquire and delete objects, and attach attribute sets to them.
    Change,
    /// Change the rules.
    Administer,
}

impl std::fmt::Display for Right {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(["extend", "change", "administer"][*self as usize])
    }
}

/// Who may do what to an object and all below it. With no administrator they protect nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub extend: Vec<User>,
    pub change: Vec<User>,
    pub administer: Vec<User>,
}

impl Rules {
    pub fn allow(&self, user: User, right: Right) -> bool {
        [&self.extend, &self.change, &self.administer][right as usize..].iter().any(|users| users.contains(&user))
    }
}
