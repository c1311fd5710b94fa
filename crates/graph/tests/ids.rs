//! Ranges of ids behave as ranges of numbers do.

use tinsmith_graph::{Block, Id, IdVec};

#[test]
fn skipping_lands_where_counting_does() {
    let table = IdVec::<Block, ()>::filled(5, ());
    for count in [0, 1, 4, 5, 6, usize::MAX] {
        assert!(table.ids().skip(count).map(Id::index).eq((0..5).skip(count)), "{count}");
    }
}
