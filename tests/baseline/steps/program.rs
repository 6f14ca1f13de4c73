//! Written against the first release with steps.

use stook::{Dataset, ErrorKind, Options, Result};

#[test]
fn still_runs() -> Result<()> {
    let none = Options::new();
    let count =
        |dataset: &Dataset| Ok::<_, stook::Error>(stook::info(dataset, &none)?.count("rows"));
    let rows = Dataset::open(&["tests/baseline/data/rows.jsonl"], &none)?;
    let first = rows.select(&Options::new().set("filter", "id < 40"))?;
    let unique = first.dedup(&Options::new().set("column", "text"))?;
    let half = unique.sample(&Options::new().set("by", "rows").set("ratios", 0.5))?;
    let assigned = half.assign(&Options::new().set("model", "tests/baseline/data/model"))?;
    assert_eq!(count(&assigned)?, Some(20));
    assert!(assigned.schema()?.field_with_name("partition").is_ok());
    assert_eq!(count(&rows.then("select", &Options::new().set("filter", "id = 7"))?)?, Some(1));
    assert_eq!(
        rows.then("none", &none).err().map(|error| error.kind()),
        Some(ErrorKind::InvalidArgument)
    );
    Ok(())
}
