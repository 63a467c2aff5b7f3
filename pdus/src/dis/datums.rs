//! The values that management PDUs carry: datums, record sets and clock times.

use nom::Parser;

use super::error::Fault;
use super::wire::json::Json;
use super::wire::*;
use super::*;

record! {
    /// A time of day, real or simulated.
    ClockTime {
        /// Since 1970, in UTC.
        hour: u32,
        past_hour: Timestamp,
    }

    /// A value of 32 bits, whose type depends on its id.
    FixedDatum {
        id: VariableRecordType,
        value: u32,
    }
}

/// A variable datum's id and length.
const DATUM_HEADER_BITS: u32 = 64;

layout! {
    /// The two lists of datums that end a management PDU.
    Datums {} => {
        [fixed_count: u32 = fixed.len()]
        [variable_count: u32 = variable.len()]
        fixed: Vec<FixedDatum> = list(fixed_count),
        variable: Vec<VariableDatum> = |input| variable_datums(input, variable_count),
    }

    /// The ids of the datums that a query asks for.
    DatumIds {} => {
        [fixed_count: u32 = fixed.len()]
        [variable_count: u32 = variable.len()]
        fixed: Vec<VariableRecordType> = list(fixed_count),
        variable: Vec<VariableRecordType> = list(variable_count),
    }

    /// A value of any length, whose type depends on its id.
    VariableDatum {
        id: VariableRecordType,
    } => {
        [length: u32 = bit_length(value, *unused_bits) + usize::from(*length_counts_header) * DATUM_HEADER_BITS as usize]
        value: Vec<u8> = bits(length),
        padding: Fill<8> = Fill::read,
    } + {
        /// How many bits of the last byte are not part of the value.
        unused_bits: u8 = unused_bits_of(length),
        /// The sender counted the datum's id and length in its length, against the standard.
        length_counts_header: bool = false,
    }

    /// Records of one kind and one size.
    RecordSet {
        id: VariableRecordType,
        serial_number: u32,
    } => {
        padding: Since7Padding = Since7Padding::read,
        [length: u16 = records.first().map_or(usize::from(*length_when_empty), |first| bit_length(first, *unused_bits))]
        [count: u16 = records.len()]
        records: Vec<Vec<u8>> = |input| equal_records(input, length, count),
        padding_2: Fill<8, 0, 4> = Fill::read,
    } + {
        /// How many bits of each record's last byte are not part of it.
        unused_bits: u8 = if count == 0 { 0 } else { unused_bits_of(length) },
        /// The record length, in bits, that a set without records declares.
        length_when_empty: u16 = if count == 0 { length } else { 0 },
    } ! {
        records: records.iter().all(|record| !record.is_empty() && record.len() == records[0].len())
            => "must be of one length, and not empty",
    }
}

impl VariableDatum {
    /// A datum in the standard's form.
    pub fn new(id: VariableRecordType, value: impl Into<Vec<u8>>) -> Self {
        Self { id, value: value.into(), ..Self::default() }
    }

    fn read_counting_header(input: Input<'_>) -> Parsed<'_, Self> {
        let record = input.offset();
        let length = u32::read.map_opt(|length| length.checked_sub(DATUM_HEADER_BITS));
        let (input, (id, length)) = (Read::read, length).parse(input)?;
        input.reading.record.set(record);
        let (input, (value, padding)) = (bits(length), Fill::read).parse(input)?;
        Ok((input, Self { id, value, padding, unused_bits: unused_bits_of(length), length_counts_header: true }))
    }
}

/// Reads the datums that end a PDU, by the standard or else with lengths that count their own header.
#[inline]
pub(super) fn variable_datums(input: Input<'_>, count: u32) -> Parsed<'_, Vec<VariableDatum>> {
    usual_unless_only_other_fits(list(count)(input), || {
        let other = read_each(input, count as usize, VariableDatum::LEAST, VariableDatum::read_counting_header);
        input.reading.datum_length_counts_header.set(other.as_ref().is_ok_and(|(left, _)| left.rest.is_empty()));
        other
    })
}

fn equal_records(input: Input<'_>, length: u16, count: u16) -> Parsed<'_, Vec<Vec<u8>>> {
    if length == 0 && count > 0 {
        return Err(input.fault(Problem::Invalid("are counted, but have a length of zero")));
    }
    read_each(input, count.into(), usize::from(length.div_ceil(8)).max(1), |input| bits(length).parse(input))
}

/// Four unused bytes that only version 7 has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Since7Padding(pub Padding<4>);

impl Since7Padding {
    fn read(input: Input<'_>) -> Parsed<'_, Self> {
        given(input.reading.pdu.version() >= 7).map(|padding| Self(padding.unwrap_or_default())).parse(input)
    }
}

impl Write for Since7Padding {
    fn write(&self, out: &mut Writer<'_>) -> Result<(), Fault> {
        (out.version >= 7).then_some(self.0).write(out)
    }
}

impl Json for Since7Padding {
    fn to_json<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.to_json(serializer)
    }

    fn from_json<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::from_json(deserializer).map(Self)
    }

    fn is_omitted(&self) -> bool {
        self.0.is_omitted()
    }
}

impl Body {
    /// The variable datums of any type that has them.
    pub fn variable_datums(&self) -> &[VariableDatum] {
        match self {
            Self::ActionRequest(ActionRequest { datums, .. })
            | Self::ActionResponse(ActionResponse { datums, .. })
            | Self::SetData(Data { datums, .. })
            | Self::Data(Data { datums, .. })
            | Self::EventReport(EventReport { datums, .. })
            | Self::Comment(Comment { datums, .. })
            | Self::ActionRequestR(ActionRequestR { datums, .. })
            | Self::ActionResponseR(ActionResponse { datums, .. })
            | Self::SetDataR(SetDataR { datums, .. })
            | Self::DataR(DataR { datums, .. })
            | Self::EventReportR(EventReport { datums, .. })
            | Self::CommentR(Comment { datums, .. }) => &datums.variable,
            Self::AggregateState(aggregate) => &aggregate.datums,
            _ => &[],
        }
    }
}
