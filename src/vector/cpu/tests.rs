//! Each instruction set against trying every centroid, bit for bit.

use super::*;
use crate::runtime::random::Random;
use crate::vector::backend::{Tally, WORDS};

/// Of one of several awkward kinds.
fn numbers(random: &mut Random, kind: u64, rows: usize, dim: usize) -> Vec<f32> {
    let mut all = Vec::new();
    for _ in 0..rows {
        let scale = random.pick(&[1e-25, 1e-3, 1.0, 1.0, 1e4, 1e30]);
        all.extend((0..dim).map(|axis| {
            let value = random.below(20_001) as f32 / 1e4 - 1.0;
            [
                value,
                value + 1e5,
                value * scale,
                value.round(),
                value * 10f32.powi(axis as i32 % 7),
                value * 1e-22,
            ][kind as usize]
        }));
    }
    all
}

fn brute_force(is_dot: bool, row: &[f32], centroids: &[f32]) -> Best {
    let all = (0..)
        .zip(centroids.chunks(row.len()))
        .map(|(label, centroid)| Best { label, cost: exact::cost(is_dot, row, centroid) });
    all.reduce(|best, own| if own.cost < best.cost { own } else { best }).unwrap()
}

#[test]
fn codes_are_those_of_brute_force() {
    let (mut random, context) = (Random::new(1), Context::for_test(1));
    for case in 0..36 {
        let (kind, metric) = (case % 6, [Metric::L2, Metric::Dot][case as usize / 6 % 2]);
        let (spaces, count) = (random.pick(&[1, 2, 5]), random.pick(&[1, 63, 65, 900]));
        let dim = spaces * random.pick(&[1, 3, 8, 17]);
        let [centroids, words, rows] =
            [count, WORDS, 101].map(|rows| numbers(&mut random, kind, rows, dim));
        let model =
            Model::of(metric, dim, centroids).unwrap().with_codebook(spaces, words).unwrap();
        let code = |isa| {
            Cpu::new(isa, &context)
                .coder(&model)
                .unwrap()
                .code(Vectors::dense(rows.clone().into(), dim), true)
                .unwrap()
        };
        let plain = code(Isa::Scalar);
        let expected = rows
            .chunks(dim)
            .map(|row| brute_force(metric == Metric::Dot, row, model.centroids()).label);
        assert_eq!(plain.partitions, expected.collect::<Vec<_>>(), "case {case}");
        for own in Isa::available().into_iter().map(code) {
            assert_eq!(
                (&own.partitions, &own.distances, &own.codes),
                (&plain.partitions, &plain.distances, &plain.codes),
                "case {case}"
            );
        }
    }
}

/// Rows of one magnitude that equal a centroid, or its opposite, give a kernel its largest sums.
#[test]
fn no_product_overflows() {
    let (mut random, context) = (Random::new(3), Context::for_test(1));
    for (dim, is_one_sign) in
        [30, 64, 131, 1000].into_iter().flat_map(|dim| [(dim, false), (dim, true)])
    {
        let mut centroids = Vec::from_iter(
            (0..40 * dim).map(|_| random.pick(&[1.0, if is_one_sign { 0.97 } else { -1.0 }])),
        );
        centroids.extend(centroids.clone().iter().map(|value| -value));
        for (metric, isa) in [Metric::L2, Metric::Dot]
            .into_iter()
            .flat_map(|metric| Isa::available().into_iter().map(move |isa| (metric, isa)))
        {
            let coder = Cpu::new(isa, &context)
                .coder(&Model::of(metric, dim, centroids.clone()).unwrap())
                .unwrap();
            let found = coder.code(Vectors::dense(centroids.clone().into(), dim), false).unwrap();
            let expected = centroids
                .chunks(dim)
                .map(|row| brute_force(metric == Metric::Dot, row, &centroids).label);
            assert_eq!(found.partitions, Vec::from_iter(expected), "{dim} {isa:?}");
        }
    }
}

#[test]
fn floors_never_hide_a_nearer_centroid() {
    let (mut random, context) = (Random::new(2), Context::for_test(2));
    for (kind, isa) in
        (0..6).flat_map(|kind| Isa::available().into_iter().map(move |isa| (kind, isa)))
    {
        let (dim, count) = (8, 200);
        let mut centroids = numbers(&mut random, kind, count, dim);
        // Sorted, the panels lie apart.
        centroids.as_chunks_mut::<8>().0.sort_by(|a, b| a[6].total_cmp(&b[6]));
        let rows = Vectors::dense(numbers(&mut random, kind, 300, dim).into(), dim);
        context.pool().unwrap().rayon().install(|| {
            let mut held =
                Cpu::new(isa, &context).hold(rows.clone(), Goal::Centroids(Metric::L2)).unwrap();
            for _ in 0..5 {
                let mut tally = Tally::new(count, dim, rows.len());
                held.round(&centroids, &mut tally).unwrap();
                assert_eq!(
                    tally.labels,
                    Vec::from_iter(
                        rows.rows().map(|row| brute_force(false, row, &centroids).label)
                    )
                );
                centroids[random.below(count as u64) as usize * dim..][..dim]
                    .copy_from_slice(rows.row(random.below(300) as usize));
            }
        });
    }
}
