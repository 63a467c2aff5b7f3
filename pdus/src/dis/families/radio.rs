//! The Radio Communications family: radios and intercoms.

use crate::dis::wire::*;
use crate::dis::*;

enumerations! {
    /// How a signal's data is encoded.
    Encoding(u16);
}

impl Encoding {
    /// 0 for audio, 1 for raw binary, 2 for application-specific data and 3 for an index into a database.
    pub const fn class(self) -> u8 {
        (self.0 >> 14) as u8
    }

    /// The codec of audio, or else the number of data-link messages.
    pub const fn detail(self) -> u16 {
        self.0 & 0x3fff
    }
}

layout! {
    /// The state of a radio's transmitter.
    Transmitter {
        entity_id: EntityId,
        radio_number: u16,
        /// Before version 7 the last three numbers are a nomenclature's version and its two bytes.
        radio_type: EntityType,
        state: TransmitState,
        input_source: InputSource,
        [parameter_count: u16 = parameters.len() + usize::from(*version_6_padding)]
        antenna_location: [f64; 3],
        relative_antenna_location: [f32; 3],
        pattern_type: AntennaPatternType,
        [pattern_length: u16 = size(pattern)]
        /// In hertz.
        frequency: u64,
        bandwidth: f32,
        /// In dBm.
        power: f32,
        /// Bits for frequency hopping, pseudo-noise and time hopping.
        spread_spectrum: u16,
        major_modulation: MajorModulation,
        modulation_detail: u16,
        system: RadioSystem,
        crypto_system: CryptoSystem,
        crypto_key: u16,
        [modulation_length: u8 = size(modulation)]
        padding: Padding<3>,
    } => {
        modulation: Modulation = within(modulation_length, 0, Modulation::whole(system.0)),
        pattern: AntennaPattern = within(pattern_length, 0, AntennaPattern::whole(pattern_type.0)),
        /// Only in version 7.
        parameters: Vec<VariableRecord> = |input| transmitter_parameters(parameter_count, input),
    } + {
        /// What an earlier version had in the padding where version 7 counts the parameters.
        version_6_padding: u16 = if parameters.is_empty() { parameter_count } else { 0 },
    } ! {
        modulation: modulation.suits(system.0) => "is not that of the radio's system",
        pattern: pattern.suits(pattern_type.0) => "is not of the kind that pattern_type names",
    }

    /// A piece of what a radio or an intercom transmits.
    Signal {
        entity_id: EntityId,
        /// In an Intercom Signal, the intercom's number.
        radio_number: u16,
        encoding: Encoding,
        data_link: DataLinkType,
        /// In samples a second, or bits a second for data.
        sample_rate: u32,
        [length: u16 = bit_length(data, *unused_bits)]
        samples: u16,
    } => {
        data: Vec<u8> = bits(length),
        padding: Fill<4> = Fill::read,
    } + {
        /// How many bits of the last byte are not part of the data.
        unused_bits: u8 = unused_bits_of(length),
    }

    /// The state of a radio's receiver.
    Receiver {
        entity_id: EntityId,
        radio_number: u16,
        state: ReceiverState,
        padding: Padding<2>,
        /// In dBm.
        power: f32,
        transmitter_id: EntityId,
        transmitter_radio_number: u16,
    }

    /// Connects an intercom to a channel, or gives its state.
    IntercomControl {
        control_type: IntercomControlType,
        channel_type: u8,
        source_id: EntityId,
        source_number: u16,
        source_line: u8,
        priority: u8,
        line_state: LineState,
        command: IntercomCommand,
        master_id: EntityId,
        master_number: u16,
        master_channel: u16,
    } => {
        [length: u32 = size(parameters)]
        parameters: Vec<IntercomParameter> = within(length, 0, to_the_end),
    }

    /// A destination or a group of an intercom.
    IntercomParameter {
        record_type: IntercomRecordType,
    } => {
        [length: u16 = size(content)]
        content: IntercomContent = within(length, 0, IntercomContent::whole(record_type.0)),
    } ! {
        content: content.suits(record_type.0) => "is not of the kind that record_type names",
    }

    /// An antenna that radiates in one beam. Angles are in radians.
    BeamPattern {
        direction: [f32; 3],
        azimuth_width: f32,
        elevation_width: f32,
        reference_system: ReferenceSystem,
        padding: Padding<3>,
        e_z: f32,
        e_x: f32,
        phase: f32,
    } => {
        padding_2: Fill<8> = Fill::read,
    }

    /// The modulation parameters of a CCTT SINCGARS radio.
    Sincgars {
        net_id: u16,
        hop_set: u16,
        lockout_set: u16,
        start_of_message: u8,
        padding: Padding<1>,
        /// In seconds.
        time_offset: u32,
        security_key: u16,
        clear_channel: u8,
    } => {
        padding_2: Fill<8> = Fill::read,
    }
}

fn transmitter_parameters(count: u16, input: Input<'_>) -> Parsed<'_, Vec<VariableRecord>> {
    nom::Parser::parse(&mut list(if input.reading.pdu.version() >= 7 { count } else { 0 }), input)
}

impl Transmitter {
    /// Version 7 wants the modulation parameters and the antenna pattern in multiples of 64 bits.
    pub(in crate::dis) fn pad_to_64_bits(&mut self) {
        let pad = |bytes: &mut Vec<u8>| bytes.resize(bytes.len().next_multiple_of(8), 0);
        match &mut self.modulation {
            Modulation::Sincgars(sincgars) => sincgars.padding_2 = Fill::default(),
            Modulation::Bytes(bytes) => pad(bytes),
            Modulation::HaveQuick(_) | Modulation::Jtids(_) => {}
        }
        match &mut self.pattern {
            AntennaPattern::Beam(beam) => beam.padding_2 = Fill::default(),
            AntennaPattern::Bytes(bytes) => pad(bytes),
        }
    }
}

record! {
    /// The modulation parameters of a HAVE QUICK radio at basic fidelity.
    HaveQuick {
        net_id: u16,
        word_of_day_index: u16,
        padding: Padding<4>,
        time_of_day: u32,
        padding_2: Padding<4>,
    }

    /// The modulation parameters of a Link 16 terminal.
    Jtids {
        time_slot_allocation: u8,
        primary_mode: u8,
        secondary_mode: u8,
        synchronization_state: u8,
        network_synchronization_id: u32,
    }

    /// One intercom that a source talks to.
    IntercomDestination {
        entity_id: EntityId,
        number: u16,
        line: u8,
        priority: u8,
        command: LineCommand,
        padding: Padding<1>,
    }

    /// The groups that a source talks to.
    IntercomGroupDestination {
        /// One bit for each group.
        groups: u32,
        priority: u8,
        command: LineCommand,
        padding: Padding<2>,
    }

    /// The groups that an intercom belongs to.
    IntercomGroupAssignment {
        groups: u32,
        entity_id: EntityId,
        number: u16,
        line: u8,
        padding: Padding<3>,
    }
}

choice! {
    /// The modulation parameters of a [`Transmitter`], by its radio system.
    Modulation by u16 {
        2..=4 => HaveQuick(HaveQuick),
        6 => Sincgars(Sincgars),
        8 => Jtids(Jtids),
    }

    /// The antenna pattern of a [`Transmitter`].
    AntennaPattern by u16 {
        1 => Beam(BeamPattern),
    }

    /// What follows an [`IntercomParameter`]'s length.
    IntercomContent by u16 {
        1 => Destination(IntercomDestination),
        2 => GroupDestination(IntercomGroupDestination),
        3 => GroupAssignment(IntercomGroupAssignment),
    }
}
