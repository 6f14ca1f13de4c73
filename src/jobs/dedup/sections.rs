//! What the HTML report shows of a `dedup`.

use crate::dataset::Dataset;
use crate::error::Result;
use crate::output::Section;
use crate::runtime::Context;
use crate::schema::Texts;
use crate::steps::dedup::Tally;

const MOST_CHARACTERS: usize = 300;

pub(super) fn sections(
    dataset: &Dataset,
    tally: &Tally,
    context: &Context,
) -> Result<Vec<Section>> {
    let compared = tally.text_column.as_deref();
    let examples = tally.examples();
    let ids = dataset.row_ids();
    let rows = Vec::from_iter(
        examples.iter().flat_map(|own| [own.row, own.nearest]).map(|row| ids.id(row)),
    );
    let mut cells = Vec::from_iter(rows.iter().map(|id| format!("Row {id}")));
    let schema = dataset.schema()?;
    let texts = schema.fields().iter().filter(|field| Texts::accepts(field.data_type()));
    let texts = Vec::from_iter(texts.map(|field| &**field.name()));
    let shown = compared.into_iter().chain(["text", "content"]).find(|name| texts.contains(name));
    if let Some(name) = shown.or(texts.first().copied()).filter(|_| !rows.is_empty()) {
        let mut cells = cells.iter_mut();
        for batch in dataset.take(&rows, context)?.0 {
            let texts = Texts::new(&batch[name])?;
            for (row, cell) in (0..batch.num_rows()).zip(&mut cells) {
                let text = texts.get(row).unwrap_or_default();
                let cut = text
                    .char_indices()
                    .nth(MOST_CHARACTERS)
                    .map(|(end, _)| format!("{}…", &text[..end]));
                *cell += &format!(": {}", cut.as_deref().unwrap_or(text));
            }
        }
    }
    let pairs = examples.iter().zip(cells.chunks(2)).map(|(own, cells)| {
        let verdict = if f64::from(own.score) > tally.threshold { "duplicate" } else { "stays" };
        [format!("{:.4} {verdict}", own.score), cells[0].clone(), cells[1].clone()]
    });
    let shares = tally.kept().map(|(threshold, rows)| {
        (format!("{threshold:.2}"), 100.0 * rows as f64 / tally.rows.max(1) as f64)
    });
    let curve = compared.is_none().then(|| {
        Section::curve("The share kept at each threshold", ["Threshold", "% of rows"], shares)
    });
    let pairs =
        Section::table("Example pairs", ["Score", "Row", "Its nearest match"], pairs.collect());
    Ok(curve.into_iter().chain([pairs]).collect())
}
