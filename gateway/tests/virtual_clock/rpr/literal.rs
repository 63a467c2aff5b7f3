//! Reads `cases.txt`. The tests of the RTI use this file too.

type NamedValues = Vec<(String, Vec<u8>)>;

pub struct LiteralCase {
    /// Of version 7 and exercise 1, with no timestamp.
    pub pdu: Vec<u8>,
    /// Each class with its values, by their names.
    pub parts: Vec<(String, NamedValues)>,
}

/// The name of the emitter system of the case that has one.
pub const SYSTEM: &str = "d1500003000000070001000100020003";

fn bytes<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let piece = |piece: &str| match piece {
        "_" => [SYSTEM.as_bytes(), b"\0"].concat(),
        _ if piece.starts_with('"') => [piece.trim_matches('"').as_bytes(), b"\0"].concat(),
        _ => (0..piece.len()).step_by(2).map(|at| u8::from_str_radix(&piece[at..at + 2], 16).unwrap()).collect(),
    };
    pieces.flat_map(piece).collect()
}

pub fn literal_cases() -> Vec<LiteralCase> {
    let text = include_str!("cases.txt").replace("\n  ", " ");
    let case = |text: &str| {
        let mut lines = text.lines().filter(|line| !line.starts_with('#')).map(str::split_ascii_whitespace);
        let mut words = lines.next()?;
        let [pdu_type, family] = [(); 2].map(|()| words.next().unwrap().parse().unwrap());
        let ids: &[(&str, &[u8])] = match family {
            5 | 10 => &[("OriginatingEntity", &[0, 1, 0, 2, 0, 0]), ("ReceivingEntity", &[0, 4, 0, 5, 255, 255])],
            _ => &[],
        };
        let body: Vec<u8> = ids.iter().flat_map(|(_, id)| id.to_vec()).chain(bytes(words)).collect();
        let parts = lines.map(|mut words| {
            let name = words.next().unwrap().to_owned();
            let given = words.map(|word| word.split_once('=').unwrap()).map(|(name, it)| (name, bytes(it.split('.'))));
            let values = given.chain(ids.iter().map(|(name, id)| (*name, id.to_vec())));
            (name, values.map(|(name, value)| (name.to_owned(), value)).collect())
        });
        let length = (12 + body.len() as u16).to_be_bytes();
        let pdu = [&[7, 1, pdu_type, family, 0, 0, 0, 0][..], &length, &[0, 0], &body].concat();
        Some(LiteralCase { pdu, parts: parts.collect() })
    };
    text.split("\n\n").filter_map(case).collect()
}
