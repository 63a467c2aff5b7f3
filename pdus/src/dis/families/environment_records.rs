//! The geometry and state records of an Environmental Process. Locations are Earth-centred, and rates are per second.

use crate::dis::error::Fault;
use crate::dis::wire::*;
use crate::dis::*;

/// A record's type, length, index and padding.
const HEADER: usize = 8;

fields! {
    /// One geometry or state. Its length counts its header in version 7, and not before.
    EnvironmentRecord
    { record_type: EnvironmentRecordType }
    { index: u8 }
    { padding: Padding<1> }
    { content: EnvironmentContent }
    { padding_2: Fill<8> }
    {
        /// The length in bits that the sender declared, if it was not the one that the version calls for.
        wrong_length: Option<u16>
    };
}

fn record_bits(content_size: usize, version: u8) -> usize {
    8 * (content_size.next_multiple_of(8) + if version >= 7 { HEADER } else { 0 })
}

impl EnvironmentRecord {
    /// A known kind is read by its own size, and any other by its length.
    #[inline(always)]
    fn read(input: Input<'_>, length_counts_header: bool) -> Parsed<'_, Self> {
        let record = input.offset();
        let (input, record_type) = EnvironmentRecordType::read(input)?;
        let (input, length) = u16::read(input)?;
        let (input, index) = u8::read(input)?;
        let (input, padding) = Read::read(input)?;
        let declared = usize::from(length.div_ceil(8)).saturating_sub(if length_counts_header { HEADER } else { 0 });
        let (input, content) = field("content", EnvironmentContent::read_as(record_type.0, declared, input))?;
        let expected = record_bits(input.offset() - record - HEADER, input.reading.pdu.version());
        let wrong_length = (usize::from(length) != expected).then_some(length);
        input.reading.record.set(record);
        let (input, padding_2) = Fill::read(input)?;
        Ok((input, Self { record_type, index, padding, content, padding_2, wrong_length }))
    }

    /// Reads a list by its version's rule for lengths, or by the other version's if only that fits.
    pub(super) fn read_all(input: Input<'_>, count: u16) -> Parsed<'_, Vec<Self>> {
        let read = |counts_header| {
            read_each(
                input,
                count.into(),
                HEADER,
                #[inline(always)]
                |input| Self::read(input, counts_header),
            )
        };
        usual_unless_only_other_fits(read(input.reading.pdu.version() >= 7), || read(input.reading.pdu.version() < 7))
    }
}

impl Write for EnvironmentRecord {
    fn write(&self, out: &mut Writer<'_>) -> Result<(), Fault> {
        let start = out.offset();
        if !self.content.suits(self.record_type.0) {
            return Err(
                Fault::new(start, Problem::Invalid("is not of the kind that record_type names")).within("content")
            );
        }
        let length = self.wrong_length.map_or_else(|| record_bits(size(&self.content), out.version), usize::from);
        self.record_type.write(out)?;
        narrow::<u16>(length, "length", out.offset())?.write(out)?;
        self.index.write(out)?;
        self.padding.write(out)?;
        self.content.write(out)?;
        out.record = start;
        self.padding_2.write(out).map_err(|fault| fault.within("padding_2"))
    }
}

choice! {
    /// What follows an [`EnvironmentRecord`]'s header.
    EnvironmentContent by u32 {
        0x100 => Combic(CombicState),
        0x103 => Flare(FlareState),
        0x1_0000 | 0xd_0000 => Sphere(Sphere),
        0x5_0000 => Uniform(UniformGeometry),
        0xa_0000 => Point(Point),
        0xc_0000 => Line(Line),
        0x10_0000 => Ellipsoid(Ellipsoid),
        0x30_0000 => Cone(Cone),
        0x50_0000 | 0x500_0000 => Cuboid(Cuboid),
        0xa00_0000 => MovingPoint(MovingPoint),
        0xc00_0000 => MovingLine(MovingLine),
        0xd00_0000 => MovingSphere(MovingSphere),
        0x1000_0000 => MovingEllipsoid(MovingVolume),
        0x3000_0000 => MovingCone(MovingCone),
        0x5000_0000 => MovingCuboid(MovingVolume),
        0x6000_0000 => GaussianPlume(GaussianPlume),
        0x7000_0000 => GaussianPuff(GaussianPuff),
    }
}

record! {
    /// The state of a cloud in the COMBIC obscuration model.
    CombicState {
        time_since_creation: u32,
        source: EntityType,
        source_count: u32,
        geometry_index: u16,
        padding: Padding<2>,
        source_type: u32,
        barrage_rate: f32,
        barrage_duration: f32,
        barrage_crosswind_length: f32,
        barrage_downwind_length: f32,
        detonation_velocity: [f32; 3],
    }

    /// The state of a flare.
    FlareState {
        time_since_creation: u32,
        source: EntityType,
        intensity: u32,
        source_count: u32,
        geometry_index: u16,
    }

    /// A geometry that fills all space.
    UniformGeometry {
        padding: Padding<1>,
    }

    /// A point.
    Point {
        location: [f64; 3],
    }

    /// A point that moves.
    MovingPoint {
        location: [f64; 3],
        velocity: [f32; 3],
    }

    /// A straight line.
    Line {
        start: [f64; 3],
        end: [f64; 3],
    }

    /// A line whose ends move.
    MovingLine {
        start: [f64; 3],
        end: [f64; 3],
        start_velocity: [f32; 3],
        end_velocity: [f32; 3],
    }

    /// A sphere, or the sphere that bounds the other records.
    Sphere {
        center: [f64; 3],
        radius: f32,
    }

    /// A sphere that moves and grows.
    MovingSphere {
        center: [f64; 3],
        radius: f32,
        radius_rate: f32,
        velocity: [f32; 3],
        angular_velocity: [f32; 3],
    }

    /// An ellipsoid.
    Ellipsoid {
        center: [f64; 3],
        sigma: [f32; 3],
        orientation: [f32; 3],
    }

    /// A rectangular volume, located by a corner or by its centre according to the record's type.
    Cuboid {
        location: [f64; 3],
        size: [f32; 3],
        orientation: [f32; 3],
    }

    /// An ellipsoid or a rectangular volume that moves and grows.
    MovingVolume {
        location: [f64; 3],
        size: [f32; 3],
        size_rate: [f32; 3],
        orientation: [f32; 3],
        velocity: [f32; 3],
        angular_velocity: [f32; 3],
    }

    /// A cone.
    Cone {
        vertex: [f64; 3],
        orientation: [f32; 3],
        height: f32,
        peak_angle: f32,
    }

    /// A cone that moves and grows.
    MovingCone {
        vertex: [f64; 3],
        orientation: [f32; 3],
        velocity: [f32; 3],
        angular_velocity: [f32; 3],
        height: f32,
        height_rate: f32,
        peak_angle: f32,
        peak_angle_rate: f32,
    }

    /// A plume from a steady source.
    GaussianPlume {
        source: [f64; 3],
        orientation: [f32; 3],
        /// Length, width and height.
        size: [f32; 3],
        size_rate: [f32; 3],
        leading_edge_height: f32,
        leading_edge_velocity: [f32; 3],
    }

    /// A puff from one burst.
    GaussianPuff {
        location: [f64; 3],
        origin: [f64; 3],
        sigma: [f32; 3],
        sigma_rate: [f32; 3],
        orientation: [f32; 3],
        velocity: [f32; 3],
        angular_velocity: [f32; 3],
        centroid_height: f32,
    }
}
