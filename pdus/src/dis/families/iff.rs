//! The IFF PDU and its layers.

use nom::Parser;

use crate::dis::view::offset;
use crate::dis::wire::*;
use crate::dis::*;

/// A layer's number, information and length.
const LAYER_HEADER: usize = 4;

/// Layers 3 and 4 have one form for each role.
#[derive(Clone, Copy)]
pub(in crate::dis) enum Role {
    Transponder,
    Interrogator,
}

impl Role {
    fn of(system_type: IffSystemType, options: u8) -> Self {
        const INTERROGATOR_OPTION: u8 = 0x10;
        match system_type.0 {
            1 | 3 | 5 | 9..=11 => Self::Transponder,
            2 | 4 | 6..=8 => Self::Interrogator,
            // Combined systems say in each PDU which they are.
            _ if options & INTERROGATOR_OPTION != 0 => Self::Interrogator,
            _ => Self::Transponder,
        }
    }
}

layout! {
    /// The state of a transponder or an interrogator. The fixed part is layer 1.
    Iff {
        entity_id: EntityId,
        event_id: EventId,
        antenna_location: [f32; 3],
        system_type: IffSystemType,
        system_name: IffSystemName,
        system_mode: IffSystemMode,
        options: u8,
        /// Padding before version 7, as is the next field.
        system_designator: u8,
        system_data: u8,
        system_status: u8,
        data_field_1: u8,
        /// Bit n says that layer n is present. Senders get it wrong, so layers are read by their own headers.
        information_layers: u8,
        data_field_2: u8,
        /// The codes of modes 1, 2, 3/A, 4, C and S, or what else the system type puts there.
        parameters: [u16; 6],
    } => {
        layers: Vec<IffLayer> = whole_layers,
    } ! {
        layers: layers.iter().all(|layer| layer.content.suits((layer.number, Role::of(*system_type, *options))))
            => "must each have the content that their number and the system's role call for",
    }

    /// One of layers 2 to 5.
    IffLayer {
        number: u8,
        information: u8,
    } => {
        [length: u16 = LAYER_HEADER + size(content)]
        content: LayerContent = within(length, LAYER_HEADER, |input| layer_content(number, input)),
    }

    /// Layer 2: what the system emits.
    IffEmission {
        scan: BeamScan,
        operational_parameter_1: u8,
        operational_parameter_2: u8,
    } => {
        [signal_count: u16 = signals.len()]
        signals: Vec<IffSignal> = list(signal_count),
    }

    /// Layer 3 of a transponder.
    Mode5Transponder {
        reporting_simulation: SimulationAddress,
        status: u16,
        pin: u16,
        message_formats: u32,
        enhanced_mode_1: u16,
        national_origin: u16,
        supplemental_data: u8,
        navigation_source: NavigationSource,
        figure_of_merit: u8,
        padding: Padding<3>,
    } => {
        [record_count: u16 = records.len()]
        records: Vec<VariableRecord> = list(record_count),
    }

    /// Layer 3 of an interrogator.
    Mode5Interrogator {
        reporting_simulation: SimulationAddress,
        status: u8,
        padding: Padding<3>,
        message_formats: u32,
        interrogated_id: EntityId,
        padding_2: Padding<4>,
    } => {
        [record_count: u16 = records.len()]
        records: Vec<VariableRecord> = list(record_count),
    }

    /// Layer 4 of a transponder.
    ModeSTransponder {
        reporting_simulation: SimulationAddress,
        status: u16,
        levels_present: u8,
        domain: AircraftDomain,
        identification: [u8; 8],
        address: u32,
        identification_type: AircraftIdentificationType,
        dap_source: u8,
        altitude: u16,
        capability: CapabilityReport,
        padding: Padding<5>,
    } => {
        [record_count: u16 = records.len()]
        records: Vec<VariableRecord> = list(record_count),
    }

    /// Layer 4 of an interrogator.
    ModeSInterrogator {
        reporting_simulation: SimulationAddress,
        status: u8,
        padding: Padding<1>,
        levels_present: u8,
        padding_2: Padding<23>,
    } => {
        [record_count: u16 = records.len()]
        records: Vec<VariableRecord> = list(record_count),
    }

    /// Layer 5: data sent over the system's link.
    IffData {
        reporting_simulation: SimulationAddress,
        padding: Padding<2>,
        applicable_layers: u8,
        category: IffDataCategory,
        padding_2: Padding<2>,
    } => {
        [record_count: u16 = records.len()]
        records: Vec<VariableRecord> = list(record_count),
    }
}

record! {
    /// The signal of some of a system's modes.
    IffSignal {
        effective_radiated_power: f32,
        frequency: f32,
        pulse_group_frequency: f32,
        pulse_width: f32,
        burst_length: u32,
        applicable_modes: IffApplicableModes,
        system_data: [u8; 3],
    }
}

choice! {
    /// What follows an [`IffLayer`]'s header.
    LayerContent by (u8, Role) {
        (2, _) => Emission(IffEmission),
        (3, Role::Transponder) => Mode5Transponder(Mode5Transponder),
        (3, Role::Interrogator) => Mode5Interrogator(Mode5Interrogator),
        (4, Role::Transponder) => ModeSTransponder(ModeSTransponder),
        (4, Role::Interrogator) => ModeSInterrogator(ModeSInterrogator),
        (5, _) => Data(IffData),
    }
}

fn layer_content(number: u8, input: Input<'_>) -> Parsed<'_, LayerContent> {
    let system_type = input.reading.pdu.field(offset!(Iff.system_type)).unwrap_or_default();
    let options = input.reading.pdu.field(offset!(Iff.options)).unwrap_or_default();
    LayerContent::whole((number, Role::of(system_type, options))).parse(input)
}

/// Layers have no count, so whatever follows the last whole one is left as the PDU's trailing bytes.
fn whole_layers(input: Input<'_>) -> Parsed<'_, Vec<IffLayer>> {
    Ok(while_whole(input, usize::MAX))
}
