//! Single datagrams that other programs made.

use std::fs;

use simfed_pdus::dis::*;

use crate::decode;

#[test]
#[ignore = "needs the corpus"]
fn every_corpus_pdu_encodes_to_its_own_bytes() {
    let (mut standard, mut remarks) = (0, Vec::new());
    for folder in ["dis6", "dis7"] {
        for file in fs::read_dir(format!("{}/pdus/{folder}", std::env::var("SIMFED_CORPUS").unwrap())).unwrap() {
            let file = file.unwrap();
            let (name, datagram) = (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap());
            assert!(looks_like_dis(&datagram), "{name}");
            let bytes = PduView::new(&datagram).unwrap().bytes();
            let pdu = decode(bytes);
            standard += usize::from(!matches!(pdu.body, Body::Unknown(_)));
            let mut remark = |applies: bool, what| remarks.extend(applies.then(|| format!("{name} {what}")));
            remark(matches!(pdu.body, Body::Unknown(_)), "is private");
            remark(bytes.len() < datagram.len(), "declares too short a length");
            remark(!pdu.trailing.is_empty(), "has trailing bytes");
            remark(pdu.body.variable_datums().iter().any(|datum| datum.length_counts_header), "inflates a datum");
        }
    }
    remarks.sort();
    assert_eq!(standard, 34);
    assert_eq!(
        remarks,
        [
            "AggregateStatePdu.raw declares too short a length",
            "AggregateStatePdu.raw has trailing bytes",
            "AggregateStatePduJCATS.raw inflates a datum",
            "OrgStateV2Pdu-Type137-JCATS.bin is private",
        ]
    );
}
