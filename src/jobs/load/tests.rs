//! The order of rows: across ranks, seeds and epochs, and after a restart.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};

use super::loader::Loader;
use crate::dataset::Dataset;
use crate::options::Options;

/// A prime, so that no step divides it.
const ROWS: i64 = 211;

fn numbers(range: Range<i64>, options: &Options) -> Dataset {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(range));
    let all = RecordBatch::try_from_iter([("id", ids)]).unwrap();
    let starts = (0..all.num_rows()).step_by(17);
    let batches = starts.map(|start| all.slice(start, 17.min(all.num_rows() - start))).collect();
    Dataset::from_batches(all.schema(), batches, options).unwrap()
}

/// The ids below [`ROWS`], read row by row, and (since they are filtered) block by block.
fn datasets() -> [Dataset; 2] {
    let filter = Options::new().set("filter", format!("id < {ROWS}"));
    [numbers(0..ROWS, &Options::new()), numbers(0..ROWS + 9, &filter)]
}

fn shuffled(seed: u64) -> Options {
    let options = Options::new().set("shuffle", true).set("seed", seed).set("window", 32);
    options.set("batch_size", 4).set("tail", "exact").set("threads", 1)
}

fn ranks(datasets: &[Dataset], options: &Options, world_size: u64) -> Vec<Loader> {
    let options = options.clone().set("world_size", world_size);
    let open = |rank| Loader::open(datasets, &options.clone().set("rank", rank)).unwrap();
    (0..world_size).map(open).collect()
}

fn alone(dataset: &Dataset, options: &Options) -> Loader {
    ranks(std::slice::from_ref(dataset), options, 1).remove(0)
}

/// The ids in the next batches, up to the end of the epoch.
fn read(loader: &mut Loader, most_batches: usize) -> Vec<i64> {
    let mut ids = Vec::new();
    for _ in 0..most_batches {
        let Some(batch) = loader.next_batch().unwrap() else { break };
        let batch = batch.to_arrow().unwrap();
        ids.extend(batch["id"].as_primitive::<Int64Type>().values());
    }
    ids
}

fn epoch(loader: &mut Loader) -> Vec<i64> {
    read(loader, usize::MAX)
}

fn sorted(mut ids: Vec<i64>) -> Vec<i64> {
    ids.sort_unstable();
    ids
}

fn every_row() -> Vec<i64> {
    (0..ROWS).collect()
}

#[test]
fn the_datasets_take_both_code_paths() {
    for (dataset, path) in datasets().iter().zip(["rows", "blocks"]) {
        assert_eq!(alone(dataset, &shuffled(1)).report().into_value()["code_path"], path);
    }
}

#[test]
fn without_shuffle_one_rank_reads_in_file_order() {
    for dataset in datasets() {
        let mut loader = alone(&dataset, &shuffled(1).set("shuffle", false));
        assert_eq!(loader.steps().unwrap(), 53);
        assert_eq!(epoch(&mut loader), every_row());
    }
}

#[test]
fn each_row_comes_once_on_any_world_size() {
    for dataset in datasets() {
        for shard_by in ["balanced", "batch"] {
            for world_size in [1, 2, 3, 7] {
                let options = shuffled(1).set("shard_by", shard_by);
                let mut loaders = ranks(std::slice::from_ref(&dataset), &options, world_size);
                let ids = loaders.iter_mut().flat_map(epoch).collect();
                assert_eq!(sorted(ids), every_row(), "{shard_by} on {world_size}");
            }
        }
    }
}

#[test]
fn pad_and_drop_give_all_ranks_as_many_rows() {
    for dataset in datasets() {
        // 17 whole steps of 12 rows leave 7.
        for (tail, each, distinct) in [("pad", 71, 211), ("drop", 68, 204)] {
            let options = shuffled(1).set("tail", tail);
            let mut ids = Vec::new();
            for loader in &mut ranks(std::slice::from_ref(&dataset), &options, 3) {
                let own = epoch(loader);
                assert_eq!(own.len(), each);
                ids.extend(own);
            }
            ids.sort_unstable();
            ids.dedup();
            assert_eq!(ids.len(), distinct);
        }
    }
}

#[test]
fn the_seed_alone_decides_the_order() {
    for dataset in datasets() {
        let first = epoch(&mut alone(&dataset, &shuffled(1)));
        let same_seed = shuffled(1).set("threads", 3).set("batch_size", 9);
        assert_ne!(first, every_row());
        assert_eq!(first, epoch(&mut alone(&dataset, &same_seed)));
        assert_ne!(first, epoch(&mut alone(&dataset, &shuffled(2))));
    }
}

#[test]
fn each_epoch_has_its_own_order_however_it_is_reached() {
    for dataset in datasets() {
        let mut loader = alone(&dataset, &shuffled(1));
        let first = epoch(&mut loader);
        let second = epoch(&mut loader);
        assert_ne!(first, second);
        assert_eq!(second, epoch(&mut alone(&dataset, &shuffled(1).set("epoch", 1))));
        assert_eq!(sorted(second), every_row());
        loader.set_epoch(0);
        assert_eq!(epoch(&mut loader), first);
    }
}

#[test]
fn a_restored_loader_gives_the_same_rest() {
    for dataset in datasets() {
        for batches in [0, 1, 20, 52] {
            let mut first = alone(&dataset, &shuffled(1));
            read(&mut first, batches);
            let mut second = alone(&dataset, &shuffled(1));
            second.restore(&first.state().unwrap()).unwrap();
            let rest = epoch(&mut second);
            assert_eq!(rest.len(), ROWS as usize - 4 * batches);
            assert_eq!(rest, epoch(&mut first));
            assert_eq!(epoch(&mut second), epoch(&mut first));
        }
    }
}

#[test]
fn resuming_on_another_world_size_loses_and_repeats_nothing() {
    for dataset in datasets() {
        let dataset = [dataset];
        let mut before = ranks(&dataset, &shuffled(1), 3);
        let mut ids: Vec<i64> = before.iter_mut().flat_map(|loader| read(loader, 5)).collect();
        let state = before[0].state().unwrap();
        assert_eq!(state, before[2].state().unwrap());
        for loader in &mut ranks(&dataset, &shuffled(1).set("batch_size", 7), 2) {
            loader.restore(&state).unwrap();
            ids.extend(epoch(loader));
        }
        assert_eq!(sorted(ids), every_row());
    }
}

#[test]
fn a_state_of_another_seed_is_refused() {
    let [dataset, _] = datasets();
    let state = alone(&dataset, &shuffled(1)).state().unwrap();
    let message = alone(&dataset, &shuffled(2)).restore(&state).unwrap_err().to_string();
    assert!(message.contains("seed was 1 and is 2"), "{message}");
}

#[test]
fn a_mixture_follows_its_weights_and_starts_a_short_dataset_again() {
    let datasets = [numbers(0..50, &Options::new()), numbers(100..102, &Options::new())];
    let options = shuffled(1).set("shuffle", false).set("weights", "2,1").set("samples", 9);
    let mut loaders = ranks(&datasets, &options, 1);
    assert_eq!(epoch(&mut loaders[0]), [0, 100, 1, 2, 101, 3, 4, 100, 5]);
}
