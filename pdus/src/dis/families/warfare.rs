//! The Warfare family: weapons and their effects.

use serde::{Deserialize, Serialize};

use crate::dis::error::Fault;
use crate::dis::wire::json::as_serde;
use crate::dis::wire::{Input, Parsed, Read, Write, Writer, layout, list, record};
use crate::dis::*;

record! {
    /// A burst of munitions: the only descriptor before version 7.
    MunitionDescriptor {
        munition_type: EntityType,
        warhead: Warhead,
        fuse: Fuse,
        quantity: u16,
        /// In rounds a minute.
        rate: u16,
    }

    /// Chaff, a flare or a decoy.
    ExpendableDescriptor {
        expendable_type: EntityType,
        padding: Padding<8>,
    }

    /// An explosion of something other than a munition.
    ExplosionDescriptor {
        exploding_type: EntityType,
        material: ExplosiveMaterial,
        padding: Padding<2>,
        /// In kilograms of TNT.
        force: f32,
    }
}

/// What was fired or has detonated. In version 7 the header's status says which kind it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Descriptor {
    Munition(MunitionDescriptor),
    Expendable(ExpendableDescriptor),
    /// Only in a Detonation.
    Explosion(ExplosionDescriptor),
}
as_serde!(Descriptor);

impl Default for Descriptor {
    fn default() -> Self {
        Self::Munition(MunitionDescriptor::default())
    }
}

impl Descriptor {
    const EXPENDABLE: u8 = 0x10;
    const EXPLOSION: u8 = 0x20;

    /// The type of the munition, the expendable or the exploding object.
    pub const fn entity_type(&self) -> EntityType {
        match self {
            Self::Munition(munition) => munition.munition_type,
            Self::Expendable(expendable) => expendable.expendable_type,
            Self::Explosion(explosion) => explosion.exploding_type,
        }
    }

    /// The nearest that version 6 can say: another kind becomes one munition of the same type.
    pub fn to_munition(&self) -> MunitionDescriptor {
        match *self {
            Self::Munition(munition) => munition,
            _ => MunitionDescriptor { munition_type: self.entity_type(), quantity: 1, ..Default::default() },
        }
    }

    /// The status bits that announce this kind.
    pub(in crate::dis) const fn indicator(&self) -> u8 {
        match self {
            Self::Munition(_) => 0,
            Self::Expendable(_) => Self::EXPENDABLE,
            Self::Explosion(_) => Self::EXPLOSION,
        }
    }

    /// The kind that a version 7 status announces. The one value that is not defined is read as a munition.
    pub(in crate::dis) const fn indicator_in(status: u8, pdu_type: PduType) -> u8 {
        match (pdu_type, status & (Self::EXPENDABLE | Self::EXPLOSION)) {
            (PduType::FIRE, bits) => bits & Self::EXPENDABLE,
            (_, bits @ (Self::EXPENDABLE | Self::EXPLOSION)) => bits,
            _ => 0,
        }
    }

    fn read(input: Input<'_>) -> Parsed<'_, Self> {
        use nom::Parser;
        match Self::indicator_in(input.reading.pdu.status(), input.reading.pdu.pdu_type()) {
            Self::EXPENDABLE => Read::read.map(Self::Expendable).parse(input),
            Self::EXPLOSION => Read::read.map(Self::Explosion).parse(input),
            _ => Read::read.map(Self::Munition).parse(input),
        }
    }
}

impl Write for Descriptor {
    fn write(&self, out: &mut Writer<'_>) -> Result<(), Fault> {
        match self {
            Self::Munition(munition) => munition.write(out),
            Self::Expendable(expendable) => expendable.write(out),
            Self::Explosion(explosion) => explosion.write(out),
        }
    }
}

layout! {
    /// A weapon was fired, or an expendable released.
    Fire {
        firing_id: EntityId,
        target_id: EntityId,
        /// The munition's own id, if it is tracked as an entity.
        munition_id: EntityId,
        event_id: EventId,
        fire_mission: u32,
        /// Earth-centred, in metres.
        location: [f64; 3],
    } => {
        descriptor: Descriptor = Descriptor::read,
        velocity: [f32; 3] = Read::read,
        /// In metres.
        range: f32 = Read::read,
    }

    /// A munition has hit or burst, or something else has exploded.
    Detonation {
        firing_id: EntityId,
        target_id: EntityId,
        munition_id: EntityId,
        event_id: EventId,
        velocity: [f32; 3],
        /// Earth-centred, in metres.
        location: [f64; 3],
    } => {
        descriptor: Descriptor = Descriptor::read,
        /// In the target's body axes.
        relative_location: [f32; 3] = Read::read,
        result: DetonationResult = Read::read,
        [parameter_count: u8 = parameters.len()]
        padding: Padding<2> = Read::read,
        parameters: Vec<VariableParameter> = list(parameter_count),
    }

    /// A laser or microwave weapon is firing.
    DirectedEnergyFire {
        firing_id: EntityId,
        event_id: EventId,
        munition_type: EntityType,
        start_time: ClockTime,
        /// In seconds.
        cumulative_time: f32,
        aperture_location: [f32; 3],
        aperture_diameter: f32,
        wavelength: f32,
        padding: Padding<4>,
        pulse_repetition_frequency: f32,
        pulse_width: f32,
        flags: EnergyFireFlags,
        pulse_shape: PulseShape,
        padding_2: Padding<7>,
    } => {
        [record_count: u16 = records.len()]
        records: Vec<VariableRecord> = list(record_count),
    }

    /// The damage that an entity has taken, component by component.
    EntityDamageStatus {
        entity_id: EntityId,
        padding: Padding<4>,
    } => {
        [record_count: u16 = records.len()]
        records: Vec<VariableRecord> = list(record_count),
    }
}

impl Detonation {
    /// After the descriptor, the relative location and the result.
    pub(in crate::dis) const PARAMETER_COUNT_AT: usize =
        Header::LENGTH + Self::LEAST + MunitionDescriptor::LEAST + <[f32; 3]>::LEAST + DetonationResult::LEAST;
    pub(in crate::dis) const PARAMETERS_AT: usize = Self::PARAMETER_COUNT_AT + u8::LEAST + Padding::<2>::LEAST;
}
