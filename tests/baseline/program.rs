//! Written against release 0.1.

use stook::arrow_array::cast::AsArray;
use stook::arrow_array::types::Int64Type;
use stook::{Dataset, ErrorKind, Loader, Model, Options, Result, Tokenizer};

fn rows(batches: stook::Batches) -> Result<usize> {
    batches.map(|batch| Ok(batch?.num_rows())).sum()
}

#[test]
fn still_runs() -> Result<()> {
    let (folder, none) = (tempfile::tempdir()?, Options::new());
    let path = |name: &str| folder.path().join(name).display().to_string();
    let into = |name: &str| Options::new().set("output", path(name));
    let opening = Options::new().set("filter", "id < 40");
    let dataset = Dataset::open(&["tests/baseline/data/rows.jsonl"], &opening)?;
    assert_eq!(stook::info(&dataset, &none)?.count("rows"), Some(40));
    assert_eq!(stook::tasks(&dataset, 2, &none)?.len(), 2);
    assert_eq!(rows(stook::scan(&dataset.transform(Ok, None)?, &none)?)?, 40);
    let taken = stook::take(&dataset, &[7], &none)?.next().unwrap()?;
    assert_eq!(taken["id"].as_primitive::<Int64Type>().value(0), 7);
    let halving = into("subsets").set("by", "rows").set("ratios", 0.5);
    assert_eq!(stook::sample(&dataset, None, &halving)?.count("rows"), Some(20));

    let report = stook::pack(&dataset, Some(&Tokenizer::open("bytes", &none)?), &into("packed"))?;
    assert!(report.number("seconds") > Some(0.0) && report.text("job") == Some("pack"));
    assert_eq!(stook::verify(&path("packed"), &none)?.count("documents"), Some(40));
    let loading = Options::new().set("seq_len", 4).set("batch_size", 2);
    let mut loader = Loader::open(&[Dataset::open(&[path("packed")], &none)?], &loading)?;
    assert_eq!(loader.next_batch()?.unwrap().tensor("tokens")?.shape(), [2, 4]);
    let state = loader.state()?;
    loader.restore(&state)?;

    let (model, _) = stook::cluster(&dataset, None, &Options::new().set("clusters", 2))?;
    assert_eq!(rows(stook::dedup(&dataset, Some(&model), &none.clone().set("scores", true))?)?, 40);
    let stored = Model::open("tests/baseline/data/model", &none)?;
    assert_eq!(rows(stook::assign(&dataset, Some(&stored), &into("codes"))?)?, 0);
    let codes = Dataset::open(&[path("codes")], &none)?;
    assert_eq!(stook::index(&codes, Some(&stored), &into("a.faiss"))?.count("rows"), Some(40));
    let missing = Dataset::open(&["missing"], &none).err().map(|error| error.kind());
    assert_eq!(missing, Some(ErrorKind::NotFound));
    Ok(())
}
