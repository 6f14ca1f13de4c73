//! Written against release 0.2.

use stook::{Dataset, Loader, Model, Options, Result, Tokenizer};

fn path(name: &str) -> String {
    format!("tests/baseline/{name}")
}

fn open(name: &str) -> Result<Dataset> {
    Dataset::open(&[path(name)], &Options::new())
}

fn rows(dataset: &Dataset) -> Result<Option<u64>> {
    Ok(stook::info(dataset, &Options::new())?.count("rows"))
}

#[test]
fn the_steps_for_text_still_run() -> Result<()> {
    let blocking = Options::new().set("blocklist", path("clean/data/domains.txt"));
    let cleaned = open("clean/data/pages.jsonl")?.clean(&blocking.set("url_column", "link"))?;
    assert_eq!(rows(&cleaned)?, Some(2));
    let odd = Options::new().set("model", path("classify/data/model.bin")).set("labels", "odd");
    assert_eq!(rows(&open("data/rows.jsonl")?.classify(&odd.set("threshold", 0.9))?)?, Some(150));
    let quiz = Options::new().set("against", path("decontaminate/quiz.jsonl"));
    let quiz = quiz.set("against_columns", "question").set("ngram", 5).set("min_words", 3);
    assert_eq!(rows(&open("decontaminate/pages.jsonl")?.decontaminate(&quiz)?)?, Some(1));
    Ok(())
}

#[test]
fn the_other_calls_still_run() -> Result<()> {
    let none = Options::new();
    let bytes = Tokenizer::open("bytes", &none)?;
    let report = stook::stats(&open("data/rows.jsonl")?, Some(&bytes), &none)?;
    assert_eq!((report.count("bytes"), report.count("tokens")), (Some(1990), Some(2290)));
    assert_eq!(Model::open(&path("vectors/data/rotated"), &none)?.rotation().len(), 16);

    let loading = Options::new().set("tokenizer", "bytes").set("seq_len", 5).set("samples", 40);
    let mut loader = Loader::open(&[open("data/rows.jsonl")?], &loading)?;
    let state = loader.state_after(3)?;
    loader.restore(&state)?;
    let batch = loader.next_batch()?.unwrap();
    assert_eq!(batch.step(), 3);
    assert_eq!(batch.keys().to_vec(), vec!["tokens".to_owned()]);
    Ok(())
}
