//! The filter language. An input is a filter's text.

use std::sync::LazyLock;

use simfed_federation::filter::{Filter, Subject};
use simfed_federation::schema::Schema;
use simfed_pdus::dis::{PduType, PduView};

use crate::{check_message, dis};

const MANUAL: &str = include_str!("linked/filters.md");
const FILTERS: &str = r#"version >= 6 and exercise not in [1, 2] or site < 3 and application != 4 and entity > 5
kind == "life form" or category == 1 or subcategory <= 2 or specific == 3 or extra == 4 or deactivated == false
latitude > -1e1 and longitude <= 180 and height < 2nm and speed > 3km/h and not (not frozen)
marking not like 'a?\'*' and marking in ["A", b] and id in ["1:*:3", "*:2:3"] and type in ["1.2.*.1", "3"]
class in [Aircraft, PhysicalEntity.Platform] and attr.Marking.MarkingData.0 >= 65 and attr.ForceIdentifier like "F*""#;

static PDUS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let types = [PduType::ENTITY_STATE, PduType::FIRE, PduType::COMMENT].map(|it| it.0);
    types.iter().flat_map(|&wanted| dis::pdus().into_iter().find(|pdu| pdu[2] == wanted)).collect()
});

pub fn seeds() -> Vec<Vec<u8>> {
    let examples = MANUAL.split("```filter\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    examples.chain(FILTERS.lines()).map(Vec::from).collect()
}

pub fn check(input: &[u8]) -> usize {
    let text = String::from_utf8_lossy(input);
    let Ok(filter) = text.parse::<Filter>().inspect_err(check_message) else { return 0 };
    let _ = filter.check(&Schema::builtin()).inspect_err(check_message);
    let negated = format!("not ({text})").parse::<Filter>();
    let is_near_a_limit = text.len() > 2000 || text.matches('(').count() + text.matches(['n', 'N']).count() > 60;
    assert!(negated.is_ok() || is_near_a_limit, "{negated:?}");

    let entity = PduView::new(&PDUS[0]).unwrap().entity_state();
    for pdu in PDUS.iter().map(|pdu| PduView::new(pdu).unwrap()) {
        let [less, more] = [None, entity].map(|known| Subject::of_pdu(pdu, known));
        let answer = filter.evaluate(&more);
        assert!(negated.iter().all(|negated| negated.evaluate(&more) == answer.map(|it| !it)));
        filter.evaluate(&less);
        let blind = filter.evaluate(&Subject::default());
        assert!(blind.is_none() || blind == answer, "knowing more changed a decided answer");
    }
    1
}
