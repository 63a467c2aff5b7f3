//! The Synthetic Environment family: smoke and weather, gridded fields, and objects such as craters and ditches.

use nom::Parser;

use crate::dis::error::Fault;
use crate::dis::wire::*;
use crate::dis::*;

layout! {
    /// A cloud, a plume or a flare, as geometry and state records.
    EnvironmentalProcess {
        process_id: EntityId,
        /// With a class in place of the country.
        environment_type: EntityType,
        model: EnvironmentModel,
        status: EnvironmentStatus,
        [record_count: u16 = records.len()]
        sequence_number: u16,
    } => {
        records: Vec<EnvironmentRecord> = |input| EnvironmentRecord::read_all(input, record_count),
    }

    /// Part of a field, such as wind or temperature, sampled on a grid.
    GriddedData {
        simulation_id: EntityId,
        field: GridField,
        pdu_number: u16,
        pdu_total: u16,
        coordinates: GridCoordinates,
        [axis_count: u8 = axes.len()]
        constancy: GridConstancy,
        environment_type: EntityType,
        orientation: [f32; 3],
        sample_time: ClockTime,
        /// In all the PDUs of the field.
        total_values: u32,
        [dimension: u8 = components.len()]
        padding: Padding<3>,
    } => {
        axes: Vec<GridAxis> = list(axis_count),
        /// One for a scalar field, and several for a vector field.
        components: Vec<GridComponent> = list(dimension),
    }

    /// One axis of a grid.
    GridAxis {
        domain_start: f64,
        domain_end: f64,
        domain_points: u16,
        interleaf: u8,
        axis_type: AxisType,
        [count: u16 = irregular.as_ref().map_or(usize::from(*regular_points), |axis| axis.values.len())]
        initial_index: u16,
    } => {
        /// The coordinates, unless `axis_type` is 0.
        irregular: Option<IrregularAxis> = |input| nom::Parser::parse(&mut nom::combinator::cond(axis_type.0 != 0, |input| irregular_axis(input, count)), input),
        padding: Fill<8> = Fill::read,
    } + {
        /// How many points of a regular axis this PDU has.
        regular_points: u16 = if irregular.is_none() { count } else { 0 },
    } ! {
        irregular: irregular.is_some() == (axis_type.0 != 0) => "must be given just when axis_type is not 0",
    }

    /// The values of one component of a field.
    GridComponent {
        sample_type: SampleType,
        representation: GridRepresentation,
    } => {
        content: GridValues = |input| grid_values(input, representation),
    } ! {
        content: content.suits(representation.0) => "is not in the form that representation names",
    }

    /// Grid values in an encoding that was agreed beforehand.
    OctetValues {} => {
        [count: u16 = values.len()]
        values: Vec<u8> = list(count),
        padding: Fill<2> = Fill::read,
    }

    /// Grid values as integers, with the scale and offset that restore them.
    ScaledValues {
        scale: f32,
        offset: f32,
    } => {
        [count: u16 = values.len()]
        values: Vec<u16> = list(count),
        padding: Fill<4> = Fill::read,
    }

    /// Grid values as they are.
    FloatValues {
        [count: u16 = values.len()]
        padding: Padding<2>,
    } => {
        values: Vec<f32> = list(count),
    }

    /// An object with one position, such as a crater.
    PointObjectState {
        object_id: EntityId,
        referenced_id: EntityId,
        update_number: u16,
        force: Force,
        modifications: u8,
        object_type: ObjectType,
        location: [f64; 3],
        orientation: [f32; 3],
        specific_appearance: u32,
        general_appearance: ObjectAppearance,
        padding: Padding<2>,
        requester: SimulationAddress,
        receiver: SimulationAddress,
        padding_2: Padding<4>,
    }

    /// An object made of segments, such as a ditch.
    LinearObjectState {
        object_id: EntityId,
        referenced_id: EntityId,
        update_number: u16,
        force: Force,
        [segment_count: u8 = segments.len()]
        requester: SimulationAddress,
        receiver: SimulationAddress,
        object_type: ObjectType,
    } => {
        segments: Vec<Segment> = list(segment_count),
    }

    /// One segment of a linear object.
    Segment {
        number: u8,
        modifications: u8,
        general_appearance: ObjectAppearance,
        specific_appearance: u32,
        location: [f64; 3],
        orientation: [f32; 3],
    } => {
        size: SegmentSize = SegmentSize::read,
        padding: Padding<4> = Read::read,
    }

    /// An object with an outline, such as a mined area.
    ArealObjectState {
        object_id: EntityId,
        referenced_id: EntityId,
        update_number: u16,
        force: Force,
        modifications: u8,
        object_type: ObjectType,
        specific_appearance: u32,
        general_appearance: ObjectAppearance,
        [point_count: u16 = points.len()]
        requester: SimulationAddress,
        receiver: SimulationAddress,
    } => {
        points: Vec<[f64; 3]> = list(point_count),
    }
}

choice! {
    /// The values of a [`GridComponent`].
    GridValues by u16 {
        0 => Octets(OctetValues),
        1 => Scaled(ScaledValues),
        2 => Floats(FloatValues),
    }
}

/// An unknown representation has no length, so it takes the rest of the PDU.
fn grid_values(input: Input<'_>, representation: GridRepresentation) -> Parsed<'_, GridValues> {
    GridValues::read_as(representation.0, input.rest.len(), input)
}

fields! {
    /// The coordinates of an axis with uneven spacing, as integers with the scale and offset that restore them.
    IrregularAxis { scale: f64 } { offset: f64 } { values: Vec<u16> };
}

fn irregular_axis(input: Input<'_>, count: u16) -> Parsed<'_, IrregularAxis> {
    (f64::read, f64::read, list(count))
        .map(|(scale, offset, values)| IrregularAxis { scale, offset, values })
        .parse(input)
}

impl Write for IrregularAxis {
    fn write(&self, out: &mut Writer<'_>) -> Result<(), Fault> {
        [self.scale, self.offset].write(out)?;
        self.values.write(out)
    }
}

fields! {
    /// A segment's size in metres. Versions before 7 carry whole metres up to 65,535, and round to those.
    SegmentSize { length: f32 } { width: f32 } { height: f32 } { depth: f32 };
}

impl SegmentSize {
    fn read(input: Input<'_>) -> Parsed<'_, Self> {
        let (input, [length, width, height, depth]) = if input.reading.pdu.version() >= 7 {
            Read::read(input)?
        } else {
            <[u16; 4]>::read.map(|metres| metres.map(f32::from)).parse(input)?
        };
        Ok((input, Self { length, width, height, depth }))
    }
}

impl Write for SegmentSize {
    fn write(&self, out: &mut Writer<'_>) -> Result<(), Fault> {
        let metres = [self.length, self.width, self.height, self.depth];
        if out.version >= 7 { metres.write(out) } else { metres.map(|metres| metres.round() as u16).write(out) }
    }
}
