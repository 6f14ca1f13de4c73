//! The start of a faiss `IndexIVFPQ` file. Each list's codes and then its ids follow it.

use super::metric::Metric;
use super::model::Model;

pub(crate) fn head(model: &Model, sizes: &[u64]) -> Vec<u8> {
    let [dim, lists, code_size] =
        [model.dimension(), model.clusters(), model.subvectors()].map(|count| count as u64);
    let is_l2 = model.metric != Metric::Dot;
    let numbers = |numbers: &[u64]| bytemuck::cast_slice(numbers).to_vec();
    let floats =
        |floats: &[f32]| [&numbers(&[floats.len() as u64]), bytemuck::cast_slice(floats)].concat();
    let header = |name: &str, rows: u64| {
        let is_trained = [1];
        [
            name.as_bytes(),
            &(dim as u32).to_le_bytes(),
            &numbers(&[rows, 1 << 20, 1 << 20]),
            &is_trained,
            &u32::from(is_l2).to_le_bytes(),
        ]
        .concat()
    };
    let probes = 1;
    let no_direct_map = vec![0; 9];
    let by_residual = vec![u8::from(is_l2)];
    // faiss lists only the filled ones unless they are most.
    let filled: Vec<u64> = (0..)
        .zip(sizes)
        .filter(|(_, size)| **size > 0)
        .flat_map(|(list, size)| [list, *size])
        .collect();
    let (kind, sizes_as_stored) =
        if filled.len() / 2 > sizes.len() / 2 { ("full", sizes) } else { ("sprs", &filled[..]) };
    [
        header("IwPQ", sizes.iter().sum()),
        numbers(&[lists, probes]),
        header(if is_l2 { "IxF2" } else { "IxFI" }, lists),
        floats(model.centroids()),
        no_direct_map,
        by_residual,
        numbers(&[code_size, dim, code_size, 8]),
        floats(model.codebook()),
        b"ilar".into(),
        numbers(&[lists, code_size]),
        kind.into(),
        numbers(&[sizes_as_stored.len() as u64]),
        numbers(sizes_as_stored),
    ]
    .concat()
}
