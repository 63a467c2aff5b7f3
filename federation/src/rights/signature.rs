//! What users sign. Signatures are further values of an object, so they go wherever its values do.

use super::{User, UserKey};
use crate::rpr::Encoding;
use crate::schema::{AttributeId, ClassId};
use crate::vocabulary::attribute::{ARGUMENTS, PARENT, RULES, RUNS_ON, SCRIPT};
use crate::world::{ObjectId, Owner};

/// The value that holds an object's warrants, one after another.
pub(crate) const WARRANTS: AttributeId = AttributeId::of("simfed warrants");

/// The value that holds an attribute's seal. It has the attribute's owner.
#[inline]
pub(crate) const fn seal_of(attribute: AttributeId) -> AttributeId {
    AttributeId(!attribute.0)
}

/// Whether an attribute is sealed outside protected subtrees too: it attaches code, or may come to bear on rights.
#[inline]
pub fn is_always_signed(attribute: AttributeId) -> bool {
    matches!(attribute, PARENT | RULES | SCRIPT | RUNS_ON | ARGUMENTS)
}

fn digest(context: &str, object: ObjectId, parts: &[&[u8]]) -> [u8; 32] {
    let (mut hasher, mut id) = (blake3::Hasher::new_derive_key(context), Vec::new());
    object.put(&mut id);
    parts.iter().fold(hasher.update(&id), |hasher, part| hasher.update(part)).finalize().into()
}

/// A user's signature on one value of one object.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seal {
    pub user: User,
    /// It rises with each value of the attribute, so that old rules cannot be played again.
    pub serial: u64,
    signature: [u8; 64],
}

impl Seal {
    pub fn new(key: &UserKey, object: ObjectId, attribute: AttributeId, value: &[u8], serial: u64) -> Self {
        Self { user: key.user(), serial, signature: key.sign(&Self::digest(object, attribute, value, serial)) }
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (user, rest) = bytes.split_first_chunk()?;
        let (serial, signature) = rest.split_first_chunk()?;
        Some(Self { user: User(*user), serial: u64::from_be_bytes(*serial), signature: signature.try_into().ok()? })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [&self.user.0[..], &self.serial.to_be_bytes(), &self.signature].concat()
    }

    pub fn fits(&self, object: ObjectId, attribute: AttributeId, value: &[u8]) -> bool {
        self.user.has_signed(&Self::digest(object, attribute, value, self.serial), &self.signature)
    }

    fn digest(object: ObjectId, attribute: AttributeId, value: &[u8], serial: u64) -> [u8; 32] {
        digest("simfed seal 1", object, &[&attribute.0.to_be_bytes(), &serial.to_be_bytes(), value])
    }
}

/// What a warrant is for: an owner as the protocol writes it, or 3, a class and four zeros for an attribute set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject([u8; 13]);

impl Subject {
    fn new(kind: u8, wide: u64, narrow: u32) -> Self {
        Self([&[kind][..], &wide.to_be_bytes(), &narrow.to_be_bytes()].concat().try_into().expect("1 + 8 + 4"))
    }
}

impl From<Owner> for Subject {
    fn from(owner: Owner) -> Self {
        match owner {
            Owner::Nobody { custodian } => Self::new(0, custodian.0, 0),
            Owner::Simulator(it) => Self::new(1, 0, u32::from(it.site) << 16 | u32::from(it.application)),
            Owner::Federate(federate) => Self::new(2, federate.node.0, federate.number),
        }
    }
}

impl From<ClassId> for Subject {
    fn from(set: ClassId) -> Self {
        Self::new(3, set.0, 0)
    }
}

/// A user's word that an owner may hold attributes of one object, or that the object may carry an attribute set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Warrant {
    pub subject: Subject,
    pub user: User,
    signature: [u8; 64],
}

impl Warrant {
    const LENGTH: usize = 13 + 32 + 64;

    pub fn new(key: &UserKey, object: ObjectId, subject: Subject) -> Self {
        Self { subject, user: key.user(), signature: key.sign(&Self::digest(object, subject)) }
    }

    pub fn read_all(bytes: &[u8]) -> impl Iterator<Item = Self> + Clone {
        bytes.chunks_exact(Self::LENGTH).filter_map(|bytes| {
            let (subject, rest) = bytes.split_first_chunk()?;
            let (user, signature) = rest.split_first_chunk()?;
            Some(Self { subject: Subject(*subject), user: User(*user), signature: signature.try_into().ok()? })
        })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [&self.subject.0[..], &self.user.0, &self.signature].concat()
    }

    pub fn fits(&self, object: ObjectId) -> bool {
        self.user.has_signed(&Self::digest(object, self.subject), &self.signature)
    }

    fn digest(object: ObjectId, subject: Subject) -> [u8; 32] {
        digest("simfed warrant 1", object, &[&subject.0])
    }
}
