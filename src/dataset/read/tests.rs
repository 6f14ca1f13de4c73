//! The block pipeline gives the right rows in input order, on any threads and memory.

use std::collections::HashSet;

use crate::dataset::fixture::{Corpus, ROWS, integers, key, options, read, row_ids, text};
use crate::dataset::handle::Dataset;
use crate::dataset::rows::Rows;
use crate::runtime::{Context, Monitor};

/// Threads and memory.
const MACHINES: [(u64, u64); 4] = [(1, 1 << 30), (2, 64 << 10), (7, 64 << 10), (7, 1 << 30)];

/// Each reading opens the files anew, so that none knows the counts of another.
fn readings(open: impl Fn(&Corpus) -> Dataset) -> Vec<Vec<Rows>> {
    let mut readings = Vec::new();
    for corpus in Corpus::both() {
        for (threads, memory) in MACHINES {
            let context = Context::new(Some(threads), Some(memory), Monitor::default());
            readings.push(read(&open(&corpus), None, &context));
        }
    }
    readings
}

#[track_caller]
fn assert_rows(expected: impl Iterator<Item = u64>, open: impl Fn(&Corpus) -> Dataset) {
    let expected = Vec::from_iter(expected);
    for read in readings(open) {
        assert_eq!(integers(&read, "n"), expected);
        assert_eq!(row_ids(&read), expected);
    }
}

#[test]
fn all_rows_come_in_order() {
    assert_rows(0..ROWS, |corpus| corpus.open(&[]));
}

#[test]
fn a_limit_ends_inside_a_block_at_its_end_or_not_at_all() {
    for limit in [0, 1, 64, 311, 333, ROWS + 1] {
        assert_rows(0..limit.min(ROWS), |corpus| corpus.open(&[("limit", &limit.to_string())]));
    }
}

#[test]
fn a_filter_keeps_the_ids_and_comes_before_the_limit() {
    let passing = (0..ROWS).filter(|&n| key(n) < 20);
    assert_rows(passing.clone(), |corpus| corpus.open(&[("filter", "key < 20")]));
    assert_rows(passing.take(99), |corpus| corpus.open(&[("filter", "key < 20"), ("limit", "99")]));
}

#[test]
fn blocks_that_a_filter_rules_out_still_count_for_the_ids() {
    assert_rows(905..ROWS, |corpus| corpus.open(&[("filter", "n >= 905")]));
    assert_rows(305..455, |corpus| corpus.open(&[("filter", "_rowid BETWEEN 305 AND 454")]));
}

#[test]
fn a_projection_computes_its_columns_and_hides_those_of_the_filter() {
    let given = [
        ("columns", "length(text) AS size, n + 5 AS later"),
        ("filter", "key >= 50"),
        ("with_row_id", "true"),
    ];
    let ids = Vec::from_iter((0..ROWS).filter(|&n| key(n) >= 50));
    let sizes = Vec::from_iter(ids.iter().map(|&n| text(n).len() as u64));
    let later = Vec::from_iter(ids.iter().map(|n| n + 5));
    for read in readings(|corpus| corpus.open(&given)) {
        let fields = read[0].batch.schema_ref().fields();
        assert_eq!(
            Vec::from_iter(fields.iter().map(|field| field.name())),
            ["size", "later", "_rowid"]
        );
        assert_eq!(integers(&read, "size"), sizes);
        assert_eq!(integers(&read, "later"), later);
        assert_eq!(integers(&read, "_rowid"), ids);
    }
}

#[test]
fn a_selection_stands_in_for_the_filter_and_the_limit_and_keeps_the_ids() {
    let mut seen = HashSet::new();
    let mut expected = Vec::new();
    for n in (0..ROWS).filter(|&n| key(n) < 60).take(200) {
        let is_first = seen.insert(text(n));
        if is_first && n % 2 == 0 {
            expected.push(n);
        }
    }
    assert_rows(expected.into_iter(), |corpus| {
        let source = corpus.open(&[("filter", "key < 60"), ("limit", "200")]);
        let distinct = source.dedup(&options(&[])).unwrap();
        distinct.select(&options(&[("filter", "n % 2 = 0")])).unwrap()
    });
}

#[test]
fn take_gives_rows_in_the_order_asked_and_refuses_one_that_is_left_out() {
    let context = Context::for_test(3);
    for corpus in Corpus::both() {
        let dataset = corpus.open(&[("columns", "n"), ("filter", "n <> 5")]);
        let (batches, _) = dataset.take(&[999, 0, 310, 0], &context).unwrap();
        let expected = arrow_array::Int64Array::from(vec![999, 0, 310, 0]);
        assert_eq!(batches[0]["n"].as_ref(), &expected);
        for id in [5, ROWS] {
            let error = dataset.take(&[id], &context).err().unwrap();
            assert!(error.to_string().contains(&format!("no row {id}")), "{error}");
        }
    }
}
