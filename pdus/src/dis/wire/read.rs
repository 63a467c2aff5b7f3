//! The nom parsers for values whose size depends on their content.

use std::cell::Cell;

use nom::error::{ErrorKind, ParseError};
use nom::{IResult, Parser};

use super::{Fields, Fixed};
use crate::dis::Header;
use crate::dis::error::{Fault, Problem};
use crate::dis::view::PduView;

/// One pass over a PDU. Some layouts depend on the header.
pub(in crate::dis) struct Reading<'a> {
    pub pdu: PduView<'a>,
    purpose: Purpose,
    /// Where the record starts whose field is being read, for alignment.
    pub record: Cell<usize>,
    /// Whether the PDU's datums count their own header in their length.
    pub datum_length_counts_header: Cell<bool>,
}

impl<'a> Reading<'a> {
    #[inline]
    pub fn new(pdu: PduView<'a>, purpose: Purpose) -> Self {
        Self { pdu, purpose, record: Cell::new(0), datum_length_counts_header: Cell::new(false) }
    }

    /// The start of the PDU's body.
    #[inline]
    pub fn body(&self) -> Input<'_> {
        Input { reading: self, rest: &self.pdu.bytes()[Header::LENGTH..] }
    }
}

/// A position in a PDU. Every parser takes and returns one, so it is kept small.
#[derive(Clone, Copy)]
pub(in crate::dis) struct Input<'a> {
    pub reading: &'a Reading<'a>,
    /// What is left of the PDU, or of the enclosing record if that has a length.
    pub rest: &'a [u8],
}

/// What a reading is for. All three accept the same PDUs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dis) enum Purpose {
    Decode,
    /// Leaves lists empty, so as not to allocate.
    Validate,
    /// Says what is wrong, after another reading has failed.
    Explain,
}

pub(in crate::dis) type Parsed<'a, T> = IResult<Input<'a>, T, Fault>;

impl<'a> Input<'a> {
    /// Whether the items of lists are wanted.
    #[inline]
    pub fn keeps_lists(&self) -> bool {
        self.reading.purpose != Purpose::Validate
    }

    /// The distance from the start of the PDU.
    #[inline]
    pub fn offset(&self) -> usize {
        self.rest.as_ptr().addr() - self.reading.pdu.bytes().as_ptr().addr()
    }

    #[inline]
    pub fn fault(&self, problem: Problem) -> nom::Err<Fault> {
        nom::Err::Error(self.bare_fault(problem))
    }

    #[inline]
    fn bare_fault(&self, problem: Problem) -> Fault {
        if self.reading.purpose == Purpose::Explain { Fault::new(self.offset(), problem) } else { Fault::UNEXPLAINED }
    }

    #[inline]
    pub fn take(self, needed: usize) -> Parsed<'a, &'a [u8]> {
        match self.rest.split_at_checked(needed) {
            Some((taken, rest)) => Ok((Self { rest, ..self }, taken)),
            None => Err(self.fault(Problem::Truncated { needed, available: self.rest.len() })),
        }
    }

    /// The error for a fixed part that is cut short: it names the first field that does not fit.
    #[cold]
    pub fn truncated(mut self, fields: Fields) -> nom::Err<Fault> {
        for &(name, size) in fields {
            match field(name, self.take(size)) {
                Ok((rest, _)) => self = rest,
                Err(error) => return error,
            }
        }
        unreachable!("the fixed part is the sum of its fields")
    }
}

impl ParseError<Input<'_>> for Fault {
    fn from_error_kind(input: Input<'_>, _: ErrorKind) -> Self {
        input.bare_fault(Problem::Invalid("does not fit the layout"))
    }

    fn append(_: Input<'_>, _: ErrorKind, cause: Self) -> Self {
        cause
    }
}

/// Ends a parse, keeping the value and the bytes after it.
#[inline]
pub(in crate::dis) fn finish<'a, T>(parsed: Parsed<'a, T>) -> Result<(T, &'a [u8]), Fault> {
    nom::Finish::finish(parsed).map(|(input, value)| (value, input.rest))
}

/// Adds the field's name to a parser's error.
#[inline]
pub(in crate::dis) fn field<'a, T>(name: &str, parsed: Parsed<'a, T>) -> Parsed<'a, T> {
    parsed.map_err(|error| error.map(|fault| fault.within(name)))
}

/// A value that can be read with no help from the fields before it.
pub(in crate::dis) trait Read: Sized {
    /// The fewest bytes that a value takes, which bounds what a count can make us allocate.
    const LEAST: usize;

    fn read(input: Input<'_>) -> Parsed<'_, Self>;

    #[inline]
    fn read_list(input: Input<'_>, count: usize) -> Parsed<'_, Vec<Self>> {
        read_each(
            input,
            count,
            Self::LEAST,
            #[inline(always)]
            |input| Self::read(input),
        )
    }
}

impl<T: Fixed> Read for T {
    const LEAST: usize = T::SIZE;

    #[inline]
    fn read(input: Input<'_>) -> Parsed<'_, Self> {
        input.take(T::SIZE).map(|(rest, bytes)| (rest, T::get(bytes)))
    }

    #[inline]
    fn read_list(input: Input<'_>, count: usize) -> Parsed<'_, Vec<Self>> {
        let whole = input.rest.len() / T::SIZE;
        let (input, bytes) = input.take(count.min(whole) * T::SIZE)?;
        if whole < count {
            let problem = Problem::Truncated { needed: T::SIZE, available: input.rest.len() };
            return Err(input.fault(problem).map(|fault| fault.at_index(whole)));
        }
        Ok((input, if input.keeps_lists() { bytes.chunks_exact(T::SIZE).map(T::get).collect() } else { Vec::new() }))
    }
}

/// Reads `count` values.
#[inline]
pub(in crate::dis) fn list<'a, T: Read>(count: impl Into<u64>) -> impl Fn(Input<'a>) -> Parsed<'a, Vec<T>> {
    let count = usize::try_from(count.into()).unwrap_or(usize::MAX);
    #[inline(always)]
    move |input| if count == 0 { Ok((input, Vec::new())) } else { T::read_list(input, count) }
}

/// Reads `count` values of at least `least` bytes each, reserving room only for as many as the input can hold.
pub(in crate::dis) fn read_each<'a, T>(
    mut input: Input<'a>,
    count: usize,
    least: usize,
    read: impl Fn(Input<'a>) -> Parsed<'a, T>,
) -> Parsed<'a, Vec<T>> {
    // A loop of its own lets the compiler leave out the fields that nothing reads.
    if !input.keeps_lists() {
        for _ in 0..count {
            input = read(input)?.0;
        }
        return Ok((input, Vec::new()));
    }
    let mut items = Vec::with_capacity(count.min(input.rest.len() / least));
    for index in 0..count {
        let (rest, item) = read(input).map_err(|error| error.map(|fault| fault.at_index(index)))?;
        items.push(item);
        input = rest;
    }
    Ok((input, items))
}

#[inline]
fn keep<T>(items: &mut Vec<T>, item: T, input: Input<'_>) {
    if input.keeps_lists() {
        items.push(item);
    }
}

/// Reads a value only if `present`.
pub(in crate::dis) fn given<'a, T: Read>(present: bool) -> impl Fn(Input<'a>) -> Parsed<'a, Option<T>> {
    move |input| nom::combinator::cond(present, T::read).parse(input)
}

/// Reads `length` bytes.
#[inline]
pub(in crate::dis) fn bytes<'a>(length: usize) -> impl Fn(Input<'a>) -> Parsed<'a, Vec<u8>> {
    #[inline(always)]
    move |input: Input<'a>| {
        input.take(length).map(|(rest, bytes)| (rest, if input.keeps_lists() { bytes.to_vec() } else { Vec::new() }))
    }
}

/// Reads the bytes that hold `count` bits.
#[inline]
pub(in crate::dis) fn bits<'a>(count: impl Into<u32>) -> impl Fn(Input<'a>) -> Parsed<'a, Vec<u8>> {
    bytes(count.into().div_ceil(8) as usize)
}

/// How many bits of its last byte a value of `count` bits leaves unused.
pub(in crate::dis) fn unused_bits_of(count: impl Into<u32>) -> u8 {
    (count.into().wrapping_neg() % 8) as u8
}

/// Runs `parser` on the rest of a record of `length` bytes, of which `header` have been read. It must use them all.
#[inline]
pub(in crate::dis) fn within<'a, T>(
    length: impl Into<u32>,
    header: usize,
    parser: impl Fn(Input<'a>) -> Parsed<'a, T>,
) -> impl Fn(Input<'a>) -> Parsed<'a, T> {
    let length = (length.into() as usize).checked_sub(header);
    #[inline(always)]
    move |input: Input<'a>| {
        let too_short = || input.fault(Problem::Invalid("follows a length that is less than the record's header"));
        let (after, rest) = input.take(length.ok_or_else(too_short)?)?;
        let (left, value) = parser(Input { rest, ..input })?;
        debug_assert!(left.rest.is_empty());
        Ok((after, value))
    }
}

/// Reads values until the input ends.
pub(in crate::dis) fn to_the_end<T: Read>(mut input: Input<'_>) -> Parsed<'_, Vec<T>> {
    let (mut items, mut index) = (Vec::new(), 0);
    while !input.rest.is_empty() {
        let (rest, item) = T::read(input).map_err(|error| error.map(|fault| fault.at_index(index)))?;
        keep(&mut items, item, input);
        (input, index) = (rest, index + 1);
    }
    Ok((input, items))
}

/// Reads up to `most` values, and stops before the first that is not whole.
pub(in crate::dis) fn while_whole<T: Read>(mut input: Input<'_>, mut most: usize) -> (Input<'_>, Vec<T>) {
    let mut items = Vec::new();
    while most > 0
        && !input.rest.is_empty()
        && let Ok((rest, item)) = T::read(input)
    {
        keep(&mut items, item, input);
        (input, most) = (rest, most - 1);
    }
    (input, items)
}

/// Chooses between two readings of the end of a PDU: the usual one, unless only the other ends exactly with the PDU.
#[inline]
pub(in crate::dis) fn usual_unless_only_other_fits<'a, T>(
    usual: Parsed<'a, T>,
    other: impl FnOnce() -> Parsed<'a, T>,
) -> Parsed<'a, T> {
    let is_exact = |parsed: &Parsed<'a, T>| parsed.as_ref().is_ok_and(|(left, _)| left.rest.is_empty());
    if is_exact(&usual) { usual } else { Some(other()).filter(is_exact).unwrap_or(usual) }
}
